"""k-means as a scikit-learn estimator."""

import numbers
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from . import _engine
from ._centres import Call, KeptCentres
from ._input import Points, doubles_for, exported
from ._kmeans import STARTS, KMeansResult, options_of, solve
from ._libraries import Array, library_of
from ._options import one_of, request_for, round_limit, whole
from ._sklearn import base, exceptions, names_in, new_samples_of, samples_of, validation

RANDOM_STARTS = 10  # what n_init="auto" tries of a start that is less sure than k-means++


def _weights_of(sample_weight: object, points: Points) -> Array | None:
    n = len(points.array)
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real):
        return np.full(n, float(sample_weight))
    return doubles_for(points, sample_weight, "sample_weight", (n,))


def _result_type(points: Points) -> str:
    return "float32" if points.given_type in ("float32", "float16", "bfloat16") else "float64"


class KMeans(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, base.ClusterMixin, base.BaseEstimator):  # type: ignore[misc]
    """k-means with scikit-learn's interface, which returns the same bits on any device and any number of threads.

    It takes dense arrays of NumPy, PyTorch, CuPy and JAX, and DataFrames. Arrays come back as the kind that went in.

    Parameters
    ----------
    n_clusters : int
    init : str, array of shape (n_clusters, n_features), or callable
        The first centres, or how to choose them: "k-means++", "random", "sampled-kmeans++", "median-cut" or "first".
        A callable takes X, n_clusters and random_state, and returns them.
    n_init : int or "auto"
        How many starts to try. It keeps the least inertia. "auto" is 10 for "random" or a callable, and otherwise 1.
    max_iter : int
        The most rounds that one start gets.
    tol : float
        It also stops once the centres' squared moves add up to at most tol times the features' mean variance.
    verbose : int
        Above 0, it prints its progress.
    random_state : int, RandomState or None
    copy_x : bool
        Whether a callable `init` gets a copy of X. Nothing else can change X.
    algorithm : "lloyd" or "elkan"
        Has no effect: both name the same answer, and the engine chooses how to reach it.
    metric : "euclidean" or "cosine"
        With "cosine", the rows and the centres are scaled to unit length, and distances are between those.
    empty : "relocate" or "keep"
        Whether an empty cluster takes the point that is farthest from its own centre, or keeps its centre.
    device : str
        "cpu", "cuda", a card such as "cuda:1", or "auto" for the one that is expected to finish first. An X that is on
        a GPU stays there.
    n_threads : int or None
        None follows OMP_NUM_THREADS and threadpoolctl, and otherwise takes every core.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        In float32 if X is in float32 or a narrower floating-point type, and otherwise in float64. Until you change
        them, the methods use the float64 centres that these were rounded from.
    labels_ : array of int32, of shape (n_samples,)
    inertia_ : float
        The weighted sum of the samples' squared distances from their centres.
    n_iter_ : int
    effective_metric_ : str
        The metric of the fit. The methods use it, whatever `set_params` does to `metric` afterwards.
    n_features_in_ : int
    feature_names_in_ : array of str
        Only if X has column names that are all strings.

    Examples
    --------
    >>> model = KMeans(2, init=[[0.0], [1.0]]).fit([[0.0], [1.0], [10.0], [11.0]])
    >>> model.predict([[2.0], [9.0]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Array | Callable[..., Array] = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        copy_x: bool = True,
        algorithm: Literal["lloyd", "elkan"] = "lloyd",
        metric: Literal["euclidean", "cosine"] = "euclidean",
        empty: Literal["relocate", "keep"] = "relocate",
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.empty = empty
        self.device = device
        self.n_threads = n_threads

    def fit(self, X: Array, y: object = None, sample_weight: Array | None = None) -> "KMeans":
        """Clusters X, and returns the estimator. A fit that fails or is interrupted leaves it as it was."""
        k, max_iter = whole("n_clusters", self.n_clusters, 1), round_limit(self.max_iter, 1)
        options = options_of(k, max_iter, self.tol, self.metric, self.empty)
        one_of("algorithm", self.algorithm, {"lloyd": None, "elkan": None})
        points = samples_of(X)
        names = names_in(X)
        n, d = points.array.shape
        if n < k:
            raise ValueError(f"n_samples={n} is less than n_clusters={k}; ask for fewer clusters")
        best, unused = min(self._fits(points, options, _weights_of(sample_weight, points)), key=lambda fit: fit[0].inertia)
        if unused:
            message = f"{unused} of the n_clusters={k} clusters got no samples; X may have too few distinct rows"
            warnings.warn(message, exceptions.ConvergenceWarning, stacklevel=2)

        library = library_of(best.centroids)
        with library.working_on(best.centroids):
            rounded = library.converted(best.centroids, _result_type(points))
        centres, labels = points.result(rounded), points.result(best.labels)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(names)
        self.n_features_in_, self._kept = d, KeptCentres()
        self.cluster_centers_, self._exact_centres, self.labels_ = centres, best.centroids, labels
        self.inertia_, self.n_iter_, self.effective_metric_ = best.inertia, best.iterations, self.metric
        return self

    def fit_predict(self, X: Array, y: object = None, sample_weight: Array | None = None) -> Array:
        """Clusters X, and returns `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Array, y: object = None, sample_weight: Array | None = None) -> Array:
        """Clusters X, and returns each sample's distance from each centre."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Array) -> Array:
        """Returns each sample's nearest centre. A tie goes to the lowest index."""
        points = self._new_samples(X)
        view, request = points.exported(), request_for(points, self.device, self.n_threads)
        labels, room = points.output((points.array.shape[0],), "int32")
        self._apply(lambda own, shown: own.predict(shown, view, points.type, room, request), points, view, request)
        return points.result(labels)

    def transform(self, X: Array) -> Array:
        """Returns each sample's distance from each centre, in the shape (n_samples, n_clusters)."""
        points = self._new_samples(X)
        view, request = points.exported(), request_for(points, self.device, self.n_threads)
        narrow = str(getattr(self.cluster_centers_, "dtype", "")).endswith("float32") and _result_type(points) == "float32"
        distances, room = points.output((len(points.array), self._n_features_out), "float32" if narrow else "float64")
        self._apply(lambda own, shown: own.transform(shown, view, points.type, room, narrow, request), points, view, request)
        with points.library.working_on(points.array):
            return points.result(distances)

    def score(self, X: Array, y: object = None, sample_weight: Array | None = None) -> float:
        """Returns minus the weighted sum of the samples' squared distances from their nearest centres."""
        points = self._new_samples(X)
        view, weights = points.exported(), exported(_weights_of(sample_weight, points))
        request = request_for(points, self.device, self.n_threads)
        return -self._apply(lambda own, shown: own.inertia(shown, view, points.type, weights, request), points, view, request)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The centres are prepared again when they are next needed."""
        state = {name: value for name, value in super().__getstate__().items() if name != "_kept"}
        if "_exact_centres" in state:
            state["_exact_centres"] = library_of(self._exact_centres).to_numpy(self._exact_centres)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A fitted model that 0.2.0 pickled has its metric among the parameters alone."""
        super().__setstate__({"effective_metric_": state["metric"]} | state if "labels_" in state else state)
        if "cluster_centers_" in state:
            self._kept = KeptCentres()

    @property
    def _metric(self) -> str:
        """A model that was given `cluster_centers_` by hand has had no fit."""
        return getattr(self, "effective_metric_", self.metric)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _fits(
        self, points: Points, options: _engine.Options, weights: Array | None
    ) -> Iterator[tuple[KMeansResult, int]]:
        def fit_from(start: Array | None) -> tuple[KMeansResult, int]:
            verbose = bool(self.verbose)
            return solve(points, options, start, weights, device=self.device, n_threads=self.n_threads, verbose=verbose)

        automatic = isinstance(self.n_init, str) and self.n_init == "auto"
        n_init = None if automatic else whole("n_init, unless it is 'auto',", self.n_init, 1)
        shape = options.k, points.array.shape[1]
        if isinstance(self.init, str):
            options.init = one_of("init", self.init, STARTS)
            options.restarts = n_init or (RANDOM_STARTS if self.init == "random" else 1)
            # Restarts take the seeds that follow, so neighbouring states must not give neighbouring seeds.
            options.seed = int(validation.check_random_state(self.random_state).randint(2**63 - 1, dtype=np.int64))
            yield fit_from(None)
        elif callable(self.init):
            random_state = validation.check_random_state(self.random_state)
            X = points.as_type(_result_type(points))
            X = X * 1 if self.copy_x and X is points.array else X
            for _ in range(n_init or RANDOM_STARTS):
                start = self.init(X, options.k, random_state=random_state)
                yield fit_from(doubles_for(points, start, "what init returned", shape))
        else:
            if n_init not in (None, 1):
                warnings.warn(f"init is an array, so it runs once and not {n_init} times", RuntimeWarning, stacklevel=3)
            yield fit_from(doubles_for(points, self.init, "init", shape))

    def _new_samples(self, X: Array) -> Points:
        if not hasattr(self, "cluster_centers_"):
            validation.check_is_fitted(self, "cluster_centers_")
        return new_samples_of(self, X)

    def _apply(self, call: Call, points: Points, view: _engine.Array, request: _engine.Request) -> float:
        if not hasattr(self, "_kept"):
            self._kept = KeptCentres()
        model = self.cluster_centers_, getattr(self, "_exact_centres", None), self._metric
        return self._kept.apply(call, points, view, model, request)
