"""k-means on a stream of batches, as a scikit-learn estimator."""

import contextlib
import numbers
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from . import _engine
from ._centres import centres_to_use
from ._clusterer import Clusterer, weights_of
from ._group import Group, together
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
    init, passes, n_init, random_state, metric, group, device, n_threads, verbose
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

    _stream_seed: int
    _seen: tuple[int, float]  # how many rows, and the greatest weight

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
        group: Any = None,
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
        self.group = group
        self.device = device
        self.n_threads = n_threads

    def fit(self, X: Array, y: object = None, sample_weight: Array | None = None) -> "MiniBatchKMeans":
        """Clusters X afresh, and returns the estimator. A fit that fails or is interrupted leaves it as it was."""
        with self._draft() as (fitted, group):
            options = self._options(min(round_limit(self.max_iter, 1), MOST_ROUNDS))
            points, best = fitted._fit(X, sample_weight, options, group)
            # One pass as a stream shows what each centre is worth, in case more batches follow.
            fitted._stream_seed, fitted._seen, fitted.n_steps_ = self._seed(group), (0, 0.0), fitted.n_iter_
            fitted._take(points, best.centroids, weights_of(sample_weight, points), group, labels=False, moves=False)
        return self

    def partial_fit(self, X: Array, y: object = None, sample_weight: Array | None = None) -> "MiniBatchKMeans":
        """Takes one batch, and returns the estimator. A call that fails or is interrupted leaves it as it was."""
        with self._draft() as (fitted, group):
            options = self._options(0)
            is_first = not hasattr(self, "cluster_centers_")
            points = (samples_of if is_first else self._new_samples)(X, shard=bool(group))
            names = names_in(X) if is_first else None
            weights = weights_of(sample_weight, points)
            if not is_first:
                start = centres_to_use(points, self.cluster_centers_, getattr(self, "_exact_centres", None))
            elif isinstance(self.init, str) or callable(self.init):
                start = min(
                    (fit for fit, _ in self._fits(points, options, weights, group)), key=lambda fit: fit.inertia
                ).centroids
            else:
                start = doubles_for(points, self.init, "init", (options.k, points.array.shape[1]))
            centres, labelled = fitted._take(
                points, start, weights, group, self.compute_labels, self.reassignment_ratio > 0
            )
            fitted._keep_centres(points, centres, names)
            fitted.__dict__.pop("labels_", None)
            fitted.__dict__.pop("inertia_", None)
            fitted.__dict__.update(labelled)
            fitted.n_steps_ = getattr(self, "n_steps_", 0) + 1
        return self

    @contextlib.contextmanager
    def _draft(self) -> Iterator[tuple["MiniBatchKMeans", Group | None]]:
        """A shallow copy to change, and the ranks. The estimator takes its state only once every rank has succeeded."""
        draft = object.__new__(type(self))
        draft.__dict__.update(self.__dict__)
        with together(self.group) as group:
            yield draft, group
        self.__dict__ = draft.__dict__

    def _take(
        self, points: Points, start: Array, weights: Array | None, group: Group | None, labels: bool, moves: bool
    ) -> tuple[Array, dict[str, Any]]:
        """Brings the history up to date. Returns the new centres, and with `labels` the batch's attributes."""
        (n, d), k = points.array.shape, len(start)
        options = options_of(k, 0, 0, self._metric, "keep")
        options.seed = self._stream_seed if hasattr(self, "_stream_seed") else self._seed(group)
        shapes = {"float64": (k, d)} | ({"int32": (n,), "int64": (k,)} if labels else {})
        arrays, answer = zip(*(points.output(shape, name) for name, shape in shapes.items()), strict=True)
        values, seen = self._copy_of_history(points, k)
        history = _engine.History(library_of(values).exported(values), *seen, moves)
        request = request_for(points, self.device, self.n_threads)
        summaries, _ = _engine.fit(
            [(points.exported(), points.type)],
            exported(start),
            exported(weights),
            options,
            answer,
            request,
            history,
            group,
        )
        self._history, self._seen, self._stream_seed = (
            values,
            (history.rows_seen, history.greatest_weight),
            options.seed,
        )
        return arrays[0], {"labels_": points.result(arrays[1]), "inertia_": summaries[0][0]} if labels else {}

    def _options(self, rounds: int) -> _engine.Options:
        whole("batch_size", self.batch_size, 1, 2**63)
        if not isinstance(self.reassignment_ratio, numbers.Real) or not self.reassignment_ratio >= 0:
            raise ValueError(f"reassignment_ratio is {self.reassignment_ratio!r}; it must be a number, 0 or more")
        return options_of(
            whole("n_clusters", self.n_clusters, 1), rounds, self.tol, self.metric, "relocate", self.passes
        )

    def _copy_of_history(self, points: Points, k: int) -> tuple[Array, tuple[int, float]]:
        """The engine writes to it, and neither a failed call nor a shallow copy of the estimator must see that."""
        shape, seen = (k, points.array.shape[1] + _engine.history_columns), getattr(self, "_seen", (0, 0.0))
        if seen[0] > 0 and tuple(self._history.shape) == shape:
            values = doubles_for(points, self._history, "the history", shape)
        else:
            values, seen = np.zeros(shape), (0, 0.0)
        with points.library.working_on(points.array):
            if isinstance(values, np.ndarray):
                return values.copy() if points.gpu is None else points.like(values), seen
            return points.library.converted(values, "float64"), seen
