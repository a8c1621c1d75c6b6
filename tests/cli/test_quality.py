"""Approximate workers, their counters, and inertia against time."""

import csv

import pytest
from conftest import external, from_gallery

LADDER = {
    "ladder": ["max_iter", "fit", "start"],
    "defaults": {"dataset": "uniform", "n": 2000, "d": 4, "start": "random", "k": [8, 30], "profile": "quick"},
    "cases": [{"max_iter": [1, 3, 30]}, {"start": "full-kmeans++", "fit": "defaults", "max_iter": 300}],
}


def read_csv(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_an_approximate_worker_is_timed_and_enters_no_claim(kmbench):
    claim = {"text": "Mine is fast", "impl": "mine", "over": ["serial-onepass"], "rule": {"at_least": 0}}
    command = kmbench.experiment(claims=[claim], targets=[claim], implementations=["tuned-cpu", "mine"])
    assert "of the reference's inertia" in kmbench(*command, *from_gallery("MiniBatch")).stdout
    [row], [exact] = kmbench.rows("mine"), kmbench.rows("tuned-cpu")
    assert (row["verdict"], row["speedup"], row["iterations"]) == ("approximate", None, 80)
    assert row["inertia"] == pytest.approx(row["inertia_ratio"] * exact["inertia"])
    assert row["seconds"]["total"]["median"] > 0
    results = kmbench.results()
    assert (results["claims"][0]["verdict"], results["claims"][0]["reason"]) == ("not measured", "mine is approximate")
    assert results["targets"][0]["verdict"] == "met"
    kmbench(*command, *from_gallery("MiniBatch"), "--resume")
    assert kmbench.rows("mine") == [row]


def test_the_inertia_is_that_of_the_centres_whatever_the_labels(kmbench):
    """After one round this worker's labels are those of the start."""
    kmbench(*kmbench.experiment(**LADDER | {"cases": [{"max_iter": 1}]}), *from_gallery("NaiveFloat32"))
    for mine, ours in zip(kmbench.rows("mine"), kmbench.rows("tuned-cpu"), strict=True):
        assert mine["inertia"] == pytest.approx(ours["inertia"], rel=2e-3)


def test_counters_reach_the_json_and_the_csv(kmbench):
    command = [*kmbench.experiment(), *from_gallery("Slow")]
    kmbench(*command)
    [row] = kmbench.rows("mine")
    distances = (row["iterations"] + 1) * 3000 * 6
    assert row["counters"] == {"distances": {"median": distances, "samples": [distances] * 2}}
    kmbench(*command, "--resume")
    kmbench("report", "results/local", "--out", "report")
    [record] = [one for one in read_csv(kmbench.path / "report/mine/times.csv") if one["impl"] == "mine"]
    assert (float(record["counter_distances"]), float(record["inertia"])) == (distances, row["inertia"])


def test_a_ladder_gives_times_to_quality_and_a_plot(kmbench):
    printed = kmbench(*kmbench.experiment(**LADDER), *from_gallery("MiniBatch"), *external("none", "plain")).stdout
    results = kmbench.results()
    assert len(results["tables"]) == 2 and "within 0.1%" in " ".join(results["tables"][0]["columns"])
    assert "plain (self-timed)" in printed
    for k, table in zip((8, 30), results["tables"], strict=True):
        rows = [row for row in results["rows"] if row["case"]["k"] == k and row["status"] == "ok"]
        assert {row["verdict"] for row in rows} == {"approximate"}
        best = min(row["inertia"] for row in rows)
        assert {cells[0].split()[0] for cells in table["rows"]} == {"tuned-cpu", "serial-onepass", "mine", "plain"}
        for name, *times, ratio, _ in table["rows"]:
            own = [row for row in rows if row["impl"] == name.split()[0]]
            assert ratio == pytest.approx(min(row["inertia"] for row in own) / best)
            for margin, time in zip((0.01, 0.001), times, strict=True):
                reached = [row["seconds"]["total"]["median"] for row in own if row["inertia"] <= (1 + margin) * best]
                assert time == min(reached, default=None)
    kmbench("report", "results/local", "--out", "report")
    plots = sorted((kmbench.path / "report/mine").glob("quality*.svg"))
    assert len(plots) == 2 and "Pareto front" in plots[0].read_text()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"ladder": ["k"]}, "field of a ladder"),
        ({"ladder": ["fit"], "problem": "nearest", "defaults": {"dataset": "uniform"}}, "for k-means"),
    ],
)
def test_a_bad_ladder_is_refused(kmbench, changes, words):
    assert words in kmbench(*kmbench.experiment(**changes), status=2).stderr
