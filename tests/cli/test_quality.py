"""Approximate workers, their counters, and inertia against time."""

import csv

import numpy as np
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
        for name, *times, ratio, _, held_out, imbalance, largest in table["rows"]:
            own = [row for row in rows if row["impl"] == name.split()[0]]
            assert ratio == pytest.approx(min(row["inertia"] for row in own) / best)
            least = min(own, key=lambda row: row["inertia"])
            assert held_out == pytest.approx(least["held_out"]["loss"] / min(row["held_out"]["loss"] for row in rows))
            assert (imbalance, largest) == (least["imbalance"], least["largest_over_mean"])
            for margin, time in zip((0.01, 0.001), times, strict=True):
                reached = [row["seconds"]["total"]["median"] for row in own if row["inertia"] <= (1 + margin) * best]
                assert time == min(reached, default=None)
    kmbench("report", "results/local", "--out", "report")
    plots = sorted((kmbench.path / "report/mine").glob("quality*.svg"))
    assert len(plots) == 2 and "Pareto front" in plots[0].read_text()
    plots = sorted((kmbench.path / "report/mine").glob("held-out*.svg"))
    assert len(plots) == 2 and "held-out loss" in plots[0].read_text()
    record, row = read_csv(kmbench.path / "report/mine/times.csv")[0], results["rows"][0]
    assert (float(record["held_out_loss"]), float(record["imbalance"])) == (row["held_out"]["loss"], row["imbalance"])


def ladder_of(kmbench, **case):
    defaults = {"dataset": "embeddings", "d": 6, "k": 7, "max_iter": 2, "profile": "quick"}
    experiment = {"ladder": ["max_iter"], "stand_in": (defaults | case)["dataset"], "defaults": defaults}
    return kmbench.experiment(**experiment, cases=[case])


@pytest.mark.parametrize(
    ("case", "fitted", "held_out"),
    [
        ({"n": 300}, 300, 300),
        ({"n": 700}, 700, 300),
        ({"n": 5000}, 900, 100),
        ({"n": 1501, "d": 2, "pieces": 2}, 1501, 499),
        ({"n": 5000, "d": 5, "pieces": 3}, 2700, 300),
    ],
)
def test_held_out_rows_come_out_of_the_table_and_reach_no_worker(kmbench, case, fitted, held_out):
    table = np.random.default_rng(1).normal(size=(1000, 6)).astype(np.float32)
    np.save(kmbench.path / "table.npy", table)
    command = [*ladder_of(kmbench, **case), *from_gallery("Recording"), "--embeddings", "table.npy", "--trusted"]
    assert "held-out loss" in kmbench(*command).stdout
    [row] = kmbench.rows("mine")
    d = row["case"]["d"]
    table = table[:, : d * case.get("pieces", 1)].reshape(-1, d)
    given = np.load(kmbench.path / "given.npz")
    assert np.array_equal(given["points"], table[:fitted])

    squares = ((table[:, None] - given["start"]) ** 2).sum(axis=2)
    loss = squares[fitted : fitted + held_out].min(axis=1).mean()
    assert row["held_out"] == {"rows": held_out, "loss": pytest.approx(loss)}
    sizes = np.bincount(squares[:fitted].argmin(axis=1), minlength=7)
    assert row["imbalance"] == pytest.approx(7 * (sizes**2).sum() / fitted**2)
    assert row["largest_over_mean"] == pytest.approx(sizes.max() / sizes.mean())
    kmbench(*command, "--resume")
    assert kmbench.rows("mine") == [row]


def test_held_out_rows_are_scaled_for_the_cosine_metric(kmbench):
    table = np.random.default_rng(1).normal(size=(600, 6))
    table[300:] = table[:300] * 1024
    np.save(kmbench.path / "table.npy", table)
    command = [*ladder_of(kmbench, n=300, metric="cosine"), "--embeddings", "table.npy"]
    kmbench(*command)
    [row] = kmbench.rows("tuned-cpu")
    assert row["held_out"]["loss"] == pytest.approx(row["inertia"] / 300)
    table[400] = 0
    np.save(kmbench.path / "table.npy", table)
    assert "among the 300 held-out rows: row 101" in kmbench(*command, status=2).stderr


@pytest.mark.parametrize(
    ("dataset", "held_out"), [("blobs", 500), ("embeddings", 500), ("covtype", 500), ("sorted", 0), ("duplicates", 0)]
)
def test_holding_rows_out_changes_neither_a_case_nor_its_data(kmbench, dataset, held_out):
    case = {"dataset": dataset, "n": 500, "d": 6, "k": 7, "max_iter": 2}
    kmbench(*kmbench.experiment(cases=[case]))
    [plain] = kmbench.rows("tuned-cpu")
    kmbench(*kmbench.experiment(cases=[case], ladder=["max_iter"]))
    [row] = kmbench.rows("tuned-cpu")
    assert (row["case"], row["inertia"]) == (plain["case"], pytest.approx(plain["inertia"]))
    assert row.get("held_out", {"rows": 0})["rows"] == held_out
    assert "imbalance" in row and "imbalance" not in plain


def test_a_generated_table_is_cut_into_pieces(kmbench):
    tables = []
    for case in ({"n": 100, "d": 16}, {"n": 199, "d": 8, "pieces": 2}):
        kmbench(*ladder_of(kmbench, **case), *from_gallery("Recording"), "--trusted")
        tables.append(np.load(kmbench.path / "given.npz")["points"])
    assert np.array_equal(tables[0].reshape(200, 8)[:199], tables[1])


def test_no_implementation_for_the_cpu_races_large_k(kmbench):
    command = ["quality", "--profile", "full", "--impl", "tuned-cpu"]
    assert "tuned-cpu" in kmbench.would_run(*command, "--k", "1024")
    np.save(kmbench.path / "table.npy", np.random.default_rng(1).normal(size=(20_000, 16)).astype(np.float32))
    for table in ([], ["--embeddings", "table.npy"]):
        assert "tuned-cpu" not in kmbench.would_run(*command, "--k", "16384", *table)
    assert "too few rows for its k" in kmbench("run", *command, *table, "--dry-run").stdout


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"ladder": ["k"]}, "field of a ladder"),
        ({"ladder": ["fit"], "problem": "nearest", "defaults": {"dataset": "uniform"}}, "for k-means"),
        ({"cases": [{"n": 100, "pieces": 0}]}, "must be 1 or more"),
        ({"defaults": {"dataset": "covtype", "k": 2, "pieces": 4}}, "54 columns cannot be cut into 4"),
    ],
)
def test_a_bad_ladder_is_refused(kmbench, changes, words):
    assert words in kmbench(*kmbench.experiment(**changes), status=2).stderr
