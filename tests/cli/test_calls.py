"""Whole calls: what is timed, how it is judged, and the package against its fastest rival."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from conftest import KMBENCH, ROOT, run

BUILD = Path(KMBENCH).parent
DATA = {"dataset": "embeddings", "type": "float32", "n": 600, "d": 32, "k": 8}
PREDICT = [{"call": "predict", "queries": [0, 1, 40]}, {"call": "fit", "max_iter": 0}]
TRANSFORM = [{"call": "transform", "queries": [0, 40]}]
SEARCH = [{"queries": 40, "call": "kneighbors"}]


def race(kmbench, cases, fault="none", precision="float32", status=0):
    worker = [sys.executable, "-B", str(ROOT / "tests/cli/call_worker.py"), fault, precision]
    command = shlex.join(["env", f"PYTHONPATH={ROOT / 'scripts/peers'}", *worker])
    experiment = kmbench.experiment(defaults=DATA, cases=cases, baseline="tuned-cpu")
    kmbench(*experiment, "--external", f"mine={command}", status=status)
    return kmbench.rows("mine")


def use_the_package(kmbench):
    if not (BUILD / "python/kmbench").is_dir() or not (BUILD / "python-venv").is_dir():
        pytest.skip("the Python package is not built")
    kmbench.env |= {"KMBENCH_PYTHON": str(BUILD / "python-venv/bin/python")}


def test_only_the_call_is_timed_and_the_build_is_apart(kmbench):
    rows = race(kmbench, PREDICT + TRANSFORM + SEARCH)
    assert [row["verdict"] for row in rows[:6]] == ["exact"] * 4 + ["close"] * 2
    for row in rows:
        assert row["seconds"]["total"] == row["seconds"]["solve"] | {"median": row["seconds"]["total"]["median"]}
        assert row["seconds"]["load"]["median"] == 0
        assert ("build" in row["seconds"]) == (row["case"]["call"] == "kneighbors")
    assert rows[-1]["seconds"]["build"]["median"] >= 0.05
    assert {row["reason"] for row in kmbench.rows("tuned-cpu")} == {"it does not support the option call"}
    assert kmbench.results()["complete"]


@pytest.mark.parametrize(("call", "reason"), [("predict", "1 of 4 labels are not"), ("transform", "from centre")])
def test_one_wrong_row_is_caught(kmbench, call, reason):
    [row] = race(kmbench, [{"call": call, "queries": 4}], "one", status=3)
    assert row["verdict"] == "wrong"
    assert reason in row["reason"]


@pytest.mark.parametrize(("precision", "verdict", "status"), [("float32", "wrong", 3), ("float16", "drifted", 0)])
def test_a_search_in_float16_must_say_so(kmbench, precision, verdict, status):
    [row] = race(kmbench, SEARCH, "halves", precision, status)
    assert row["verdict"] == verdict


def test_a_case_for_other_hardware_is_no_gap(kmbench):
    done = kmbench(*kmbench.experiment(cases=[{"n": 100, "on": ["cpu", "gpu"]}]), "--require", "tuned-cpu")
    assert [row["status"] for row in kmbench.rows("tuned-cpu")] == ["ok", "skipped"]
    assert "Not run" not in done.stdout


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cases": [{"call": "predict", "n": 50, "max_iter": 3}]}, "max_iter"),
        ({"cases": [{"call": "fit", "n": 50, "max_iter": 0, "metric": "cosine"}]}, "the Euclidean metric"),
        ({"defaults": DATA | {"metric": "cosine"}, "cases": [{"call": "predict"}]}, "the Euclidean metric"),
        ({"cases": [{"n": 50, "queries": 5}]}, "is for a search"),
        ({"cases": [{"call": "kneighbors", "n": 50}], "ladder": ["max_iter"]}, "has an inertia"),
    ],
)
def test_a_call_that_makes_no_sense_is_refused(kmbench, changes, message):
    assert message in kmbench(*kmbench.experiment(**changes), status=2).stderr


def test_a_target_can_ask_for_a_field_at_its_default(kmbench):
    target = {"text": "t", "impl": "tuned-cpu", "case": {"tol": 0}, "measure": "seconds", "rule": {"at_least": 0}}
    kmbench(*kmbench.experiment(cases=[{"n": 100, "tol": [0.5, 0]}], targets=[target]))
    assert [found["case"] for found in kmbench.results()["targets"]] == [kmbench.rows("tuned-cpu")[1]["case"]]


def test_the_package_takes_the_estimators_rules_from_a_given_start(kmbench):
    use_the_package(kmbench)
    # The second centre starts with no points.
    centres = [100, 100, 1e6, 1e6, 200, 200]
    cases = [{"call": "fit", "n": 500, "k": 3, "centres": centres, "tol": [0, 1e6], "empty": ["keep", "relocate"]}]
    kmbench(*kmbench.experiment(implementations=["kmbench-cpu"], cases=cases), "--require", "kmbench-cpu")
    rows = kmbench.rows("kmbench-cpu")
    assert [row["verdict"] for row in rows] == ["exact"] * 4
    assert len({row["inertia"] for row in rows}) == 4


def test_a_small_n_leaves_out_the_cases_of_a_larger_k(kmbench):
    kmbench(*kmbench.experiment(cases=[{"n": 500, "k": [6, 200]}]), "--n", 100)
    assert [row["case"]["k"] for row in kmbench.rows("tuned-cpu")] == [6]
    assert "the cases whose k is more than --n are left out" in kmbench.results()["notices"]


def test_the_package_meets_the_fastest_rival_in_every_call(kmbench):
    use_the_package(kmbench)
    names = ["kmbench-cpu", "sklearn", "faiss", "sklearn-knn", "faiss-flat", "scipy"]
    fits = [{"call": "fit", "max_iter": 3}, {"call": "fit", "fit": "defaults", "max_iter": 300}]
    cases = [*PREDICT, *TRANSFORM, *SEARCH, *fits, {"call": "predict", "dataset": "blobs", "type": "uint8", "d": 3}]
    experiment = kmbench.experiment(name="calls", implementations=names, baseline="sklearn", defaults=DATA, cases=cases)
    assert "Whole calls on the CPU" in kmbench(*experiment, "--require", ",".join(names)).stdout

    results = kmbench.results("calls")
    timed = [row for row in results["rows"] if row["status"] == "ok"]
    ours = [row for row in timed if row["impl"] == "kmbench-cpu"]
    assert [row["verdict"] for row in ours] == [
        *["exact"] * 4,
        "close",
        "close",
        "exact",
        "exact",
        "approximate",
        "exact",
    ]
    [table] = results["tables"]
    for own, cells in zip(ours, table["rows"], strict=True):
        others = [row for row in timed if row["case"] == own["case"] and row is not own]
        fastest = min(others, key=lambda row: row["seconds"]["solve"]["median"])
        assert cells[4] == fastest["impl"]
        assert cells[6] == pytest.approx(cells[5] / own["seconds"]["solve"]["median"])

    # 600 rows of 3 columns and 8 centres are read, and 600 labels written.
    floor = (608 * 3 + 600 * 4) / max(row["details"]["read_bytes_per_second"] for row in ours)
    assert ours[-1]["details"]["ceiling_share"] * ours[-1]["seconds"]["solve"]["median"] == pytest.approx(floor)
    assert all(row["details"]["ceiling_share"] > 0 for row in timed)

    # The headline's range for a call covers both of its sizes.
    shutil.copytree(kmbench.path / "results/local", kmbench.path / "results/here")
    (kmbench.path / "README.md").write_text("<!-- generated:calls here -->\n<!-- /generated -->\n")
    run(sys.executable, "-B", "-m", "report.readme", cwd=kmbench.path, env={"PYTHONPATH": ROOT / "scripts"})
    [line] = [line for line in (kmbench.path / "README.md").read_text().splitlines() if "predict, all rows" in line]
    ends = [float(end.strip(" ×").replace(",", "")) for end in line.split("|")[2].split(" to ")]
    ratios = [cells[6] for cells in table["rows"] if cells[0] == "predict, all rows"]
    assert len(ratios) == 2
    assert [ends[0], ends[-1]] == pytest.approx(sorted(ratios), rel=0.01)


@pytest.mark.parametrize("path", sorted((ROOT / "bench/experiments").glob("*.json")), ids=lambda path: path.stem)
def test_intels_extension_runs_wherever_scikit_learn_does(path):
    experiment = json.loads(path.read_text())
    assert ("sklearn" in experiment["implementations"]) == ("sklearn-intelex" in experiment["implementations"])
    for case in experiment["cases"]:
        dropped = (experiment.get("defaults", {}) | case).get("dropped", [])
        answers_wrongly = path.stem == "cliffs" and (case["dataset"] == "offset" or (case["d"], case["k"]) == (1, 1024))
        assert answers_wrongly or "sklearn" in dropped or "sklearn-intelex" not in dropped
