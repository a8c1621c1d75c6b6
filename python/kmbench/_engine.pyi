import enum
from collections.abc import Callable, Sequence
from typing import overload

import numpy as np
from numpy.typing import NDArray

version: str
built_with_cuda: bool
history_columns: int

class Backend(enum.Enum):
    cpu = 0
    cuda = 1

class Metric(enum.Enum):
    euclidean = 0
    cosine = 1
    inner_product = 2
    sqeuclidean = 3

class Empty(enum.Enum):
    keep = 0
    relocate = 1

class Request:
    threads: int
    def __init__(
        self,
        backend: Backend | None,
        gpu: int | None,
        threads: int,
        hears_signals: bool,
        progress: Callable[[int, int, int], None] | None,
        stream: int,
        memory: object,
    ) -> None: ...

class Array:
    @overload
    def __init__(self, exported: object, /) -> None: ...
    @overload  # on a GPU; the strides are in elements
    def __init__(self, owner: object, address: int, shape: Sequence[int], strides: Sequence[int], /) -> None: ...
    @overload  # in CSR
    def __init__(self, values: object, columns: object, row_starts: object, d: int, owner: object, /) -> None: ...

class Options:
    k: int
    init: str
    seed: int
    restarts: int
    max_iter: int
    integer_centroids: bool
    metric: Metric
    empty: Empty
    tol: float
    passes: int
    size_min: int
    size_max: int

class History:
    rows_seen: int
    greatest_weight: float
    def __init__(self, values: Array, rows_seen: int, greatest_weight: float, moves: bool, /) -> None: ...

class Index:
    gpu: int  # -1 for the CPU
    is_inherited: bool  # through a fork, after which it cannot be used
    # `expected` is the searches' k, and their number of queries or 0.
    def __init__(
        self, points: Array, type: str, metric: Metric, mask: Array | None, expected: tuple[int, int], request: Request
    ) -> None: ...
    # Fills (queries, k) arrays of float64 and of int32.
    def search(
        self, queries: Array | None, type: str, distances: Array, neighbours: Array, request: Request
    ) -> None: ...
    # Returns the flat distances and neighbours, and where each query's begin.
    def search_within(
        self, queries: Array | None, type: str, radius: float, request: Request
    ) -> tuple[NDArray[np.float64], NDArray[np.uint32], NDArray[np.uint64]]: ...

# Each method returns None, and no answer, if `shown` no longer has the bytes that it had.
class Centres:
    is_inherited: bool
    def __init__(
        self, centres: Array, metric: Metric, shown: Array, shown_bytes: int, gpu: int, request: Request, /
    ) -> None: ...
    def predict(self, shown: Array, points: Array, type: str, labels: Array, request: Request, /) -> float | None: ...
    def transform(
        self, shown: Array, points: Array, type: str, distances: Array, narrow: bool, request: Request, /
    ) -> float | None: ...
    def inertia(
        self, shown: Array, points: Array, type: str, weights: Array | None, request: Request
    ) -> float | None: ...

# Fills the answer's centres, labels, counts and any squared distances.
# Returns each problem's inertia, rounds, convergence, strategy, notices
# and number of empty clusters; and the GPU's number, or -1. With a history the points are one batch of a stream,
# and the answer may be the centres alone.
def fit(
    tables: Sequence[tuple[Array, str]],
    start: Array | None,
    weights: Array | None,
    options: Options,
    answer: Sequence[Array],
    request: Request,
    history: History | None,
    group: object,
) -> tuple[list[tuple[float, int, bool, str, list[str], int]], int]: ...

# Returns rank 0's value. It raises on all the ranks if any gives a failure.
def agree(group: object, value: int, failure: str, is_bad_input: bool) -> int: ...

# The GPU on which to apply k centres to points in host memory, or -1.
def place_to_apply(points: Array, type: str, k: int, request: Request, /) -> int: ...
def why_no_gpu(gpu: int) -> str: ...

# The machine's memory, or the container's limit if that is less.
def total_bytes() -> int: ...
