"""k-means as a function."""

import dataclasses
import itertools
import math
import numbers
import time
from typing import Any, Literal

import numpy as np

from . import _engine
from ._group import Group, together
from ._input import Points, doubles_for, exported, is_list_of, points_of, problems_of, weights_for_each
from ._libraries import Array, library_of
from ._options import one_of, request_for, round_limit, whole

MOST_PASSES = 10_000
METRICS = {"euclidean": _engine.Metric.euclidean, "cosine": _engine.Metric.cosine}
STARTS = {"auto": "auto", "search": "search", "k-means++": "kmeans++"}
STARTS |= {name: name for name in ("kmeans++", "sampled-kmeans++", "median-cut", "random", "first")}


@dataclasses.dataclass(frozen=True, eq=False)
class KMeansResult:
    """The answer of `kmeans`. Its arrays are of the points' kind, on their device.

    For a batch, every attribute but `device` has one entry for each problem.

    Attributes
    ----------
    centroids : array of float64, (k, d)
    labels : array of int32, (n,)
        Each point's nearest centroid, unless sizes are bounded. A tie goes to the lowest index. It is a list if the
        problems' row counts differ.
    inertia : float
        The weighted sum of the points' squared distances from their centroids.
    iterations : int
        The rounds made, counting a last one that moved no centroid.
    converged : bool
        False if it stopped at `max_iter`.
    counts : array of int64, (k,)
        How many points have each label.
    notices : list of str
        Of empty clusters, too few distinct rows, or stopping at `max_iter`.
    strategy : str
        The engine's algorithm that made the rounds. No answer depends on it.
    device : str
        Where it ran: "cpu", or a card such as "cuda:0".
    distances : array of float64, (n,), or None
        Each point's distance from its own centroid, if `return_distances` asked for them.
    """

    centroids: Array
    labels: Array
    inertia: Any
    iterations: Any
    converged: Any
    counts: Array
    notices: list[Any]
    strategy: Any
    device: str
    distances: Array | None = None


class _Progress:
    def __init__(self) -> None:
        self.began = time.perf_counter()

    def say(self, text: str) -> None:
        print(f"{time.perf_counter() - self.began:8.3f} s  {text}", flush=True)

    def __call__(self, restart: int, iterations: int, problems: int) -> None:
        if problems:
            self.say(f"{problems} of the batch solved")
        else:
            self.say(f"start {restart + 1}" + (f", iteration {iterations}" if iterations else ""))


def options_of(
    k: int, max_iter: int, tol: object, metric: object, empty: object, passes: object = None
) -> _engine.Options:
    if not isinstance(tol, numbers.Real) or not 0 <= float(tol) < math.inf:
        raise ValueError(f"tol is {tol!r}; it must be a finite number, 0 or more")
    options = _engine.Options()
    options.k, options.max_iter, options.tol = k, max_iter, float(tol)
    options.metric = one_of("metric", metric, METRICS)
    options.empty = one_of("empty", empty, _engine.Empty.__members__)
    options.passes = 0 if passes is None else whole("passes, unless it is None,", passes, 1, MOST_PASSES)
    return options


def bound_sizes(options: _engine.Options, size_min: object, size_max: object) -> None:
    options.size_min = 0 if size_min is None else whole("size_min, unless it is None,", size_min, 0, 2**63)
    options.size_max = 0 if size_max is None else whole("size_max, unless it is None,", size_max, 1, 2**63)


def sizes_of(x: Points | list[Points]) -> tuple[list[int], list[int], int]:
    """The batch's size, if it is one; the row count, or each problem's if those differ; and the column count."""
    if isinstance(x, list):
        rows = [own.n for own in x]
        return [len(x)], rows if len(set(rows)) > 1 else rows[:1], x[0].array.shape[1]
    *batch, n, d = x.array.shape
    return batch, [n], d


def solve(
    x: Points | list[Points],
    options: _engine.Options,
    start: Array | None,
    weights: Array | None,
    *,
    device: object,
    n_threads: object,
    verbose: bool = False,
    distances: bool = False,
    group: Group | None = None,
) -> tuple[KMeansResult, Any]:
    """Returns arrays that `points.result` has yet to finish, and how many clusters got no point."""
    progress = _Progress() if verbose else None
    problems = x if isinstance(x, list) else [x]
    points = problems[0]
    request = request_for(points, device, n_threads, progress)
    (batch, rows, d), k = sizes_of(x), options.k
    if start is None and k > min(rows) and not group:
        where = f" of x[{rows.index(min(rows))}]" if len(rows) > 1 else ""
        raise ValueError(f"k = {k} must be from 1 to the n = {min(rows)} points{where}; choose another k")
    each_row = (sum(rows),) if len(rows) > 1 else (*batch, *rows)
    shapes = [((*batch, k, d), "float64"), (each_row, "int32"), ((*batch, k), "int64"), (each_row, "float64")]
    (centres, labels, counts, *squares), answer = zip(
        *(points.output(*own) for own in shapes[: 3 + distances]), strict=True
    )
    tables = [(own.exported(), own.type) for own in problems]
    summaries, gpu = _engine.fit(tables, exported(start), exported(weights), options, answer, request, None, group)
    fields: Any = zip(*summaries, strict=True) if batch else summaries[0]
    inertia, iterations, converged, strategy, notices, unused = fields
    place = "cpu" if gpu < 0 else f"cuda:{gpu}"
    if progress:
        ending = "solved" if batch else f"inertia {inertia:.10g} after {iterations} iterations"
        progress.say(f"{ending}, on {place}")
    if batch:
        inertia, iterations, converged = np.array(inertia), np.array(iterations), np.array(converged)
        strategy = list(strategy)
    result = KMeansResult(centres, labels, inertia, iterations, converged, counts, list(notices), strategy, place)
    if distances:
        with points.library.working_on(points.array):
            result = dataclasses.replace(result, distances=library_of(squares[0]).xp.sqrt(squares[0]))
    return result, unused


def kmeans(
    x: Array,
    k: int,
    *,
    init: str | Array = "auto",
    passes: int | None = None,
    weights: Array | None = None,
    max_iter: int = 300,
    tol: float = 0,
    empty: Literal["keep", "relocate"] = "keep",
    seed: int = 1,
    restarts: int = 1,
    metric: Literal["euclidean", "cosine"] = "euclidean",
    integer_centroids: bool = False,
    size_min: int | None = None,
    size_max: int | None = None,
    return_distances: bool = False,
    group: Any = None,
    device: str = "auto",
    n_threads: int | None = None,
    verbose: bool = False,
) -> KMeansResult:
    """Runs Lloyd's k-means, and returns the same bits on any device and any number of threads.

    Parameters
    ----------
    x : array, (n, d) or (batch, n, d); or a list of arrays, (n, d)
        The points: an array of NumPy, PyTorch, CuPy or JAX, a DataFrame, or SciPy's sparse rows. Each problem of a
        batch gets the answer that it would get alone. The problems of a list may differ in n.
    k : int
        The number of clusters.
    init : str or array, (k, d) or (batch, k, d)
        The first centroids, or how to choose them: "search", "k-means++", "sampled-kmeans++", "median-cut", "random"
        or "first". "auto" chooses by n, d and k, and for one column finds the optimal clusters.
    passes : int or None
        How often the search goes over the points. More passes give a lower inertia. A number also makes "auto" search.
    weights : array, (n,) or (batch, n); or a list with an array for each problem
        Not negative, and not all zero. Whole weights are the same as repeated rows.
    max_iter : int
        The most rounds to make. With 0 it only labels the points.
    tol : float
        It also stops once the centroids' squared moves add up to at most tol times the columns' mean variance.
    empty : "keep" or "relocate"
        Whether an empty cluster keeps its centroid, or takes the point that is farthest from its own.
    seed, restarts : int
        It tries `restarts` seeds from `seed` on, and keeps the least inertia.
    metric : "euclidean" or "cosine"
        With "cosine", the rows and the centroids are scaled to unit length.
    integer_centroids : bool
        Truncates each mean. The points must be whole numbers, and not negative.
    size_min, size_max : int or None
        Every cluster gets at least and at most so many points. They do not go with weights or sparse rows.
    return_distances : bool
        Whether the result has each point's distance from its own centroid.
    group : an mpi4py communicator, a torch.distributed group, or None
        All its ranks make the call, each with its own rows and weights, or with no rows. The answer is that of all the
        rows in the order of the ranks, and the labels and distances are of the rank's own.
    device : str
        "cpu", "cuda", a card such as "cuda:1", or "auto" for the one that is expected to finish first. Points that
        are on a GPU stay there.
    n_threads : int or None
        None follows OMP_NUM_THREADS and threadpoolctl, and otherwise takes every allowed core.
    verbose : bool
        Prints its progress.

    Raises
    ------
    ValueError, TypeError
        For bad input, with the cause.

    Examples
    --------
    >>> kmeans([[0.0], [1.0], [10.0], [11.0]], 2, init="first").centroids.tolist()
    [[0.5], [10.5]]
    """
    with together(group) as ranks:
        options = options_of(whole("k", k, 1), round_limit(max_iter, 0), tol, metric, empty, passes)
        options.seed = whole("seed", seed, 0, 2**64 - 1)
        options.restarts = whole("restarts", restarts, 1)
        options.integer_centroids = bool(integer_centroids)
        bound_sizes(options, size_min, size_max)
        problems = [] if ranks else problems_of(x, "x")
        points = problems[0] if problems else points_of(x, "x", batches=not ranks, sparse=True, shard=bool(ranks))
        batch, rows, d = sizes_of(problems or points)
        start = None
        if isinstance(init, str):
            options.init = one_of("init", init, STARTS)
        else:
            start = doubles_for(points, init, "init", (options.k, d), (*batch, options.k, d))
        if weights is not None and problems and (len(rows) > 1 or is_list_of(weights, 1)):
            weights = weights_for_each(problems, weights, "weights")
        elif weights is not None:
            weights = doubles_for(points, weights, "weights", (*rows,), (*batch, *rows))
        result, _ = solve(
            problems or points,
            options,
            start,
            weights,
            device=device,
            n_threads=n_threads,
            verbose=bool(verbose),
            distances=bool(return_distances),
            group=ranks,
        )
    by_row = ["labels", "distances"] if return_distances else ["labels"]
    names = ["centroids", "counts", *by_row] + (["inertia", "iterations", "converged"] if batch else [])
    arrays = {name: points.result(getattr(result, name)) for name in names}
    if len(rows) > 1:
        spans = list(itertools.pairwise(itertools.accumulate(rows, initial=0)))
        arrays |= {name: [arrays[name][first:end] for first, end in spans] for name in by_row}
    return dataclasses.replace(result, **arrays)
