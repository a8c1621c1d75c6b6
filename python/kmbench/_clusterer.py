"""What KMeans and MiniBatchKMeans share: a whole fit, and the use of its centres."""

import copy
import numbers
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from . import _engine
from ._centres import Call, KeptCentres
from ._group import Group
from ._input import Points, doubles_for, exported, is_sparse
from ._kmeans import STARTS, KMeansResult, solve
from ._libraries import Array, library_of
from ._options import one_of, request_for, whole
from ._sklearn import base, exceptions, names_in, new_samples_of, samples_of, validation

RANDOM_STARTS = 10  # what n_init="auto" tries of a start that is less sure than k-means++


def weights_of(sample_weight: object, points: Points) -> Array | None:
    n = points.n
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real):
        return np.full(n, float(sample_weight))
    return doubles_for(points, sample_weight, "sample_weight", (n,))


def _result_type(points: Points) -> str:
    return "float32" if points.given_type in ("float32", "float16", "bfloat16") else "float64"


class Clusterer(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, base.ClusterMixin, base.BaseEstimator):  # type: ignore[misc]
    init: str | Array | Callable[..., Array]
    n_init: int | Literal["auto"]
    verbose: int
    random_state: int | np.random.RandomState | None
    metric: Literal["euclidean", "cosine"]
    device: str
    n_threads: int | None
    group: Any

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
        narrow = (
            str(getattr(self.cluster_centers_, "dtype", "")).endswith("float32") and _result_type(points) == "float32"
        )
        distances, room = points.output((points.n, self._n_features_out), "float32" if narrow else "float64")
        self._apply(
            lambda own, shown: own.transform(shown, view, points.type, room, narrow, request), points, view, request
        )
        with points.library.working_on(points.array):
            return points.result(distances)

    def score(self, X: Array, y: object = None, sample_weight: Array | None = None) -> float:
        """Returns minus the weighted sum of the samples' squared distances from their nearest centres."""
        points = self._new_samples(X)
        view, weights = points.exported(), exported(weights_of(sample_weight, points))
        request = request_for(points, self.device, self.n_threads)
        return -self._apply(
            lambda own, shown: own.inertia(shown, view, points.type, weights, request), points, view, request
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_clone__(self) -> Any:
        """A group cannot be copied, so a clone shares it."""
        parameters = self.get_params(deep=False)
        if parameters.get("group") is None:
            return super().__sklearn_clone__()
        return base.clone(copy.copy(self)).set_params(group=parameters["group"])

    def __getstate__(self) -> dict[str, Any]:
        """The centres are prepared again when they are next needed. A group belongs to its processes."""
        state = {name: value for name, value in super().__getstate__().items() if name != "_kept"} | {"group": None}
        for name in state.keys() & {"_exact_centres", "_history"}:
            state[name] = library_of(state[name]).to_numpy(state[name])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A model that 0.2.0 pickled has its metric among the parameters alone."""
        super().__setstate__(({"effective_metric_": state["metric"]} if "labels_" in state else {}) | state)
        if "cluster_centers_" in state:
            self._kept = KeptCentres()

    @property
    def _metric(self) -> str:
        """A model that was given `cluster_centers_` by hand has had no fit."""
        return getattr(self, "effective_metric_", self.metric)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _fit(
        self, X: Array, sample_weight: Array | None, options: _engine.Options, group: Group | None
    ) -> tuple[Points, KMeansResult]:
        points = samples_of(X, shard=bool(group))
        names = names_in(X)
        k = options.k
        best, unused = min(
            self._fits(points, options, weights_of(sample_weight, points), group), key=lambda fit: fit[0].inertia
        )
        if unused:
            message = f"{unused} of the n_clusters={k} clusters got no samples; X may have too few distinct rows"
            warnings.warn(message, exceptions.ConvergenceWarning, stacklevel=3)

        labels = points.result(best.labels)
        self._keep_centres(points, best.centroids, names)
        self.labels_, self.inertia_, self.n_iter_ = labels, best.inertia, best.iterations
        return points, best

    def _keep_centres(self, points: Points, exact: Array, names: dict[str, Any] | None) -> None:
        """`names` is None if the features and the metric stay as they are."""
        library = library_of(exact)
        with library.working_on(exact):
            rounded = library.converted(exact, _result_type(points))
        self.cluster_centers_, self._exact_centres, self._kept = points.result(rounded), exact, KeptCentres()
        if names is not None:
            self.__dict__.pop("feature_names_in_", None)
            self.__dict__.update(names)
            self.n_features_in_, self.effective_metric_ = points.array.shape[1], self.metric

    def _seed(self, group: Group | None) -> int:
        """Restarts take the seeds that follow, so neighbouring states must not give neighbouring seeds."""
        seed = int(validation.check_random_state(self.random_state).randint(2**63 - 1, dtype=np.int64))
        return group.first_ranks(seed) if group else seed

    def _fits(
        self, points: Points, options: _engine.Options, weights: Array | None, group: Group | None
    ) -> Iterator[tuple[KMeansResult, int]]:
        def fit_from(start: Array | None) -> tuple[KMeansResult, int]:
            verbose = bool(self.verbose)
            return solve(
                points,
                options,
                start,
                weights,
                device=self.device,
                n_threads=self.n_threads,
                verbose=verbose,
                group=group,
            )

        if points.n < options.k and not group:
            raise ValueError(f"n_samples={points.n} is less than n_clusters={options.k}; ask for fewer clusters")
        automatic = isinstance(self.n_init, str) and self.n_init == "auto"
        n_init = None if automatic else whole("n_init, unless it is 'auto',", self.n_init, 1)
        shape = options.k, points.array.shape[1]
        if isinstance(self.init, str):
            options.init = one_of("init", self.init, STARTS)
            options.restarts = n_init or (RANDOM_STARTS if self.init == "random" else 1)
            options.seed = self._seed(group)
            yield fit_from(None)
        elif callable(self.init):
            if group:
                raise ValueError("init is a function, which would see one rank's rows alone; give a name or an array")
            random_state = validation.check_random_state(self.random_state)
            X = points.as_type(_result_type(points))
            X = X * 1 if getattr(self, "copy_x", True) and X is points.array else X
            for _ in range(n_init or RANDOM_STARTS):
                start = self.init(X, options.k, random_state=random_state)
                start = start.toarray() if is_sparse(start) else start
                yield fit_from(doubles_for(points, start, "what init returned", shape))
        else:
            if n_init not in (None, 1):
                warnings.warn(f"init is an array, so it runs once and not {n_init} times", RuntimeWarning, stacklevel=4)
            yield fit_from(doubles_for(points, self.init, "init", shape))

    def _new_samples(self, X: Array, *, shard: bool = False) -> Points:
        if not hasattr(self, "cluster_centers_"):
            validation.check_is_fitted(self, "cluster_centers_")
        return new_samples_of(self, X, shard=shard)

    def _apply(self, call: Call, points: Points, view: _engine.Array, request: _engine.Request) -> float:
        if not hasattr(self, "_kept"):
            self._kept = KeptCentres()
        model = self.cluster_centers_, getattr(self, "_exact_centres", None), self._metric
        return self._kept.apply(call, points, view, model, request)
