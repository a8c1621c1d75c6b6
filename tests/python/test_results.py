"""`kmbench.results`, and the command that writes them."""

import json
import re
import shlex
import shutil

import kmbench
import pytest
from kmbench.results import COLUMNS, SCHEMA, load
from PIL import Image
from support import ROOT, command, example, run_python

STORED = ROOT / "tests/stored/0.2.0/results/stored.json"


def assert_loads_whole(path):
    rows, frame = json.loads(path.read_text())["rows"], load(path)
    assert [*frame.columns[: len(COLUMNS)]] == [*COLUMNS]
    assert frame.dtypes[[*COLUMNS]].equals(load(STORED).dtypes[[*COLUMNS]])
    assert not frame.duplicated(["case", "impl", "ranks"]).any()
    for row, loaded in zip(rows, frame.fillna(dict.fromkeys(["total", "speedup"], -1)).itertuples(), strict=True):
        assert (loaded.impl, loaded.n, loaded.k) == (row["impl"], row["case"]["n"], row["case"].get("k", 1))
        assert (loaded.status, loaded.verdict) == (row["status"], row["verdict"] or "")
        assert loaded.total == (row["seconds"]["total"]["median"] if row["status"] == "ok" else -1)
        assert loaded.speedup == ((row["speedup"] or {}).get("total") or -1)


def test_every_committed_file_loads_whole():
    cpu, gpu = [*ROOT.glob("results/cpu-2core/*.json")], [*ROOT.glob("results/h100/**/*.json")]
    assert cpu and gpu
    for path in [STORED, *cpu, *gpu]:
        assert_loads_whole(path)


def test_the_first_releases_files_load_whole():
    paths = [*ROOT.glob("tests/stored/0.1/results/*.json")]
    assert len(paths) == 2
    for path in paths:
        assert_loads_whole(path)


def test_exports_and_earlier_runs_are_passed_over(tmp_path):
    run = ["run", "polotsk", "--profile", "quick", "--k", "4", "--impl", "tuned-cpu", "--out", "."]
    exports = ["--export", "google-benchmark=google.json", "--export", "github-action-benchmark=action.json"]
    command(*run, "--label", "old", cwd=tmp_path)
    command(*run, "--label", "new", *exports, cwd=tmp_path)
    shutil.copy(STORED.parents[1] / "experiment.json", tmp_path)
    assert len([*tmp_path.glob("*.json*")]) == 5
    frame = load(tmp_path)
    assert set(frame.label) == {"new"} and len(frame) == len(load(tmp_path / "polotsk.json"))
    assert set(load(tmp_path / "polotsk.json.previous").label) == {"old"}


def test_the_measures_of_quality(tmp_path):
    command("run", "quality", "--impl", "tuned-cpu", "--n", "4096", "--k", "32", "--d", "128", "--out", tmp_path)
    rows, frame = json.loads((tmp_path / "quality.json").read_text())["rows"], load(tmp_path)
    assert [*frame.held_out_loss] == [row["held_out"]["loss"] for row in rows] != []
    for name in ("imbalance", "largest_over_mean"):
        assert [*frame[name]] == [row[name] for row in rows]


def test_a_folder_of_folders(tmp_path):
    for name in ("one", "two"):
        shutil.copytree(STORED.parent, tmp_path / name)
    counts = load(str(tmp_path)).file.value_counts().to_dict()
    assert counts == {str(tmp_path / name / STORED.name): len(load(STORED)) for name in ("one", "two")}


def test_a_run_without_rows_has_the_columns(tmp_path):
    (tmp_path / "cut.json").write_text(json.dumps(json.loads(STORED.read_text()) | {"rows": []}))
    assert load(tmp_path).shape == (0, len(COLUMNS))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{}", "holds no results"),
        ('{"rows": [', "bad.json cannot be read as results"),
        ('{"rows": [], "schema": 2}', "its schema is 2, and this release reads 1"),
        ('{"rows": [], "schema": 1}', "the field 'machine' is missing"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        load(tmp_path)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        kmbench.results.load(tmp_path / "nowhere")


def test_the_schema_is_installed():
    assert SCHEMA.read_text() == (ROOT / "docs/results.schema.json").read_text()


def test_the_manual_describes_every_column():
    table = (ROOT / "docs/python.md").read_text().partition("| Columns | Meaning |\n")[2].partition("\n\n")[0]
    named = [name for line in table.splitlines() for name in re.findall(r"`(\w+)`", line.split("|")[1])]
    assert sorted(named) == sorted(COLUMNS)


def test_the_manuals_plot(tmp_path):
    command(*shlex.split(example("python.md", "Results in pandas", "sh"))[1:], "--profile", "quick", cwd=tmp_path)
    code = example("python.md", "Results in pandas", "python")
    assert len(code.splitlines()) <= 5
    assert run_python(code + "print(times['tuned-cpu'].count() > 1)", cwd=tmp_path) == "True\n"
    assert Image.open(tmp_path / "times.png").format == "PNG"
