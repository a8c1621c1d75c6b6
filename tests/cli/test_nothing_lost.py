"""No command writes over an input, earlier measurements or another's file, or leaves temporary files behind."""

import json
import os
import shlex
import signal
import subprocess

import pytest
from conftest import external, wait_for
from tables import npy, save

FILES = {
    "p.csv": "1,2\n3,4\n5,7\n",
    "c.csv": "1,2\n5,6\n",
    "w.txt": "1\n2\n3\n",
    "grey.csv": "1\n7\n",
    "in.pgm": "P2 2 1 255 1 9",
    "e.npy": npy([[1.0, 2], [3, 5]] * 50),
    "out/data.json": "1,2\n3,4\n",
    "old/data.json.previous": "1,2\n3,4\n",
}
RUN = "run --impl tuned-cpu --profile quick --repetitions 1"


@pytest.mark.parametrize(
    "command",
    [
        "fit p.csv -k 1 --centroids link.csv",
        "fit p.csv -k 1 --centroids hard.csv",
        "fit p.csv --init c.csv --labels c.csv",
        "fit p.csv --init c.csv --centroids out/../c.csv",
        "fit p.csv -k 1 --weights w.txt --labels w.txt",
        "fit - -k 1 --labels p.csv",
        "fit c.csv --init - --max-iter 0 --labels p.csv",
        "nearest c.csv --queries - --out p.csv",
        "nearest p.csv --queries c.csv --neighbors c.csv",
        "quantize in.pgm in.pgm -k 1",
        "quantize in.pgm out.pgm -k 1 --labels in.pgm",
        "quantize in.pgm out.pgm --init grey.csv --palette grey.csv",
        f"{RUN} --data p.csv --export google-benchmark=p.csv",
        f"{RUN} --data - --export github-action-benchmark=p.csv",
        f"{RUN} embeddings --embeddings e.npy --export google-benchmark=e.npy",
        f"{RUN} --data out/data.json --out out",
        f"{RUN} --data old/data.json.previous --out old",
        "compare old/data.json.previous out --markdown old/data.json.previous",
    ],
)
def test_an_output_that_is_an_input_is_refused(kmbench, command):
    for name, content in FILES.items():
        (kmbench.path / name).parent.mkdir(exist_ok=True)
        save(kmbench, name, content)
    (kmbench.path / "link.csv").symlink_to("p.csv")
    (kmbench.path / "hard.csv").hardlink_to(kmbench.path / "p.csv")
    before = contents(kmbench.path)
    with (kmbench.path / "p.csv").open() as points:
        assert "is the input" in kmbench(*shlex.split(command), status=2, stdin=points).stderr
    assert contents(kmbench.path) == before


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_that_measures_nothing_leaves_the_results(kmbench):
    kmbench.env["CUDA_VISIBLE_DEVICES"] = ""
    run = [*kmbench.experiment(), "--export", "google-benchmark=results/export.json"]
    for _ in range(2):
        kmbench(*run)
    before = contents(kmbench.path / "results")
    for _ in range(2):
        assert "still holds an earlier run" in kmbench(*run, "--impl", "cuda-block", status=3).stdout
    kmbench("compare", "results/local", "results/local", "--markdown", "results/local/mine.json.previous", status=2)
    assert contents(kmbench.path / "results") == before


def test_measurements_are_kept_until_they_are_made_again(kmbench):
    def run(*flags):
        kmbench(*kmbench.experiment(), *flags)
        return (kmbench.path / "results/local/mine.json").read_bytes()

    both, labelled = run("--impl", "serial,tuned-cpu"), run("--impl", "serial,tuned-cpu", "--label", "v1")
    *_, last_but_one, last = [run("--impl", "tuned-cpu") for _ in range(4)]
    assert contents(kmbench.path / "results/local") == {
        "mine.json": last,
        "mine.json.previous": last_but_one,
        "mine.json.previous.1": both,
        "mine.json.previous.2": labelled,
    }


def test_resuming_with_another_command_keeps_the_first_ones_rows(kmbench):
    kmbench(*kmbench.experiment(), *external("none"))
    before = contents(kmbench.path / "results/local")["mine.json"]
    kmbench(*kmbench.experiment(), *external("rounded"), "--resume")
    assert contents(kmbench.path / "results/local")["mine.json.previous"] == before


@pytest.mark.parametrize("mine", ['{"mine": 1}', '[{"name": "a", "value": 1}]', "notes"])
def test_a_run_leaves_the_files_of_others(kmbench, mine):
    save(kmbench, "p.csv", FILES["p.csv"])
    run = [*RUN.split(), "--data", "p.csv", "--out", "."]
    for name in ("data.json", "data.json.previous", "notes.json"):
        save(kmbench, name, mine)
    assert "data.json does not hold results" in kmbench(*run, status=2).stderr
    (kmbench.path / "data.json").rename(kmbench.path / "moved.json")
    assert "not an earlier export" in kmbench(*run, "--export", "google-benchmark=notes.json", status=2).stderr
    for kind in ("google-benchmark", "github-action-benchmark", "google-benchmark"):
        kmbench(*run, "--export", f"{kind}=export.json")
    assert json.loads((kmbench.path / "export.json").read_text())["benchmarks"]
    found = contents(kmbench.path)
    assert [found[name] for name in ("moved.json", "data.json.previous.1", "notes.json")] == [mine.encode()] * 3


def test_the_next_run_removes_what_a_killed_one_left_and_nothing_else(kmbench):
    temporary = kmbench.path / "tmp"
    (temporary / "kmbench-master").mkdir()
    killed = kmbench.start(*kmbench.experiment(cases=[{"n": n} for n in (2000, 3000, 4000)]), *external("hang"))
    wait_for((kmbench.path / "hanging").exists)
    in_use = set(temporary.iterdir())
    kmbench(*kmbench.experiment(), "--out", "other")
    assert len(in_use) > 1 and set(temporary.iterdir()) == in_use
    # The janitor goes too, as when a container is stopped.
    processes = kmbench.processes()
    for how in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            os.kill(process, how)
    killed.communicate()
    wait_for(lambda: not kmbench.processes())
    assert set(temporary.iterdir()) == in_use
    kmbench(*kmbench.experiment())
    assert [path.name for path in temporary.iterdir()] == ["kmbench-master"]


def has_written_labels(folder):
    try:
        return any(path.stat().st_size > 0 for path in folder.glob("*.tmp"))
    except FileNotFoundError:  # the command first tries whether it can write
        return False


def test_so_does_the_next_command_that_writes_beside_a_killed_one(kmbench):
    save(kmbench, "p.csv", FILES["p.csv"])
    os.mkfifo(kmbench.path / "pipe")
    # It writes the labels, and then waits for the pipe's reader.
    killed = kmbench.start(
        "fit", "p.csv", "-k", 1, "--labels", "l.txt", "--centroids", "pipe", stdout=subprocess.DEVNULL
    )
    wait_for(lambda: has_written_labels(kmbench.path))
    killed.kill()
    killed.communicate()
    kmbench("fit", "p.csv", "-k", 1, "--labels", "other.txt")
    assert {path.name for path in kmbench.path.iterdir()} == {"p.csv", "pipe", "other.txt", "tmp"}
