"""Nearest neighbours as a scikit-learn estimator."""

import os
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._input import Points
from ._libraries import Array
from ._options import one_of, request_for, whole
from ._sklearn import base, names_in, new_samples_of, samples_of, validation

ANSWER_BYTES = 8 + 4 + 8  # for each neighbour: its distance, and its index from the engine and in int64


class NearestNeighbors(base.BaseEstimator):  # type: ignore[misc]
    """Exact k nearest neighbours with scikit-learn's interface, and the same bits on any device.

    It takes dense arrays of NumPy, PyTorch, CuPy and JAX, and DataFrames. `fit` builds an index over its own copy of X.
    Neighbours come in order of distance, and then of index.

    Parameters
    ----------
    n_neighbors : int
        How many the searches find, unless they are told.
    metric : "euclidean" or "cosine"
        The cosine distance is 1 - cos. A row of zeros has none.
    device : str
        "cpu", "cuda", a card such as "cuda:1", or "auto" for the one that is expected to find every sample's neighbours
        first. An X that is on a GPU stays there. Queries may be in host memory, or on the index's card.
    n_threads : int or None
        None follows OMP_NUM_THREADS and threadpoolctl at the time of the fit, and otherwise takes every core.

    Attributes
    ----------
    n_samples_fit_ : int
    effective_metric_ : str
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
        n_neighbors: int = 5,
        *,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.device = device
        self.n_threads = n_threads

    def fit(self, X: Array, y: object = None) -> "NearestNeighbors":
        """Builds the index, and returns the estimator. A fit that fails or is interrupted leaves it as it was."""
        points, names = samples_of(X, copy=True), names_in(X)
        index = self._built(points, self.metric)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(names)
        self._fit_X, self._index, self.effective_metric_ = points.array, index, self.metric
        self.n_samples_fit_, self.n_features_in_ = points.array.shape
        return self

    def kneighbors(self, X: Array | None = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Returns the distances, in float64, and the indices, each of shape (n_queries, n_neighbors).

        With no X the queries are the samples of the fit, and none is its own neighbour. The arrays are of the queries'
        kind, on their device.
        """
        queries, distances, indices = self._search(X, n_neighbors)
        return (queries.like(distances), queries.like(indices)) if return_distance else queries.like(indices)

    def kneighbors_graph(
        self,
        X: Array | None = None,
        n_neighbors: int | None = None,
        mode: Literal["connectivity", "distance"] = "connectivity",
    ) -> Any:
        """Returns a SciPy CSR matrix, (n_queries, n_samples_fit_), with a 1 or a distance for each neighbour."""
        from scipy.sparse import csr_matrix

        with_distances = one_of("mode", mode, {"connectivity": False, "distance": True})
        _, distances, indices = self._search(X, n_neighbors)
        n, k = indices.shape
        values = distances.ravel() if with_distances else np.ones(n * k)
        return csr_matrix((values, indices.ravel(), np.arange(0, n * k + 1, k)), shape=(n, self.n_samples_fit_))

    def __getstate__(self) -> dict[str, Any]:
        """The index is built again when it is next needed."""
        return {name: value for name, value in super().__getstate__().items() if name != "_index"}

    def _built(self, points: Points, metric: object) -> _engine.Index:
        k, chosen = whole("n_neighbors", self.n_neighbors, 1), one_of("metric", metric, _engine.Metric.__members__)
        request = request_for(points, self.device, self.n_threads)
        return _engine.Index(points.exported(), points.type, chosen, k, request)

    def _search(
        self, X: Array | None, n_neighbors: int | None
    ) -> tuple[Points, NDArray[np.float64], NDArray[np.int64]]:
        validation.check_is_fitted(self, "n_samples_fit_")
        k = whole("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors, 1)
        if k > self.n_samples_fit_ - (X is None):
            others = ", and a sample is not its own neighbour" if X is None else ""
            raise ValueError(f"n_neighbors={k} is too many: the fit had n_samples={self.n_samples_fit_}{others}")
        queries = samples_of(self._fit_X) if X is None else new_samples_of(self, X)
        if (size := ANSWER_BYTES * len(queries.array) * k) > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
            raise MemoryError(
                f"the answer needs {size / 1e9:,.0f} GB, more than there is; give fewer queries at a time"
            )
        index = getattr(self, "_index", None)
        if index is None or index.is_inherited:
            index = self._index = self._built(samples_of(self._fit_X), self.effective_metric_)
        if queries.gpu not in (None, index.gpu):
            place = "the CPU" if index.gpu < 0 else f"cuda:{index.gpu}"
            raise ValueError(f"X is on cuda:{queries.gpu}, and the index on {place}; move X, or fit with that device")
        request = request_for(queries, "auto", None)
        distances, indices = index.search(None if X is None else queries.exported(), queries.type, k, request)
        return queries, distances.reshape(-1, k), indices.astype(np.int64).reshape(-1, k)
