"""Nearest neighbours as a function."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._input import Points, exported, points_of, real_array
from ._libraries import Array
from ._options import one_of, request_for, whole

ANSWER_BYTES = 8 + 4 + 8  # for each neighbour: its distance, and its index from the engine and in int64


def require_memory(size: int, what: str, remedy: str) -> None:
    if size > _engine.total_bytes():
        raise MemoryError(f"{what} needs {size / 1e9:,.1f} GB, more than there is; {remedy}")


def require_room_for(queries: Points, k: int) -> None:
    require_memory(ANSWER_BYTES * queries.n * k, "the answer", "give fewer queries at a time")


def request_to(index: _engine.Index, queries: Points) -> _engine.Request:
    if queries.gpu not in (None, index.gpu):
        place = "the CPU" if index.gpu < 0 else f"cuda:{index.gpu}"
        raise ValueError(f"the queries are on cuda:{queries.gpu}, and the index on {place}; move one of them")
    return request_for(queries, "auto", None)


def nearest(index: _engine.Index, queries: Points, k: int, *, own: bool) -> tuple[Array, Array]:
    """Returns arrays that `queries.result` has yet to finish. With `own`, the queries are the index's points."""
    request = request_to(index, queries)
    distances, distances_out = queries.output((queries.n, k), "float64")
    indices, indices_out = queries.output((queries.n, k), "int32")
    index.search(None if own else queries.exported(), queries.type, distances_out, indices_out, request)
    if queries.gpu is None:
        return distances, indices.astype(np.int64)
    with queries.library.working_on(indices):
        return distances, queries.library.converted(indices, "int64")


def _mask_for(points: Points, mask: Array) -> NDArray[np.uint8]:
    array, library = real_array(mask, "mask")
    if library.type_of(array) != "bool":
        raise TypeError(f"mask holds {array.dtype}, and must hold a boolean for each row of x")
    if tuple(array.shape) != (points.n,):
        raise ValueError(f"mask has the shape {tuple(array.shape)}, and must have ({points.n},)")
    return np.ascontiguousarray(library.to_numpy(array)).view(np.uint8)


def knn(
    x: Array,
    queries: Array | None,
    k: int,
    *,
    metric: Literal["euclidean", "sqeuclidean", "cosine", "inner_product"] = "euclidean",
    mask: Array | None = None,
    device: str = "auto",
    n_threads: int | None = None,
) -> tuple[Array, Array]:
    """Finds each query's k nearest rows of x, exactly, and with the same bits on any device.

    Parameters
    ----------
    x : array, (n, d)
        An array of NumPy, PyTorch, CuPy or JAX, or a DataFrame.
    queries : array, (m, d), or None
        With None the rows of x are the queries, and none is its own neighbour.
    k : int
    metric : "euclidean", "sqeuclidean", "cosine" or "inner_product"
        The cosine distance is 1 - cos. "inner_product" returns the products, with the largest first.
    mask : array of bool, (n,)
        Only the rows for which it is true are returned. It must allow k of them.
    device : str
        "cpu", "cuda", a card such as "cuda:1", or "auto" for the one that is expected to finish first. Arrays that are
        on a GPU stay there.
    n_threads : int or None
        None follows OMP_NUM_THREADS and threadpoolctl, and otherwise takes every allowed core.

    Returns
    -------
    distances : array of float64, (m, k)
    indices : array of int64, (m, k)
        In order of distance, and then of index. Both are of the queries' kind, on their device.

    Examples
    --------
    >>> distances, indices = knn([[0.0], [1.0], [10.0]], [[8.0]], 2)
    >>> distances.tolist(), indices.tolist()
    ([[2.0, 7.0]], [[2, 1]])
    """
    k, chosen = whole("k", k, 1), one_of("metric", metric, _engine.Metric.__members__)
    points = points_of(x, "x", batches=False)
    asked = points if queries is None else points_of(queries, "queries", batches=False)
    allowed = None if mask is None else _mask_for(points, mask)
    n, d = points.array.shape
    if asked.array.shape[1] != d:
        raise ValueError(f"the queries have {asked.array.shape[1]} columns, and x has {d}")
    if k > n - (queries is None):
        raise ValueError(f"k = {k} is too many: x has {n} rows{', and none is its own neighbour' * (queries is None)}")
    require_room_for(asked, k)
    request = request_for(asked if points.gpu is None else points, device, n_threads)
    expected = k, 0 if queries is None else asked.n
    index = _engine.Index(points.exported(), points.type, chosen, exported(allowed), expected, request)
    distances, indices = nearest(index, asked, k, own=queries is None)
    return asked.result(distances), asked.result(indices)
