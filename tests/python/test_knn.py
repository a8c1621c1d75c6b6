"""kmbench.knn beside the contract."""

import numpy as np
import pytest
from kmbench import knn
from support import DEVICES, blobs, run_python


def contract(x, queries, k, metric, mask):
    asked = (x if queries is None else queries).astype(np.float64)
    keys = np.zeros((len(asked), len(x)))
    for c, column in enumerate(x.astype(np.float64).T):
        keys += -(asked[:, c, None] * column) if metric == "inner_product" else (asked[:, c, None] - column) ** 2
    if queries is None:
        np.fill_diagonal(keys, np.inf)
    if mask is not None:
        keys[:, ~mask] = np.inf
    order = np.argsort(keys, axis=1, kind="stable")[:, :k]
    keys = np.take_along_axis(keys, order, 1)
    return {"euclidean": np.sqrt, "sqeuclidean": np.positive, "inner_product": np.negative}[metric](keys), order


def table(kind, d):
    random = np.random.default_rng(d)
    x = blobs(1200, d)
    if kind == "unit rows":
        x /= np.linalg.norm(x, axis=1, keepdims=True)
    elif kind == "every length":
        x *= 10.0 ** random.uniform(-6, 6, (len(x), 1))
    elif kind == "copies and zeros":
        x = x[random.integers(300, size=len(x))] * (random.random((len(x), 1)) < 0.7)
    elif kind == "fill values":
        x[random.random(len(x)) < 0.01, 0] = 9.97e36
    return (x * 1e-160 if kind == "tiny" else x).astype(np.float64 if kind in ("tiny", "doubles") else np.float32)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "inner_product"])
@pytest.mark.parametrize("kind", ["doubles", "unit rows", "every length", "copies and zeros", "fill values", "tiny"])
@pytest.mark.parametrize("d", [3, 70])
def test_it_follows_the_contract(d, kind, metric, device):
    rows = table(kind, d)[: 300 if kind == "tiny" else None]
    x = rows[150:]
    for mask in (None, np.random.default_rng(1).random(len(x)) < 0.4):
        for queries in (None, rows[:1], rows[:31], rows[:150]):
            found = knn(x, queries, 7, metric=metric, mask=mask, device=device)
            distances, indices = contract(x, queries, 7, metric, mask)
            assert np.array_equal(found[1], indices) and np.array_equal(found[0], distances)


@pytest.mark.parametrize("device", DEVICES)
def test_a_mask_can_leave_out_a_row_that_has_no_cosine(device):
    x, mask = np.array([[1.0, 0], [0, 0], [0, 2], [0, 0]]), np.array([True, False, True, False])
    assert knn(x, [[0, 1.0]], 2, metric="cosine", mask=mask, device=device)[1].tolist() == [[2, 0]]
    mask[3] = True
    with pytest.raises(ValueError, match="row 3 of the points"):
        knn(x, [[0, 1.0]], 2, metric="cosine", mask=mask, device=device)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"mask": np.arange(9) < 2}, ValueError, "the mask allows 2 rows, too few for k = 3"),
        ({"mask": np.arange(9) < 3, "queries": None}, ValueError, "allows 3 rows.*its own neighbour"),
        ({"mask": np.zeros(9, bool)}, ValueError, "the mask allows no row"),
        ({"mask": np.ones(8, bool)}, ValueError, r"must have \(9,\)"),
        ({"mask": np.arange(9)}, TypeError, "must hold a boolean"),
        ({"k": 10}, ValueError, "x has 9 rows"),
        ({"queries": np.ones((1, 3))}, ValueError, "the queries have 3 columns"),
        ({"queries": [[0, np.nan]], "metric": "inner_product"}, ValueError, "column 1 of the queries"),
        ({"metric": "dot"}, ValueError, "metric is 'dot'"),
    ],
)
def test_bad_input_is_named(changes, error, words):
    with pytest.raises(error, match=words):
        knn(**{"x": blobs(9, 2), "queries": np.ones((1, 2)), "k": 3} | changes)


def test_it_needs_no_scikit_learn():
    run_python("""
        import sys
        sys.modules["sklearn"] = sys.modules["scipy"] = None
        import kmbench
        assert kmbench.knn([[0], [5]], [[4]], 1)[1].tolist() == [[1]]
    """)
