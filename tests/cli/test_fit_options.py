"""Weights, the cosine metric, relocation and the tolerance: in `fit`, and in experiment files."""

import resource
import shlex
import sys

import numpy as np
import pytest
from conftest import ROOT, SANITIZED, external
from tables import fit, write


@pytest.mark.parametrize(
    "options",
    [
        "t --weights w",
        "t --weights 3",
        "t --weights w --columns x,y",
        "t --weights w --columns x,w,y",
        "t --weights 3 --columns x,w,y",
        "t --weights w --columns 2-4",
        "t --weights listed --columns x,y",
        "t --weights listed.npy --columns x,y",
        "t.npy --weights 2",
    ],
)
def test_weights_come_from_a_column_or_a_file(kmbench, options):
    write(kmbench, t="name,x,w,y a,0,1,8 b,4,3,0 c,99,0,99", listed="weight 1 3 0")
    np.save(kmbench.path / "listed.npy", [1, 3, 0])
    np.save(kmbench.path / "t.npy", [[0, 1, 8], [4, 3, 0], [99, 0, 99]])
    result = fit(kmbench, *options.split(), "-k", 1)
    assert (result["centroids"], result["inertia"], result["counts"]) == ([[3, 2]], 60, [3])
    assert result["columns"] == ([] if "t.npy" in options else ["x", "y"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--weights mass", ['"mass" is not a file', "no column", '"x"']),
        ("--weights 1", ["t:2", "not a finite number"]),
        ("--weights 2-3", ["not one column"]),
        ("--weights w --columns x", ["both a column and a file"]),
        ("--weights y", ["weight of row 2 is -1"]),
        ("--weights short", ["2 rows", "3 points"]),
        ("--weights zeros", ["every weight is zero"]),
        ("--weights w", ["both a column and a file", "./w"]),
        ("--weights x --columns x", ["nothing to cluster"]),
        ("--weights zeros --labels zeros", ["zeros is the input, and an output would replace it"]),
        ("--weights ./w --impl serial", ["does not support the option weights"]),
        ("--metric cosine --columns x", ["row 1", "all zeros"]),
        ("--metric manhattan", ["euclidean", "cosine"]),
        ("--empty drop", ["keep", "relocate"]),
        ("--tol -1", ["--tol", "0 or more"]),
        ("--tol nan", ["--tol", "0 or more"]),
    ],
)
def test_a_bad_option_is_named(kmbench, options, words):
    write(kmbench, t="name,x,w,y a,0,1,8 b,4,3,-1 c,9,0,9", short="1 2", zeros="0 0 0", w="1 1 1")
    said = kmbench("fit", "t", "-k", 1, *options.split(), status=2).stderr
    assert all(word in said for word in words), said


def test_an_empty_word_names_no_weights(kmbench):
    write(kmbench, t="x,w 0,1")
    assert "--weights" in kmbench("fit", "t", "-k", 1, "--weights", "", status=2).stderr


def test_empty_clusters_can_be_relocated(kmbench):
    write(kmbench, p="0 1 2 3", start="0 2 50 60")
    assert fit(kmbench, "p", "--init", "start")["inertia"] == 1
    relocated = fit(kmbench, "p", "--init", "start", "--empty", "relocate")
    assert (relocated["inertia"], relocated["counts"], relocated["said"]) == (0, [1] * 4, "")


def test_prediction_does_not_warn_of_empty_clusters(kmbench):
    write(kmbench, p="0 1", centres="0 2 50")
    predicted = fit(kmbench, "p", "--init", "centres", "--max-iter", 0)
    assert (predicted["counts"], predicted["said"]) == ([2, 0, 0], "")


def plain_lloyd(points, centres, weights, tol, cosine):
    def scaled(rows):
        return rows / np.linalg.norm(rows, axis=1, keepdims=True) if cosine else rows

    points, centres = scaled(points), scaled(centres)
    variance = np.average((points - np.average(points, 0, weights)) ** 2, 0, weights).mean()
    for rounds in range(1, 301):
        labels = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
        means = [np.average(points[labels == j], 0, weights[labels == j]) for j in range(len(centres))]
        centres, before = scaled(np.array(means)), centres
        if ((centres - before) ** 2).sum() <= tol * variance:
            return centres, rounds
    raise AssertionError("it never settled")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("impl", ["tuned-cpu", "reference"])
def test_the_options_agree_with_numpy(kmbench, metric, impl):
    rng = np.random.default_rng(1)
    points, weights = rng.normal(size=(3000, 5)), rng.exponential(size=3000)
    np.save(kmbench.path / "p.npy", points)
    np.save(kmbench.path / "w.npy", weights)
    options = ["p.npy", "-k", 8, "--init", "first", "--weights", "w.npy", "--metric", metric, "--impl", impl]
    result = fit(kmbench, *options, "--tol", 0.01)
    centres, rounds = plain_lloyd(points, points[:8], weights, 0.01, metric == "cosine")
    assert (result["iterations"], result["converged"], result["said"]) == (rounds, True, "")
    assert np.array(result["centroids"]) == pytest.approx(centres, abs=1e-12)
    assert fit(kmbench, *options)["iterations"] > rounds


@pytest.mark.skipif(SANITIZED, reason="the sanitizer needs unlimited address space")
@pytest.mark.parametrize(("d", "metric"), [(3, "euclidean"), (64, "cosine")])
def test_a_mapped_file_may_be_larger_than_the_memory(kmbench, d, metric):
    np.save(kmbench.path / "p.npy", np.random.default_rng(1).random((40_000_000 // d, d), np.float32))
    options = ["p.npy", "-k", 5, "--max-iter", 2, "--metric", metric, "--impl", "tuned-cpu", "--threads", 2]
    half = (kmbench.path / "p.npy").stat().st_size // 2
    cramped = fit(kmbench, *options, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (half, half)))
    roomy = fit(kmbench, *options)
    assert cramped == roomy | {"strategy": roomy["strategy"] + " in chunks"}


def test_an_experiment_offers_options_only_to_those_that_support_them(kmbench):
    cases = [{"weights": "whole"}, {"metric": "cosine"}, {"empty": "relocate"}, {"tol": 0.01}, {"fit": "seeded"}]
    kmbench(*kmbench.experiment(cases=[case | {"n": 3000} for case in cases]), *external("none"))
    for case, ours, plain, others in zip(
        cases, *map(kmbench.rows, ["tuned-cpu", "serial-onepass", "mine"]), strict=True
    ):
        assert (ours["verdict"], ours["case"] | case) == ("exact", ours["case"])
        assert plain["reason"] == others["reason"] == f"it does not support the option {next(iter(case))}"


def test_experiment_files_keep_their_start(kmbench):
    starts = ["kmeans++", "sampled-kmeans++", "full-kmeans++"]
    kmbench(*kmbench.experiment(cases=[{"n": 30_000, "dataset": "uniform", "start": starts, "max_iter": 0}]))
    old, new = kmbench.rows("tuned-cpu")
    assert (old["case"]["start"], new["case"]["start"]) == ("kmeans++", "full-kmeans++")
    # As release 0.1 recorded it.
    assert old["inertia"] == pytest.approx(76678409.62680176, rel=1e-12)
    assert new["inertia"] != old["inertia"]


def test_weights_and_cosine_can_be_judged_on_a_sample(kmbench):
    case = {"n": 3000, "d": 5, "weights": "real", "metric": "cosine", "fit": ["rounds", "seeded"]}
    kmbench(*kmbench.experiment(cases=[case], reference_limit=0))
    assert [(row["verdict"], row["judged_on_sample"]) for row in kmbench.rows("tuned-cpu")] == [("exact", 3000)] * 2


@pytest.mark.parametrize(
    ("case", "word"),
    [({"batch": 2}, "whole fits"), ({"fit": "seeded", "batch": 7}, "must divide"), ({"tol": -1}, "negative")],
)
def test_a_bad_case_is_refused(kmbench, case, word):
    assert word in kmbench(*kmbench.experiment(cases=[case | {"n": 3000}]), status=2).stderr


BATCH_WORKER = """
import sys
import numpy as np
from kmbench_worker import Clusters, KMeans, serve

class Batch(KMeans):
    supports = ("fit", "batch", "weights")
    promise = "approximate"

    def solve(self):
        job = self.job
        problems = zip(np.split(job.points.astype(float), job.batch), np.split(job.weights, job.batch))
        self.centres = [np.average(points, 0, weights) for points, weights in problems]
        self.centres[-1] += float(sys.argv[1])

    def fetch(self):
        return Clusters(np.array(self.centres), np.zeros(self.job.n, np.uint8), 1)

serve(Batch)
"""


@pytest.mark.parametrize(
    ("error", "verdict", "status"), [(0, "approximate", 0), (40, "approximate", 0), ("nan", "wrong", 3)]
)
def test_a_batch_gets_the_verdict_of_its_worst_problem(kmbench, error, verdict, status):
    (kmbench.path / "w.py").write_text(BATCH_WORKER)
    kmbench.env["PYTHONPATH"] = str(ROOT / "scripts/peers")
    case = {"n": 3000, "k": 1, "max_iter": 1, "fit": "seeded", "batch": 6, "weights": "real"}
    worker = f"mine={shlex.quote(sys.executable)} -B w.py {error}"
    kmbench(*kmbench.experiment(cases=[case]), "--external", worker, status=status)
    [ours], [theirs] = kmbench.rows("tuned-cpu"), kmbench.rows("mine")
    assert (ours["verdict"], theirs["verdict"]) == ("exact", verdict)
    if verdict == "wrong":
        assert theirs["reason"].startswith("in problem 6")
    else:
        assert (theirs["inertia_ratio"] > 1.01) == (error > 0)
