"""Sparse rows get the answer of the same rows when dense."""

import pickle

import kmbench
import numpy as np
import pytest
import scipy.sparse
from support import PEAK_KIB, run_python


def documents(kind, n=400, d=300):
    random = np.random.default_rng(5)
    x = random.random((n, d)) * (random.random((n, d)) < 6 / (1 + np.arange(d)) / 3)
    x[np.arange(n), random.integers(d, size=n)] = 1
    if kind == "unit rows":  # rows that share no word tie but for rounding
        x[:, :40] = 0
        x[np.arange(n), random.integers(40, d, size=n)] = 0.3
        x /= np.linalg.norm(x, axis=1, keepdims=True)
    elif kind == "counts":
        x = np.ceil(2 * x[random.integers(30, size=n)]).astype(np.int64)
    elif kind == "an offset column":
        x[:, 7] = 1.7e9 + 100 * random.random(n)
    elif kind == "a fill value":
        x[::50, 3] = 9.97e36
    return x.astype(np.float32) if kind == "float32" else x * 1e-170 if kind == "tiny" else x


@pytest.mark.parametrize("kind", ["float32", "unit rows", "counts", "an offset column", "a fill value", "tiny"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_bits_are_those_of_dense_rows(kind, metric, weighted):
    x = documents(kind)
    weights = np.random.default_rng(1).integers(0, 4, len(x)) / 3 if weighted else None
    for k, rules in ((3, {"tol": 1e-3}), (21, {"empty": "relocate"}), (70, {"max_iter": 2})):
        start = x[np.arange(k) * 3 // 4]  # some repeat, and so are empty
        options = {
            "init": start,
            "weights": weights,
            "metric": metric,
            "return_distances": True,
            "device": "cpu",
        } | rules
        found, dense = kmbench.kmeans(scipy.sparse.csr_array(x), k, **options), kmbench.kmeans(x, k, **options)
        assert np.array_equal(found.labels, dense.labels) and np.array_equal(found.centroids, dense.centroids)
        assert (found.iterations, found.strategy) == (dense.iterations, "sparse")
        assert found.inertia == pytest.approx(dense.inertia, rel=1e-12, abs=0)
        np.testing.assert_allclose(found.distances, dense.distances, rtol=1e-12)


@pytest.mark.parametrize("form", ["csr_matrix", "csc_array", "coo_array", "lil_matrix", "dok_array", "untidy"])
def test_every_form_of_one_matrix_gives_one_answer(form):
    x = documents("float32", 60, 50)
    if form == "untidy":  # wide indices, in falling order, each twice
        rows, columns = (index[::-1].repeat(2) for index in np.nonzero(x[::-1]))
        starts = np.searchsorted(59 - rows, np.arange(61))
        given = scipy.sparse.csr_array((x[59 - rows, columns] / 2, columns, starts), shape=x.shape)
        assert given.indices.dtype == np.int64 and not given.has_canonical_format
    else:
        given = getattr(scipy.sparse, form)(x)
    before = pickle.dumps(given.tocsr().indices)
    found, expected = kmbench.kmeans(given, 5), kmbench.kmeans(scipy.sparse.csr_array(x), 5, n_threads=1)
    assert np.array_equal(found.centroids, expected.centroids) and found.inertia == expected.inertia
    assert pickle.dumps(given.tocsr().indices) == before


@pytest.mark.parametrize("kind", ["float32", "an offset column"])
@pytest.mark.parametrize("estimator", [kmbench.KMeans, kmbench.MiniBatchKMeans])
def test_a_model_applies_to_sparse_rows_as_to_dense(estimator, kind):
    x = documents(kind)
    rows = scipy.sparse.csr_array(x)
    model = estimator(9, random_state=0).fit(rows)
    assert np.array_equal(model.predict(rows), model.labels_) and np.array_equal(model.predict(x), model.labels_)
    assert model.score(rows) == pytest.approx(model.score(x), rel=1e-12)
    assert model.transform(rows).dtype == x.dtype
    np.testing.assert_allclose(model.transform(rows), model.transform(x), rtol=1e-4)


def test_the_default_start_and_a_stream_find_separate_topics():
    random = np.random.default_rng(0)
    topics = random.integers(6, size=3000)
    x = scipy.sparse.csr_array((np.arange(600) // 100 == topics[:, None]) * (random.random((3000, 600)) < 0.8))
    stream = kmbench.MiniBatchKMeans(6, random_state=0, n_init=3)
    for first in range(0, 3000, 500):
        stream.partial_fit(x[first : first + 500])
    for labels in (kmbench.kmeans(x, 6, restarts=3).labels, stream.predict(x)):
        assert len(set(labels)) == len(set(zip(labels, topics, strict=True))) == 6


@pytest.mark.parametrize("init", ["auto", "random", "first"])
def test_few_distinct_rows_get_a_notice(init):
    found = kmbench.kmeans(
        scipy.sparse.csr_array(np.eye(3, 9)[[0, 1, 0, 0, 1]] * [[1], [1], [1], [0], [1]]), 4, init=init
    )
    assert found.inertia == 0 and "only 3 distinct rows" in found.notices[0]


def test_memory_follows_the_stored_values():
    run_python(f"""
        import kmbench, numpy as np, scipy.sparse
        before = {PEAK_KIB}
        n, d = 200_000, 500_000
        columns = np.random.default_rng(0).integers(d, size=3 * n)
        x = scipy.sparse.csr_array((np.ones(3 * n), columns, np.arange(0, 3 * n + 1, 3)), shape=(n, d))
        model = kmbench.KMeans(4, metric="cosine", max_iter=3).fit(x)
        assert model.transform(x).shape == (n, 4)
        assert {PEAK_KIB} - before < 1.3e6
    """)


def test_an_empty_row_has_a_cosine_only_at_weight_zero():
    x = scipy.sparse.csr_array([[1.0, 0], [0, 0], [0, 2]])
    assert kmbench.kmeans(x, 2, init="first", metric="cosine", weights=[1, 0, 1]).labels.tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="row 1 of the points is empty") as refusal:
        kmbench.kmeans(x, 2, metric="cosine")
    remedy = str(refusal.value).partition(". ")[2].removesuffix(" drops such rows")
    assert eval(remedy, {"X": x, "np": np}).shape == (2, 2)


def broken(**changes):
    x = scipy.sparse.csr_array(np.eye(4))
    for name, values in changes.items():
        getattr(x, name)[:] = values
    return x


@pytest.mark.parametrize(
    ("x", "options", "error", "words"),
    [
        (broken(data=[1, 1, np.nan, 1]), {}, ValueError, "row 2, column 2 of the points holds NaN"),
        (broken(indices=[0, 1, 4, 3]), {}, ValueError, "the column index 4, and there are 4 columns"),
        (broken(indptr=[0, 3, 2, 3, 4]), {}, ValueError, "runs from 3 to 2"),
        (broken(indptr=[0, 1, 2, 3, 9]), {}, ValueError, "4 stored values"),
        (broken().astype(complex), {}, TypeError, "real numbers"),
        (broken(), {"device": "cuda"}, ValueError, "clustered on the CPU"),
        (broken(), {"passes": 3}, ValueError, "are for dense rows"),
        (broken(), {"size_max": 3}, ValueError, "are for dense rows"),
        (scipy.sparse.csr_array((9, 2**31 - 9)), {}, (ValueError, MemoryError), "GB|GiB"),
    ],
)
def test_bad_input_is_named(x, options, error, words):
    with pytest.raises(error, match=words):
        kmbench.kmeans(x, 2, **options)


def test_row_starts_that_do_not_match_the_shape_are_refused():
    x = scipy.sparse.csr_array(documents("float64"))
    model = kmbench.KMeans(3).fit(x)
    x.indptr = x.indptr[:-5]
    with pytest.raises(ValueError, match="has 400 rows, so its indptr"):
        model.predict(x)
