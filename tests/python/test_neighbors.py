"""kmbench.NearestNeighbors beside scikit-learn's, and beside the contract."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.cluster
import sklearn.neighbors
from kmbench import NearestNeighbors
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks
from support import DEVICES, blobs, needs_gpu, run_python


@estimator_checks.parametrize_with_checks([NearestNeighbors(), NearestNeighbors(1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("d", "k"), [(3, 1), (3, 16), (7, 40), (100, 10), (100, 1024)])
def test_it_agrees_with_scikit_learn(d, k, metric, device):
    x, queries = blobs(1500, d), blobs(70, d, seed=1)
    ours = NearestNeighbors(k, metric=metric, device=device).fit(x)
    theirs = sklearn.neighbors.NearestNeighbors(n_neighbors=k, metric=metric).fit(x)
    for asked in (None, queries, queries[:1]):
        (distances, indices), expected = ours.kneighbors(asked), theirs.kneighbors(asked)
        assert indices.dtype == expected[1].dtype and np.array_equal(indices, expected[1])
        np.testing.assert_allclose(distances, expected[0], rtol=1e-9, atol=1e-12)
    for mode in ("connectivity", "distance"):
        graph = ours.kneighbors_graph(queries, 3, mode)
        np.testing.assert_allclose(graph.toarray(), theirs.kneighbors_graph(queries, 3, mode).toarray(), atol=1e-9)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("d", [2, 30])
@pytest.mark.parametrize(
    "types", [("uint8", "uint8"), ("float32", "float64"), ("float64", "float16"), ("bool", "int64")]
)
def test_it_has_the_contracts_bits_and_ties(d, types, device):
    random = np.random.default_rng(0)
    x, queries = random.integers(3, size=(900, d)).astype(types[0]), random.integers(3, size=(40, d)).astype(types[1])
    queries = queries + 1e-9 if types[1] == "float64" else queries
    squares = sum((queries[:, c, None].astype(float) - x[:, c].astype(float)) ** 2 for c in range(d))
    expected = np.argsort(squares, axis=1, kind="stable")[:, :50]
    distances, indices = NearestNeighbors(50, device=device).fit(x).kneighbors(queries)
    assert np.array_equal(indices, expected)
    assert np.array_equal(distances, np.sqrt(np.take_along_axis(squares, expected, 1)))


def test_bad_input_is_named_and_leaves_the_index_as_it_was():
    x = blobs()
    with pytest.raises(NotFittedError):
        NearestNeighbors().kneighbors(x)
    model = NearestNeighbors(metric="cosine").fit(x)
    before = model.kneighbors(return_distance=False)
    holed, flat = x.copy(), x.copy()
    holed[17, 2], flat[5] = np.nan, 0
    for call, words in [
        (lambda: model.kneighbors(x, 601), "n_neighbors=601 is too many"),
        (lambda: model.kneighbors(None, 600), "not its own neighbour"),
        (lambda: model.kneighbors(x, 0), "n_neighbors is 0"),
        (lambda: model.kneighbors(x[:, :4]), "4 features"),
        (lambda: model.kneighbors(holed), "row 17, column 2 of the queries holds NaN"),
        (lambda: model.kneighbors(flat), "row 5 of the queries is all zeros"),
        (lambda: model.fit(flat), "row 5 of the points is all zeros"),
        (lambda: model.kneighbors_graph(mode="weights"), "mode is 'weights'"),
        (lambda: NearestNeighbors(metric="manhattan").fit(x), "metric is 'manhattan'"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
    assert np.array_equal(model.kneighbors(return_distance=False), before)


def test_an_answer_beyond_the_memory_is_refused():
    with pytest.raises(MemoryError, match="fewer queries"):
        NearestNeighbors(2_000_000, device="cpu").fit(np.arange(2_000_001.0)[:, None]).kneighbors()


def test_a_handler_that_searches_the_same_index_gets_an_error():
    assert "interrupted" in run_python("""
        import signal, kmbench, numpy as np
        x = np.random.default_rng(0).random((500_000, 70), np.float32)
        model = kmbench.NearestNeighbors(1, device="cpu", n_threads=1).fit(x)
        signal.signal(signal.SIGALRM, lambda *_: model.kneighbors(x[:1]))
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            model.kneighbors()
        except RuntimeError as error:
            print(error)
    """)


def test_a_frame_keeps_its_names():
    frame = pd.DataFrame(blobs(), columns=list("abcde"))
    model = NearestNeighbors(1).fit(frame)
    assert model.kneighbors(frame[:3], return_distance=False).ravel().tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="feature names"):
        model.kneighbors(frame[list("edcba")])


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_one_index_serves_many_workers_and_a_pickle(backend):
    x = blobs(4000, 80)
    model = NearestNeighbors().fit(x)
    expected = pickle.loads(pickle.dumps(model)).kneighbors(x)[1]
    parts = joblib.Parallel(3, backend=backend)(joblib.delayed(model.kneighbors)(part) for part in np.split(x, 8))
    assert np.array_equal(np.concatenate([indices for _, indices in parts]), expected)


def test_after_a_fork():
    run_python("""
        import multiprocessing, warnings, kmbench, numpy as np
        warnings.simplefilter("ignore", DeprecationWarning)
        model = kmbench.NearestNeighbors(device="cpu", n_threads=3).fit(np.random.default_rng(0).random((50_000, 3)))

        def total(k):
            return model.kneighbors(n_neighbors=k)[0].sum()

        expected = [total(k) for k in (1, 4)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(total, (1, 4)) == expected
    """)


@pytest.mark.parametrize("device", DEVICES)
def test_ctrl_c_stops_a_search_and_the_next_one_works(device):
    assert "stopped" in run_python(f"""
        import os, signal, threading, kmbench, numpy as np
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = np.random.default_rng(0).random((2_000_000, 70), np.float32)
        model = kmbench.NearestNeighbors(1, device="{device}").fit(x)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            model.kneighbors()
        except KeyboardInterrupt:
            print("stopped")
        assert model.kneighbors(x[:3])[1].ravel().tolist() == [0, 1, 2]
    """)


@needs_gpu
def test_queries_on_a_gpu_need_an_index_there():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="the index on the CPU"):
        NearestNeighbors(device="cpu").fit(blobs()).kneighbors(torch.from_numpy(blobs()).cuda())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", [np.asarray, lambda x: pd.DataFrame(x, copy=False)], ids=["array", "frame"])
@pytest.mark.parametrize("d", [3, 128])
def test_changing_x_after_the_fit_changes_nothing(d, kind, device):
    x = blobs(5000, d).astype(np.float32)
    queries = x[:50] + np.float32(0.1)
    expected = NearestNeighbors(device=device).fit(x.copy())
    model = NearestNeighbors(device=device).fit(kind(x))
    with np.errstate(invalid="ignore"):
        np.log(x, out=x)
    for searcher in (model.set_params(metric="cosine"), pickle.loads(pickle.dumps(model))):
        for asked in (queries, None):
            np.testing.assert_array_equal(searcher.kneighbors(asked), expected.kneighbors(asked))


@pytest.mark.parametrize("device", DEVICES)
def test_a_cosine_distance_is_at_most_two(device):
    model = NearestNeighbors(1, metric="cosine", device=device).fit(np.float32([[3, 4]]))
    assert model.kneighbors(np.float32([[-3, -4]]))[0].tolist() == [[2]]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
@pytest.mark.parametrize("d", [2, 16, 100])
def test_a_radius_holds_what_the_longest_list_holds_within_it(d, metric, device):
    x = np.random.default_rng(d).integers(1, 6, (2300, d)).astype(np.float32)
    model = NearestNeighbors(metric=metric, device=device).fit(x)
    for asked in (None, x[:1], x[:40] + 1):
        distances, indices = model.kneighbors(asked, len(x) - (asked is None))
        for radius in (0, distances[0, 30], distances[0, 2200], np.inf):
            graph = model.radius_neighbors_graph(asked, radius, mode="distance")
            within = distances <= radius
            assert np.array_equal(np.diff(graph.indptr), within.sum(1))
            assert np.array_equal(graph.indices, indices[within]) and np.array_equal(graph.data, distances[within])


@pytest.mark.parametrize("radius", [1.5, np.linspace(0, 3, 70)], ids=["one", "each"])
@pytest.mark.parametrize("sort", [False, True])
def test_radius_neighbours_agree_with_scikit_learn(radius, sort):
    x, queries = blobs(900, 3), blobs(70, 3)
    options = {"algorithm": "kd_tree", "leaf_size": 9, "n_jobs": -1, "metric": "minkowski", "p": 2}
    distances, indices = NearestNeighbors(**options).fit(x).radius_neighbors(queries, radius, sort_results=sort)
    theirs = sklearn.neighbors.NearestNeighbors(**options | {"n_jobs": 1}).fit(x)
    expected = theirs.radius_neighbors(queries, radius, sort_results=True)
    assert indices.dtype == object and indices.shape == (70,) and sum(map(len, indices)) > 1000
    for q, right in enumerate(expected[1]):
        order = np.arange(len(right)) if sort else np.argsort(right)
        assert np.array_equal(indices[q], right[order])
        np.testing.assert_allclose(distances[q], expected[0][q][order], rtol=1e-12)


def test_its_graph_serves_dbscan():
    x = blobs(2000, 2, spread=9)
    graph = NearestNeighbors(radius=0.3).fit(x).radius_neighbors_graph(x, mode="distance", sort_results=True)
    found = sklearn.cluster.DBSCAN(0.3, metric="precomputed").fit_predict(graph)
    assert np.array_equal(found, sklearn.cluster.DBSCAN(0.3).fit_predict(x)) and found.max() > 2


def test_sparse_rows_get_the_answer_of_dense_ones():
    x = scipy.sparse.random_array((200, 30), density=0.2, rng=0).tocsr()
    found, expected = (
        NearestNeighbors().fit(x).kneighbors(x[:9]),
        NearestNeighbors().fit(x.toarray()).kneighbors(x[:9].toarray()),
    )
    assert np.array_equal(found, expected)
    with pytest.raises(MemoryError, match="makes sparse X dense"):
        NearestNeighbors().fit(scipy.sparse.csr_array((10**6, 10**8)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metric": "manhattan"}, "metric is 'manhattan'"),
        ({"metric": "minkowski", "p": 3}, "p is 3"),
        ({"p": 1}, "p is 1"),
        ({"metric_params": {"w": 1}}, "metric_params"),
        ({"algorithm": "lsh"}, "algorithm is 'lsh'"),
        ({"radius": np.nan}, "radius is nan"),
        ({"metric": "inner_product"}, "has no radius"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(options, words):
    with pytest.raises(ValueError, match=words):
        NearestNeighbors(**options).fit(blobs()).radius_neighbors()
