"""The MPI implementations under a real mpirun."""

import ctypes
import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import KMBENCH, wait_for

BOTH = ["mpi-agents", "tuned-mpi"]


@pytest.fixture(autouse=True)
def needs_mpi():
    if not Path(KMBENCH + "-mpi").exists():
        pytest.skip("built without MPI")


def test_any_number_of_ranks_gives_the_answer(kmbench):
    cases = [{"n": 3001, "k": [6, 120]}, {"n": 3, "k": 2}, {"dataset": "brain", "d": 1, "n": 20011}]
    kmbench(*kmbench.experiment(cases=cases, implementations=BOTH, exempt=BOTH), "--ranks", "1,2,3,5")
    for name, verdicts in [("tuned-mpi", {"exact"}), ("mpi-agents", {"exact", "close"})]:
        rows = kmbench.rows(name)
        assert [row["ranks"] for row in rows] == [1, 2, 3, 5] * 4
        assert {row["verdict"] for row in rows} <= verdicts
        assert {row["details"]["hosts"] for row in rows} == {1}
    # For grey pixels each rank sends a sum and a count for each cluster, once a round.
    last = kmbench.rows("tuned-mpi")[-1]
    assert last["details"]["bytes_reduced"] == 5 * last["iterations"] * last["case"]["k"] * 16
    assert kmbench.rows("mpi-agents")[-1]["details"]["bytes_sent"] > 8 * 4 * 20011
    for row in kmbench.rows("mpi-agents"):
        assert 0 < row["seconds"]["sum"]["median"] < row["seconds"]["solve"]["median"]


def test_ranks_that_share_a_card_or_have_none_support_no_claim(kmbench):
    claim = {"text": "t", "impl": "mpi-agents", "ranks": 2, "gpus": 2, "rule": {"at_least": 0}}
    kmbench.env["CUDA_VISIBLE_DEVICES"] = ""
    kmbench(*kmbench.experiment(implementations=["mpi-agents"], claims=[claim]))
    [finding] = kmbench.results()["claims"]
    assert (finding["verdict"], kmbench.rows("mpi-agents")[0]["hardware"]) == ("not measured", "cpu")
    assert "2 GPUs" in finding["reason"]


def rank_one(kmbench):
    for pid in kmbench.processes():
        try:
            if b"OMPI_COMM_WORLD_RANK=1\0" in Path(f"/proc/{pid}/environ").read_bytes():
                return pid
        except OSError:
            continue
    return None


@pytest.mark.parametrize(
    ("name", "how", "status"), [("tuned-mpi", signal.SIGKILL, "failed"), ("mpi-agents", signal.SIGSTOP, "timeout")]
)
def test_a_lost_rank_costs_one_row(kmbench, name, how, status):
    command = kmbench.experiment(cases=[{"n": [3000, 3001]}], implementations=[name], exempt=[name])
    process = kmbench.start(*command[:-1], 100, "--impl", name, "--timeout", 6)
    wait_for(lambda: list(kmbench.path.glob("tmp/*/job-1")))
    os.kill(rank_one(kmbench), how)
    process.communicate(timeout=100)
    assert process.returncode == 3
    assert sorted(row["status"] for row in kmbench.rows(name)) == sorted([status, "ok"])
    assert not kmbench.processes()


def gpu_driver():
    """The driver, with a context on the first card."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        pytest.skip("no NVIDIA driver")
    context = ctypes.c_void_p()
    if driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) or driver.cuCtxSetCurrent(context):
        pytest.skip("no GPU")
    return driver


@pytest.mark.skipif("KMBENCH_OWNS_GPU" not in os.environ, reason="it fills the GPU; KMBENCH_OWNS_GPU=1 allows that")
def test_a_rank_out_of_gpu_memory_gets_a_second_try(kmbench):
    driver, taken = gpu_driver(), []
    cases = [{"dataset": "brain", "d": 1, "n": 100_000_000, "max_iter": 1}, {"n": 3000}]
    command = kmbench.experiment(cases=cases, implementations=["tuned-mpi"], exempt=["tuned-mpi"])
    process = kmbench.start(*command[:-1], 50, "--impl", "tuned-mpi", "--timeout", 20)
    wait_for(lambda: list(kmbench.path.glob("tmp/*/job-*/labels.npy")) and rank_one(kmbench))
    rank = rank_one(kmbench)

    def fill_until_it_ends():
        for size in (1 << 32, 1 << 28, 1 << 24):
            while not driver.cuMemAlloc_v2(ctypes.byref(block := ctypes.c_void_p()), ctypes.c_size_t(size)):
                taken.append(block)
        return not Path(f"/proc/{rank}").exists()

    try:
        wait_for(fill_until_it_ends)
    finally:
        for block in taken:
            driver.cuMemFree_v2(block)
    process.communicate(timeout=100)
    assert process.returncode == 0
    # The card was emptied in time for its second try.
    assert [row["status"] for row in kmbench.rows("tuned-mpi")] == ["ok", "ok"]
    assert not kmbench.processes()


def test_the_launcher_is_the_users(kmbench):
    command = kmbench.experiment(implementations=["tuned-mpi"])
    assert "{ranks}" in kmbench(*command, "--launcher", "srun", status=2).stderr
    kmbench(*command, "--launcher", "sh -c 'touch launched-$0; exec mpirun -n $0 \"$@\"' {ranks}", "--ranks", 3)
    assert (kmbench.path / "launched-3").exists()


def fit_on(kmbench, ranks, *args):
    env = kmbench.env | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    command = ["mpirun", "--oversubscribe", "-n", str(ranks), KMBENCH, "fit", "x.npy", "--impl", "tuned-mpi", *args]
    return subprocess.run(command, cwd=kmbench.path, env=env, capture_output=True, text=True, timeout=100, check=False)


@pytest.mark.parametrize("n", [2, 5003])
def test_fit_across_ranks_is_fit(kmbench, n):
    np.save(kmbench.path / "x.npy", np.random.default_rng(1).normal(size=(n, 5)).astype(np.float32))
    options = ["-k", str(min(n, 7)), "--restarts", "2", "--json", "--labels"]
    alone = json.loads(kmbench("fit", "x.npy", *options, "alone.txt").stdout)
    not_utf8 = os.fsdecode(b"caf\xe9.txt")
    across = json.loads(fit_on(kmbench, 3, *options, not_utf8).stdout)
    assert across == alone | {"impl": "tuned-mpi"}
    assert (kmbench.path / not_utf8).read_text() == (kmbench.path / "alone.txt").read_text()


@pytest.mark.parametrize("decimals", [2, 9])
def test_ranks_find_the_optimum_that_one_process_finds(kmbench, decimals):
    np.save(kmbench.path / "x.npy", np.sort(np.random.default_rng(1).standard_t(3, (210_000, 1)), 0).round(decimals))
    options = ["-k", "9", "--max-iter", "0", "--json"]
    alone = json.loads(kmbench("fit", "x.npy", *options).stdout)
    assert json.loads(fit_on(kmbench, 3, *options).stdout) == alone | {"impl": "tuned-mpi"}


def test_ranks_exclude_columns_and_refuse_what_needs_the_whole_table(kmbench):
    np.save(kmbench.path / "x.npy", np.array([[1, np.nan], [3, 0]]))
    assert json.loads(fit_on(kmbench, 2, "-k", "1", "--exclude", "2", "--json").stdout)["centroids"] == [[2]]
    kmbench("fit", "x.npy", "-k", 1, "--exclude", 2, "--standardize", "--centroids", "c.npy")
    for options in (["-k", "1", "--drop-missing"], ["--exclude", "2", "--init", "c.npy"]):
        assert "tuned-mpi does not take" in fit_on(kmbench, 1, *options).stderr


def test_a_bad_value_is_named_by_its_row_in_the_file(kmbench):
    values = np.zeros((100, 2))
    values[90, 1] = np.nan
    np.save(kmbench.path / "x.npy", values)
    done = fit_on(kmbench, 2, "-k", "2")
    assert done.returncode == 2
    assert "row 91, column 2" in done.stderr


@pytest.mark.parametrize(
    ("d", "options"),
    [
        (2, "-k 9"),
        (2, "-k 9 --init median-cut --weights w.npy"),
        (3, "-k 9 --weights 3 --tol 1e-3 --empty relocate"),
        (40, "-k 30 --metric cosine --weights w.npy --max-iter 5"),
        (12, "-k 40 --weights w.npy --passes 3 --max-iter 0"),
        (6, "-k 4100 --passes 4 --max-iter 0"),
        (2, "-k 1100 --max-iter 1"),
        (2, "-k 50 --init first --empty relocate --max-iter 3"),
    ],
)
def test_starts_and_options_do_not_depend_on_the_ranks(kmbench, d, options):
    rng = np.random.default_rng(1)
    points = rng.random((30_011, d))
    if "first" in options:  # the first two ranks have too few distinct rows
        points[:20_100] = points[rng.integers(7, size=20_100)]
    np.save(kmbench.path / "x.npy", points)
    np.save(kmbench.path / "w.npy", rng.random(len(points)) * (np.arange(len(points)) > 11_000))
    alone = json.loads(kmbench("fit", "x.npy", *options.split(), "--json").stdout)
    across = json.loads(fit_on(kmbench, 3, *options.split(), "--json").stdout)
    assert across == alone | {"impl": "tuned-mpi"}
