"""Nearest neighbours as a scikit-learn estimator."""

import itertools
import numbers
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._input import Points
from ._knn import nearest, request_to, require_memory, require_room_for
from ._libraries import Array, library_of
from ._options import one_of, request_for, whole
from ._sklearn import base, names_in, neighbors, new_samples_of, samples_of, sparse, validation

METRICS = {name: name for name in _engine.Metric.__members__} | {"l2": "euclidean", "minkowski": "euclidean"}
ALGORITHMS = dict.fromkeys(("auto", "ball_tree", "kd_tree", "brute"))
MODES = {"connectivity": False, "distance": True}
Mode = Literal["connectivity", "distance"]


def _dense(X: Any) -> Any:
    if not sparse.issparse(X) or X.ndim != 2:
        return X
    size = 4 * X.shape[0] * X.shape[1] * X.dtype.itemsize  # with the estimator's copy, the index, and room to spare
    require_memory(size, "a search makes sparse X dense, and so", "reduce its columns first, as TruncatedSVD does")
    return X.toarray(order="C")


def _radius(radius: object) -> float:
    if not isinstance(radius, numbers.Real) or not float(radius) >= 0:
        raise ValueError(f"radius is {radius!r}; it must be a number, 0 or more")
    return float(radius)


def _ragged(values: NDArray[Any], starts: NDArray[np.int64]) -> NDArray[np.object_]:
    parts = (values[first:end] for first, end in itertools.pairwise(starts.tolist()))
    return np.fromiter(parts, object, len(starts) - 1)


class NearestNeighbors(base.BaseEstimator):  # type: ignore[misc]
    """Exact nearest neighbours with scikit-learn's interface, and the same bits on any device.

    It takes arrays of NumPy, PyTorch, CuPy and JAX, and DataFrames. Sparse matrices are made dense. `fit` builds an
    index over its own copy of X. Neighbours come in order of distance, and then of index.

    Parameters
    ----------
    n_neighbors : int
        How many `kneighbors` finds, unless it is told.
    radius : float
        Within which `radius_neighbors` finds them, unless it is told.
    algorithm, leaf_size, n_jobs
        Have no effect: the engine chooses its index, and `n_threads` sets its threads.
    metric : "euclidean", "l2", "minkowski", "sqeuclidean", "cosine" or "inner_product"
        The cosine distance is 1 - cos, and a row of zeros has none. "inner_product" returns the products, with the
        largest first, and has no radius.
    p : float
        Must be 2 for "minkowski".
    metric_params : None
    device : str
        "cpu", "cuda", a card such as "cuda:1", or "auto" for the one that is expected to find every sample's neighbours
        first. An X that is on a GPU stays there. Queries may be in host memory, or on the index's card.
    n_threads : int or None
        None follows OMP_NUM_THREADS and threadpoolctl at the time of the fit, and otherwise takes every allowed core.

    Attributes
    ----------
    n_samples_fit_ : int
    effective_metric_ : str
    effective_metric_params_ : dict
    n_features_in_ : int
    feature_names_in_ : array of str
        Only if X has column names that are all strings.

    Examples
    --------
    >>> distances, indices = NearestNeighbors(2).fit([[0.0], [1.0], [10.0]]).kneighbors([[8.0]])
    >>> distances.tolist(), indices.tolist()
    ([[2.0, 7.0]], [[2, 1]])
    """

    def __init__(
        self,
        n_neighbors: int | None = 5,
        *,
        radius: float | None = 1.0,
        algorithm: Literal["auto", "ball_tree", "kd_tree", "brute"] = "auto",
        leaf_size: int = 30,
        metric: str = "euclidean",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.device = device
        self.n_threads = n_threads

    def fit(self, X: Array, y: object = None) -> "NearestNeighbors":
        """Builds the index, and returns the estimator. A fit that fails or is interrupted leaves it as it was."""
        metric = self._checked_metric()
        if isinstance(X, neighbors.KDTree | neighbors.BallTree):
            X = np.asarray(X.data)
        elif isinstance(X, base.BaseEstimator):
            X = getattr(X, "_fit_X", X)
        points, names = samples_of(_dense(X), copy=True), names_in(X)
        index = self._built(points, metric)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(names)
        self._fit_X, self._index, self.effective_metric_ = points.array, index, metric
        self.effective_metric_params_: dict[str, Any] = {}
        self.n_samples_fit_, self.n_features_in_ = points.array.shape
        return self

    def kneighbors(self, X: Array | None = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Returns the distances, in float64, and the indices, each of shape (n_queries, n_neighbors).

        With no X the queries are the samples of the fit, and none is its own neighbour. The arrays are of the queries'
        kind, on their device.
        """
        queries, distances, indices = self._search(X, n_neighbors)
        return (queries.result(distances), queries.result(indices)) if return_distance else queries.result(indices)

    def kneighbors_graph(
        self, X: Array | None = None, n_neighbors: int | None = None, mode: Mode = "connectivity"
    ) -> Any:
        """Returns a SciPy CSR matrix, (n_queries, n_samples_fit_), with a 1 or a distance for each neighbour."""
        with_distances = one_of("mode", mode, MODES)
        distances, indices = (library_of(own).to_numpy(own) for own in self._search(X, n_neighbors)[1:])
        n, k = indices.shape
        return self._graph(with_distances, distances.ravel(), indices.ravel(), np.arange(0, n * k + 1, k))

    def radius_neighbors(
        self,
        X: Array | None = None,
        radius: Array | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Returns the distances and the indices of the samples at a distance of at most the radius.

        Each is a NumPy array with an array for each query, in order of index, or of distance with `sort_results`. With
        no X the queries are the samples of the fit, and none is its own neighbour. The radius may also be an array with
        one for each query. Over 250 million neighbours in all raise ValueError.
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True")
        distances, indices, starts = self._search_within(X, radius)
        if not sort_results:
            graph = self._graph(True, distances, indices, starts)
            graph.sort_indices()
            distances, indices = graph.data, graph.indices.astype(np.int64)
        return (_ragged(distances, starts), _ragged(indices, starts)) if return_distance else _ragged(indices, starts)

    def radius_neighbors_graph(
        self,
        X: Array | None = None,
        radius: Array | None = None,
        mode: Mode = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """Returns those as a SciPy CSR matrix, (n_queries, n_samples_fit_), with a 1 or a distance for each.

        A row's entries are always in order of distance.
        """
        return self._graph(one_of("mode", mode, MODES), *self._search_within(X, radius))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The index is built again when it is next needed."""
        return {name: value for name, value in super().__getstate__().items() if name != "_index"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A model that 0.2.0 pickled has fewer parameters."""
        fitted: dict[str, Any] = {"effective_metric_params_": {}} if "n_samples_fit_" in state else {}
        super().__setstate__(vars(NearestNeighbors()) | fitted | state)

    def _checked_metric(self) -> str:
        one_of("algorithm", self.algorithm, ALGORITHMS)
        whole("leaf_size", self.leaf_size, 1)
        if self.n_jobs is not None:
            whole("n_jobs, unless it is None,", self.n_jobs, -(2**31))
        if self.radius is not None:
            _radius(self.radius)
        metric = one_of("metric", self.metric, METRICS)
        if self.metric_params:
            raise ValueError(f"metric_params is {self.metric_params!r:.60}; these metrics take none")
        if self.metric == "minkowski" and self.p != 2:
            raise ValueError(f"metric 'minkowski' is only supported with p=2, and p is {self.p!r}")
        if self.metric == "euclidean" and self.p not in (2, None):
            raise ValueError(f"p is {self.p!r}; of the 'minkowski' metrics, only p=2 is supported")
        return metric

    def _built(self, points: Points, metric: str) -> _engine.Index:
        k = 1 if self.n_neighbors is None else whole("n_neighbors", self.n_neighbors, 1)
        request = request_for(points, self.device, self.n_threads)
        return _engine.Index(points.exported(), points.type, _engine.Metric[metric], None, (k, 0), request)

    def _own_index(self) -> _engine.Index:
        index = getattr(self, "_index", None)
        if index is None or index.is_inherited:
            index = self._index = self._built(samples_of(self._fit_X), self.effective_metric_)
        return index

    def _queries(self, X: Array | None) -> Points:
        if not hasattr(self, "n_samples_fit_"):
            validation.check_is_fitted(self, "n_samples_fit_")
        return samples_of(self._fit_X) if X is None else new_samples_of(self, X if type(X) is np.ndarray else _dense(X))

    def _search(self, X: Array | None, n_neighbors: int | None) -> tuple[Points, Array, Array]:
        queries = self._queries(X)
        k = whole("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors, 1)
        if k > self.n_samples_fit_ - (X is None):
            others = ", and a sample is not its own neighbour" if X is None else ""
            raise ValueError(f"n_neighbors={k} is too many: the fit had n_samples={self.n_samples_fit_}{others}")
        require_room_for(queries, k)
        return queries, *nearest(self._own_index(), queries, k, own=X is None)

    def _search_within(
        self, X: Array | None, radius: Array | None
    ) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
        queries = self._queries(X)
        given: Any = self.radius if radius is None else radius
        each = None if np.ndim(given) == 0 else np.array([_radius(own) for own in np.ravel(given).tolist()])
        if each is not None and len(each) != queries.n:
            raise ValueError(f"radius has {len(each)} values for {queries.n} queries")
        limit = _radius(given if each is None else each.max())
        index = self._own_index()
        view = None if X is None else queries.exported()
        distances, indices, starts = index.search_within(view, queries.type, limit, request_to(index, queries))
        ends = starts.astype(np.int64)
        if each is None:
            return distances, indices.astype(np.int64), ends
        kept = np.flatnonzero(distances <= each.repeat(np.diff(ends)))
        return distances[kept], indices[kept].astype(np.int64), np.searchsorted(kept, ends)

    def _graph(self, with_distances: bool, distances: Array, indices: Array, starts: Array) -> Any:
        values = distances if with_distances else np.ones(len(indices))
        return sparse.csr_matrix((values, indices, starts), shape=(len(starts) - 1, self.n_samples_fit_))
