"""The generators of wide data, and the experiment on a user's own embeddings."""

import numpy as np
import pytest
from conftest import external


def generated(kmbench, *options, **case):
    """The points that a worker is given."""
    command = kmbench.experiment(cases=[{"dataset": "embeddings", "k": 1, "max_iter": 0} | case])
    kmbench(*command, *external("keep+approximate"), "--impl", "mine", "--trusted", *options)
    return np.load(kmbench.path / "points.npy")


def label_changes(points, k, rounds):
    """For each round from the second, the per cent of labels that it changes."""
    centres, labels = points[:k].copy(), []
    for _ in range(rounds):
        labels.append((points @ centres.T - (centres**2).sum(1) / 2).argmax(1))
        for j in np.unique(labels[-1]):
            centres[j] = points[labels[-1] == j].mean(0)
    return dict(enumerate(100 * (np.diff(labels, axis=0) != 0).mean(1), 2))


def test_embeddings_have_the_spectrum_and_the_rounds_of_real_ones(kmbench):
    points = generated(kmbench, n=16384, d=384)
    covariance = np.cov(points.T)
    shares = np.cumsum(np.linalg.eigvalsh(covariance)[::-1]) / covariance.trace()
    assert 100 * shares[[11, 47, 95, 191]] == pytest.approx([25, 52, 71, 91], abs=2)
    assert np.sort(covariance.diagonal())[-12:].sum() < 0.06 * covariance.trace()  # the axes are not the columns
    changes = label_changes(points, 16, 10)
    assert 30 < changes[2] < 55
    assert 7 < changes[5] < 20
    assert 2 < changes[10] < 9


@pytest.mark.parametrize("d", [1, 100, 511, 1536])
def test_embeddings_are_unit_rows_that_only_the_seed_decides(kmbench, d):
    points = generated(kmbench, "--threads", 2, n=300, d=d)
    assert np.linalg.norm(points, axis=1) == pytest.approx(1, abs=1e-6)
    assert np.array_equal(generated(kmbench, "--threads", 1, n=200, d=d), points[:200])
    assert not np.array_equal(generated(kmbench, n=300, d=d, seed=2), points)


def test_noise_is_standard_normal(kmbench):
    points = generated(kmbench, dataset="normal", n=4000, d=8)
    assert [points.mean(), (points**4).mean()] == pytest.approx([0, 3], abs=0.15)
    assert np.cov(points.T) == pytest.approx(np.eye(8), abs=0.1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cases": [{"dataset": "embeddings", "n": 10, "type": "uint8"}]}, "cannot be whole numbers"),
        ({"stand_in": "embeddings"}, "no case's data set"),
        ({"reference_limit": -1}, "must not be negative"),
    ],
)
def test_a_bad_experiment_is_named(kmbench, changes, message):
    assert message in kmbench(*kmbench.experiment(**changes), status=2).stderr


def test_own_data_keeps_the_stand_ins_sizes_and_targets(kmbench):
    table = np.random.default_rng(0).random((500, 12), np.float32)
    np.save(kmbench.path / "own.npy", table)
    cases = [{"n": 900, "d": 20}, {"dataset": "normal", "n": 100}, {"n": 300, "d": 5}]
    target = {"text": "t", "impl": "tuned-cpu", "case": {"dataset": "blobs", "d": 5}, "rule": {"at_least": 1e-9}}
    command = kmbench.experiment(cases=cases, stand_in="blobs", targets=[target])
    kmbench(*command, "--data", "own.npy", "--trusted", *external("keep"))
    assert [(row["case"]["n"], row["case"]["d"]) for row in kmbench.rows("mine")] == [(500, 12), (300, 5)]
    assert np.array_equal(np.load(kmbench.path / "points.npy"), table[:300, :5])
    [found] = kmbench.results()["targets"]
    assert (found["verdict"], found["case"]["dataset"][:7]) == ("met", "own.npy")
    assert "12 columns" in kmbench(*command, "--data", "own.npy", "--d", 13, status=2).stderr


def test_own_embeddings_replace_the_generated_ones_and_nothing_else(kmbench):
    table = np.random.default_rng(0).random((500, 12), np.float32)
    np.save(kmbench.path / "own.npy", table)
    cases = [{"n": 100}, {"dataset": "embeddings", "n": 300, "d": 5}]
    own = ["--embeddings", "own.npy"]
    kmbench(*kmbench.experiment(cases=cases, stand_in="embeddings"), *own, "--trusted", *external("keep"))
    assert [row["case"]["dataset"][:7] for row in kmbench.rows("mine")] == ["blobs", "own.npy"]
    assert np.array_equal(np.load(kmbench.path / "points.npy"), table[:300, :5])
    assert "use --data" in kmbench(*kmbench.experiment(), *own, status=2).stderr
    assert "excludes" in kmbench("run", "embeddings", *own, "--data", "own.npy", status=2).stderr


@pytest.mark.parametrize(
    ("rows", "n", "batch", "k"), [(900, 800, 8, 16), (503, 496, 8, 16), (43, 40, 8, 5), (6, 6, 6, 1)]
)
def test_a_short_table_makes_a_batchs_problems_smaller(kmbench, rows, n, batch, k):
    np.save(kmbench.path / "own.npy", np.random.default_rng(0).random((rows, 4), np.float32))
    cases = [{"dataset": "embeddings", "n": 800, "d": 4, "batch": 8, "k": 16, "fit": "seeded", "start": "random"}]
    kmbench(*kmbench.experiment(cases=cases, stand_in="embeddings"), "--embeddings", "own.npy")
    [row] = kmbench.rows("tuned-cpu")
    assert (row["case"]["n"], row["case"]["batch"], row["case"]["k"], row["verdict"]) == (n, batch, k, "exact")


def test_batches_and_sizes_take_a_short_table(kmbench):
    np.save(kmbench.path / "own.npy", np.random.default_rng(0).random((1001, 50), np.float32))
    words = kmbench.would_run("batches", "sizes", "--profile", "full", "--embeddings", "own.npy")
    assert {"batch=1024", "size_min=20"} <= words


def test_the_experiment_runs_offline(kmbench):
    kmbench("run", "embeddings", "--profile", "quick", "--impl", "tuned-cpu", "--repetitions", 1)
    results = kmbench.results("embeddings")
    assert [row["verdict"] for row in results["rows"] if row["status"] == "ok"] == ["exact"]
    # Each of the 12 targets is about a case, and one about two.
    assert len(results["targets"]) == 13
