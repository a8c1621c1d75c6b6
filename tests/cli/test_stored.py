"""The centres, results and experiments in tests/stored, which a release wrote or read, open whole."""

import json
import re
import shutil

import jsonschema
import pytest
from conftest import ROOT, SCHEMA
from reporting import report
from tables import fit, labels

POINTS = ROOT / "tests/stored/points.csv"
STORED = ROOT / "tests/stored/0.2.0"
FIRST_RELEASE = ROOT / "tests/stored/0.1"
CENTRES = [[1.6166666666666665, 11, 3.5, 70.66666666666667], [8.916666666666666, 41.666666666666664, 7 / 12, 83]]


@pytest.mark.parametrize(
    ("name", "columns", "standardized"),
    [
        ("centres.csv", slice(4), False),
        ("centres.npy", slice(4), False),
        ("standardized.tsv", slice(4), True),
        ("standardized.npy", slice(4), True),
        ("percent.txt", slice(2, 3), False),
    ],
)
def test_centres_label_the_points_as_they_did(kmbench, name, columns, standardized):
    found = fit(kmbench, POINTS, "--header", "yes", "--init", STORED / name, "--max-iter", 0, "--labels", "labels.txt")
    assert found["centroids"] == [pytest.approx(centre[columns], rel=1e-15) for centre in CENTRES]
    assert (labels(kmbench), found["standardized"]) == ([0, 0, 0, 1, 1, 1], standardized)


def test_results_are_compared_and_reported(kmbench):
    table = kmbench("compare", STORED / "results", STORED / "results").stdout
    assert table.count(" 1.00×") == 5
    report(STORED / "results", "--out", kmbench.path / "report")
    assert (kmbench.path / "report/stored/times.csv").read_text().count("exact") == 5


def test_the_experiment_has_the_same_rows_and_its_results_are_kept(kmbench):
    shutil.copytree(STORED / "results", kmbench.path / "out")
    kmbench("run", STORED / "experiment.json", "--profile", "quick", "--repetitions", 1, "--out", "out")
    stored = (STORED / "results/stored.json").read_text()
    assert (kmbench.path / "out/stored.json.previous").read_text() == stored
    before, after = (
        [(row["case"], row["impl"], row["status"], row.get("inertia")) for row in results["rows"]]
        for results in (json.loads(stored), kmbench.results("stored", "out"))
    )
    assert after == before


@pytest.mark.parametrize(("name", "timed"), [("scaling", 2), ("nearest-hard", 4)])
def test_the_first_releases_results_are_compared_and_reported(kmbench, name, timed):
    path = FIRST_RELEASE / f"results/{name}.json"
    jsonschema.validate(json.loads(path.read_text()), SCHEMA)
    table = kmbench("compare", path, path).stdout
    assert table.count(" 1.00×") == timed
    report(path.parent, "--out", kmbench.path / "report")
    assert (kmbench.path / f"report/{name}/times.csv").read_text().count("exact") == timed


@pytest.mark.parametrize("name", ["scaling", "nearest-hard"])
def test_the_first_releases_experiments_plan_the_cases_of_its_results(kmbench, name):
    plan = kmbench("run", FIRST_RELEASE / f"{name}.json", "--dry-run", "--impl", "tuned-cpu").stdout
    common, _, *cases = (set(re.findall(r"\S+=\S+", line)) for line in plan.splitlines())
    rows = json.loads((FIRST_RELEASE / f"results/{name}.json").read_text())["rows"]
    assert [common | fields for fields in cases if fields] == [
        {f"{field}={value}" for field, value in row["case"].items() if field != "dataset"}
        for row in rows
        if row["impl"] == "tuned-cpu"
    ]
