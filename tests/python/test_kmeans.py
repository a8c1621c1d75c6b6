"""kmbench.kmeans: the contract's bits, its options, batches and bad input."""

import json
import math
import os
import subprocess
from fractions import Fraction

import kmbench
import numpy as np
import pytest
from support import DEVICES, NO_GPU, assert_same, blobs, needs_gpu, run_python


def contract(x, centres, weights):
    """Lloyd's rounds as the contract words them."""
    for iterations in range(1, 301):
        squares = np.zeros((len(x), len(centres)))
        for column in range(x.shape[1]):
            squares += (x[:, column, None] - centres[:, column]) ** 2
        labels, moved = squares.argmin(1), centres.copy()
        for j in np.unique(labels[weights > 0]):
            mine = labels == j
            for column in range(x.shape[1]):
                total = sum(Fraction(w) * Fraction(v) for w, v in zip(weights[mine], x[mine, column], strict=True))
                moved[j, column] = float(total) / math.fsum(weights[mine])
        if np.array_equal(moved, centres):
            return centres, labels, iterations, weights @ squares.min(1)
        centres = moved
    raise AssertionError("it did not converge")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("d", [1, 3, 9])
def test_it_returns_the_contracts_bits(d, weighted, device):
    x = blobs(300, d) + 1e6
    weights = np.random.default_rng(1).random(300) if weighted else None
    centres, labels, iterations, inertia = contract(x, x[:6], np.ones(300) if weights is None else weights)
    found = kmbench.kmeans(x, 6, init=x[:6], weights=weights, device=device)
    assert found.centroids.tobytes() == centres.tobytes()
    assert found.labels.dtype == np.int32 and found.labels.tolist() == labels.tolist()
    assert found.counts.tolist() == np.bincount(labels, minlength=6).tolist()
    assert (found.iterations, found.converged, found.inertia) == (iterations, True, pytest.approx(inertia, rel=1e-12))
    assert found.device.startswith(device)


@pytest.mark.skipif("KMBENCH" not in os.environ, reason="KMBENCH does not name the program")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"seed": 7, "restarts": 3},
        {"init": "median-cut", "max_iter": 2},
        {"init": "random", "metric": "cosine"},
        {"empty": "relocate", "tol": 0.01},
    ],
)
def test_it_agrees_with_the_programs_reference(tmp_path, options):
    x = blobs(2000, 6).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = [os.environ["KMBENCH"], "fit", tmp_path / "x.npy", "-k", "9", "--impl", "reference", "--json", *flags]
    expected = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    found = kmbench.kmeans(x, 9, **options)
    assert found.centroids.tolist() == expected["centroids"]
    assert (found.inertia, found.iterations) == (expected["inertia"], expected["iterations"])


def test_no_answer_depends_on_the_threads():
    x = blobs(70_000, 40, 30).astype(np.float32)
    assert_same(kmbench.kmeans(x, 300, max_iter=4, n_threads=5), kmbench.kmeans(x, 300, max_iter=4, n_threads=1))


def test_labels_past_65536_are_whole():
    x = np.arange(70_000.0)[:, None]
    assert kmbench.kmeans(x, 70_000, init=x, max_iter=0).labels.tolist() == list(range(70_000))


def test_no_rounds_labels_any_number_of_points():
    found = kmbench.kmeans([[9.0]], 3, init=[[0], [10], [20]], max_iter=0)
    assert (found.labels.tolist(), found.inertia, found.notices) == ([1], 1, [])


@pytest.mark.filterwarnings("error")
def test_options_as_people_write_them():
    found = kmbench.kmeans(blobs(), np.int64(4), max_iter=10**10, tol=np.float32(0.25))
    assert_same(found, kmbench.kmeans(blobs(), 4, tol=0.25))


def test_integer_centroids_are_truncated():
    assert kmbench.kmeans(np.uint8([[1], [2]]), 1, integer_centroids=True).centroids.tolist() == [[1]]


def test_notices_tell_of_empty_clusters_and_the_limit():
    assert "only 1 distinct row" in kmbench.kmeans(np.ones((5, 2)), 2).notices[0]
    stopped = kmbench.kmeans(blobs(), 20, max_iter=1)
    assert not stopped.converged and "limit of 1" in stopped.notices[0]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize("own", [None, False, True])
def test_each_problem_of_a_batch_gets_its_own_answer(own, size, device):
    x = blobs(400, 3 * size).reshape(400, size, 3).transpose(1, 0, 2)
    weights = np.random.default_rng(2).random((size, 400))

    def options(p):
        return {} if own is None else {"init": x[p if own else 0, :4], "weights": weights[p if own else 0]}

    batch = kmbench.kmeans(x, 4, device=device, **({"init": x[:, :4], "weights": weights} if own else options(0)))
    assert (batch.centroids.shape, batch.labels.shape, batch.counts.shape) == ((size, 4, 3), (size, 400), (size, 4))
    for p in range(size):
        alone = kmbench.kmeans(x[p], 4, device="cpu", **options(p))
        for name in ("centroids", "labels", "inertia", "iterations", "converged", "counts", "notices"):
            assert np.array_equal(getattr(batch, name)[p], getattr(alone, name)), name


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("rows", [(400,), (400, 400), (400, 9, 1300, 77)])
def test_a_list_of_tables_is_a_batch(rows, device):
    x = [blobs(n, 3).astype([np.float32, np.float64][p % 2]) + p for p, n in enumerate(rows)]
    weights = [np.random.default_rng(p).random(n) for p, n in enumerate(rows)]
    batch = kmbench.kmeans(x, 4, weights=weights, device=device)
    assert batch.centroids.shape == (len(rows), 4, 3)
    assert isinstance(batch.labels, list) == (len(set(rows)) > 1)
    for p in range(len(rows)):
        alone = kmbench.kmeans(x[p], 4, weights=weights[p], device="cpu")
        for name in ("centroids", "labels", "inertia", "iterations", "counts"):
            assert np.array_equal(getattr(batch, name)[p], getattr(alone, name)), name


@pytest.mark.parametrize(
    ("other", "options", "words"),
    [
        (np.ones((5, 2)), {}, r"x\[1\] has 2 columns, and x\[0\] has 3"),
        (np.ones((2, 3)), {}, r"n = 2 points of x\[1\]"),
        (np.ones(3), {}, r"x\[1\] has the shape \(3,\)"),
        (np.ones((5, 3)), {"weights": np.ones(14)}, "a list of 2 arrays"),
        (np.ones((5, 3)), {"weights": [np.ones(5), np.ones(9)]}, r"weights\[0\] has the shape \(5,\)"),
        (np.full((5, 3), np.nan), {}, "problem 1: row 0, column 0"),
    ],
)
def test_a_list_names_its_bad_problem(other, options, words):
    with pytest.raises(ValueError, match=words):
        kmbench.kmeans([np.ones((9, 3)), other], 3, **options)


def test_verbose_shows_each_start_and_round_once(capsys):
    found = kmbench.kmeans(blobs(), 9, restarts=2, max_iter=2, verbose=True, device="cpu")
    lines = [line.split(" s  ")[1] for line in capsys.readouterr().out.splitlines()]
    assert lines[:-1] == [f"start {r}{i}" for r in (1, 2) for i in ("", ", iteration 1", ", iteration 2")]
    assert lines[-1] == f"inertia {found.inertia:.10g} after 2 iterations, on cpu"
    kmbench.kmeans(np.stack([blobs()] * 3), 4, verbose=True, n_threads=1)
    assert "2 of the batch solved" in capsys.readouterr().out


def with_value(value, *index, shape=(20, 3)):
    x = np.ones(shape)
    x[index] = value
    return x


@pytest.mark.parametrize(
    ("x", "error", "cause"),
    [
        (with_value(np.nan, 7, 2), ValueError, "row 7, column 2 of the points holds NaN"),
        (with_value(-np.inf, 0, 0), ValueError, "row 0, column 0 of the points holds -inf"),
        (with_value(1e101, 1, 1), ValueError, "at most 1e100"),
        (with_value(np.nan, 3, 4, 1, shape=(6, 20, 3)), ValueError, "problem 3: row 4, column 1"),
        (np.arange(9), ValueError, r"shape \(9,\).*x\[:, None\]"),
        (np.ones((2, 2, 2, 2)), ValueError, r"\(n, d\) or \(batch, n, d\)"),
        (np.ones((0, 3)), ValueError, "nothing to cluster"),
        (np.ones((3, 0)), ValueError, "nothing to cluster"),
        (np.ones((0, 3, 3)), ValueError, "nothing to cluster"),
        (np.ones((1, 3)), ValueError, "k = 2 .* n = 1"),
        (np.ones((9, 2), complex), TypeError, "complex128"),
        (np.ones((9, 2), "datetime64[s]"), TypeError, "datetime64"),
        (np.ones((9, 2), "u1,u1"), TypeError, "must hold real numbers"),
        ([["1", "2"], ["3", "4"]], TypeError, "must hold real numbers"),
        (np.array([[1, 2], [3, "four"]], object), ValueError, r"x\[1, 1\] is 'four'"),
        ([[1, 2], [3, None]], ValueError, r"x\[1, 1\] is None"),
        (np.array([[1, "02"], [3, 4]], object), ValueError, r"x\[0, 1\] is '02'"),
        ([[np.datetime64("NaT"), 1.0]] * 2, ValueError, r"x\[0, 0\] is .*NaT"),
        (np.array([[1, np.complex64(1j)]] * 2, object), ValueError, "not a real number"),
        (list(np.ma.masked_equal(with_value(9, 1, 1), 9)), ValueError, "masked"),
        ([[1, 2], [3, 10**400]], ValueError, "too large"),
        (np.ma.masked_equal(with_value(9, 1, 1), 9), ValueError, "masked"),
        (None, TypeError, "NoneType"),
        ("table.csv", TypeError, "must hold real numbers"),
    ],
)
def test_bad_points_are_named(x, error, cause):
    with pytest.raises(error, match=cause):
        kmbench.kmeans(x, 2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(({"k": k}, "k is") for k in (0, -1, 2.0, True, "2", None, 2**40)),
        *(({"tol": tol}, "tol is") for tol in (-1, math.nan, math.inf, "0")),
        *(({"n_threads": count}, "n_threads is") for count in (0, -1, 10**6)),
        ({"max_iter": -1}, "max_iter is -1"),
        ({"seed": -1}, "seed is -1"),
        ({"restarts": 0}, "restarts is 0"),
        ({"init": "best"}, "choose one of 'auto', 'search', 'k-means"),
        ({"init": np.ones((3, 2))}, r"init has the shape \(3, 2\), and must have \(2, 3\)"),
        ({"init": with_value(np.nan, 1, 2, shape=(2, 3))}, "row 1, column 2 of the start holds NaN"),
        ({"weights": []}, r"weights has the shape \(0,\)"),
        ({"weights": with_value(-1, 4, shape=20)}, "the weight of row 4 is -1"),
        ({"weights": np.zeros(20)}, "every weight is zero"),
        ({"metric": "manhattan"}, "metric is 'manhattan'"),
        ({"metric": "cosine"}, "row 5 of the points is all zeros"),
        ({"empty": None}, "empty is None"),
        ({"device": "tpu"}, "device is 'tpu'"),
        ({"device": "cuda:999"}, "CUDA cannot run here"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        kmbench.kmeans(with_value(0, 5), **{"k": 2} | options)


@pytest.mark.skipif(not NO_GPU, reason="there is a GPU")
def test_without_a_gpu_auto_takes_the_cpu_and_cuda_says_why_not():
    assert kmbench.kmeans(blobs(200_000, 32), 512, max_iter=1, restarts=2).device == "cpu"
    with pytest.raises(ValueError) as caught:
        kmbench.kmeans(blobs(), 2, device="cuda")
    assert NO_GPU in str(caught.value)


@needs_gpu
def test_auto_takes_the_gpu_for_a_middling_job_only_once_it_has_started():
    assert run_python("""
        import kmbench, numpy as np
        x = np.random.default_rng(0).random((100_000, 16), np.float32)
        for device in ("auto", "cuda", "auto"):
            print(kmbench.kmeans(x, 64, device=device, n_threads=2).device)
        print(kmbench.kmeans(x[:150, :4], 3).device)
    """).split() == ["cpu", "cuda:0", "cuda:0", "cpu"]


def test_it_imports_nothing_but_numpy():
    run_python("""
        import sys, kmbench
        assert kmbench.worker.serve
        kmbench.kmeans([[0], [1]], 2)
        assert not {"sklearn", "scipy", "pandas", "torch", "jax", "cupy"} & set(sys.modules)
    """)


@pytest.mark.parametrize("device", DEVICES)
def test_a_weighted_mean_does_not_underflow(device):
    # The product is rounded, and then the quotient.
    mean = kmbench.kmeans([[1.2e-300]], 1, weights=[1e-120], device=device).centroids.item()
    assert abs(mean - 1.2e-300) <= math.ulp(1.2e-300)
    x, weights = [[1e-300, 1], [3e-300, 1], [1e100, -1]], [2.0**-1074, 2.0**-1074, 2.0**300]
    found = kmbench.kmeans(x, 2, init=[[0, 0], [1e100, 0]], weights=weights, tol=1e-9, empty="relocate", device=device)
    assert found.centroids.tolist() == [[(1e-300 + 3e-300) / 2, 1], [1e100, -1]]
