"""k-means on a stream of batches, as a scikit-learn estimator."""

import numbers
from collections.abc import Callable
from typing import Literal

import numpy as np

from . import _engine
from ._centres import centres_to_use
from ._clusterer import Clusterer, weights_of
from ._input import Points, doubles_for, exported
from ._kmeans import options_of
from ._libraries import Array, library_of
from ._options import request_for, round_limit, whole
from ._sklearn import names_in, samples_of

MOST_ROUNDS = 10  # that `fit` makes after its start


class MiniBatchKMeans(Clusterer):
    """k-means for data that comes in batches, with scikit-learn's interface.

    `partial_fit` keeps a running mean for each centre, and moves centres that are worth little to where they are worth
    more. The same batches give the same bits on any device and any number of threads. `fit` has all the data, so it
    chooses a start as `KMeans` does, and makes a few exact rounds. `partial_fit` can go on from there.

    Parameters
    ----------
    n_clusters : int
    init, passes, n_init, random_state, metric, device, n_threads, verbose
        As in `KMeans`. The first `partial_fit` chooses the start from its own batch, which must then have at least
        n_clusters samples.
    max_iter : int
        The most rounds that `fit` makes. It never makes more than 10.
    tol : float
        As in `KMeans`, for `fit`.
    compute_labels : bool
        Whether `partial_fit` also sets `labels_` and `inertia_` for its batch, which takes a second pass over it.
    reassignment_ratio : float
        With 0, `partial_fit` never moves a centre to another cluster. All greater values are alike.
    batch_size, max_no_improvement, init_size
        Have no effect: the engine sizes its own steps and samples.

    Attributes
    ----------
    cluster_centers_, effective_metric_, n_features_in_, feature_names_in_
        As in `KMeans`.
    labels_, inertia_
        Of the X of the last call, with the centres that it left.
    n_iter_ : int
        The rounds that `fit` made.
    n_steps_ : int
        Those, and one for each `partial_fit` since.

    Examples
    --------
    >>> model = MiniBatchKMeans(2, init=[[0.0], [9.0]])
    >>> for batch in ([[0.0], [10.0]], [[1.0], [11.0]]):
    ...     model = model.partial_fit(batch)
    >>> model.predict([[2.0], [9.0]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Array | Callable[..., Array] = "auto",
        passes: int | None = None,
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: int | np.random.RandomState | None = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | Literal["auto"] = "auto",
        reassignment_ratio: float = 0.01,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.passes = passes
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.device = device
        self.n_threads = n_threads

    def fit(self, X: Array, y: object = None, sample_weight: Array | None = None) -> "MiniBatchKMeans":
        """Clusters X afresh, and returns the estimator. A fit that fails or is interrupted leaves it as it was."""
        best = self._fit(X, sample_weight, self._options(min(round_limit(self.max_iter, 1), MOST_ROUNDS)))
        masses = library_of(best.counts).to_numpy(best.counts).astype(np.float64)
        if isinstance(sample_weight, numbers.Real):
            masses *= float(sample_weight)
        elif sample_weight is not None:
            weights = library_of(sample_weight).to_numpy(sample_weight)
            masses = np.bincount(
                library_of(best.labels).to_numpy(best.labels), np.asarray(weights, np.float64), len(masses)
            )
        self._history = np.zeros((len(masses), self.n_features_in_ + _engine.history_columns))
        self._history[:, :2] = masses[:, None] / (2 * len(best.labels))
        self._rows_seen, self._stream_seed, self.n_steps_ = len(best.labels), self._seed(), self.n_iter_
        return self

    def partial_fit(self, X: Array, y: object = None, sample_weight: Array | None = None) -> "MiniBatchKMeans":
        """Takes one batch, and returns the estimator. A call that fails or is interrupted leaves it as it was."""
        options = self._options(0)
        is_first = not hasattr(self, "cluster_centers_")
        points = samples_of(X) if is_first else self._new_samples(X)
        names = names_in(X) if is_first else None
        weights = weights_of(sample_weight, points)
        n, d = points.array.shape
        if not is_first:
            start = centres_to_use(points, self.cluster_centers_, getattr(self, "_exact_centres", None))
            options.k, options.metric = len(start), _engine.Metric[self._metric]
        elif isinstance(self.init, str) or callable(self.init):
            start = min((fit for fit, _ in self._fits(points, options, weights)), key=lambda fit: fit.inertia).centroids
        else:
            start = doubles_for(points, self.init, "init", (options.k, d))
        options.init, options.passes, options.restarts = "auto", 0, 1
        options.seed = self._stream_seed if hasattr(self, "_stream_seed") else self._seed()

        shapes = {"float64": (options.k, d)} | ({"int32": (n,), "int64": (options.k,)} if self.compute_labels else {})
        arrays, answer = zip(*(points.output(shape, name) for name, shape in shapes.items()), strict=True)
        values, seen = self._copy_of_history(points, options.k), getattr(self, "_rows_seen", 0)
        history = _engine.History(library_of(values).exported(values), seen, self.reassignment_ratio > 0)
        request = request_for(points, self.device, self.n_threads)
        summaries, _ = _engine.fit(
            points.exported(), points.type, exported(start), exported(weights), options, answer, request, history
        )

        labelled = {"labels_": points.result(arrays[1]), "inertia_": summaries[0][0]} if self.compute_labels else {}
        self._keep_centres(points, arrays[0], names)
        self.__dict__.pop("labels_", None)
        self.__dict__.pop("inertia_", None)
        self.__dict__.update(labelled)
        self._history, self._rows_seen, self._stream_seed = values, seen + n, options.seed
        self.n_steps_ = getattr(self, "n_steps_", 0) + 1
        return self

    def _options(self, rounds: int) -> _engine.Options:
        whole("batch_size", self.batch_size, 1, 2**63)
        if not isinstance(self.reassignment_ratio, numbers.Real) or not self.reassignment_ratio >= 0:
            raise ValueError(f"reassignment_ratio is {self.reassignment_ratio!r}; it must be a number, 0 or more")
        return options_of(
            whole("n_clusters", self.n_clusters, 1), rounds, self.tol, self.metric, "relocate", self.passes
        )

    def _copy_of_history(self, points: Points, k: int) -> Array:
        """The engine writes to it, and a shallow copy of the estimator must not see that."""
        shape = k, points.array.shape[1] + _engine.history_columns
        if not hasattr(self, "_history") or tuple(self._history.shape) != shape:
            return self._on_card(points, np.zeros(shape))
        values = doubles_for(points, self._history, "the history", shape)
        if isinstance(values, np.ndarray):
            return self._on_card(points, values.copy())
        with points.library.working_on(values):
            return points.library.converted(values, "float64")

    @staticmethod
    def _on_card(points: Points, values: Array) -> Array:
        with points.library.working_on(points.array):
            return values if points.gpu is None else points.like(values)
