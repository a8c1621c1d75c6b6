import enum
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

version: str
built_with_cuda: bool

class Backend(enum.Enum):
    cpu = 0
    cuda = 1

class Metric(enum.Enum):
    euclidean = 0
    cosine = 1

class Empty(enum.Enum):
    keep = 0
    relocate = 1

class Request:
    def __init__(
        self,
        backend: Backend | None,
        gpu: int | None,
        threads: int,
        hears_signals: bool,
        progress: Callable[[int, int, int], None] | None,
    ) -> None: ...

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

class Index:
    gpu: int  # -1 for the CPU
    is_inherited: bool  # through a fork, after which it cannot be used
    def __init__(self, points: object, type: str, metric: Metric, k: int, request: Request) -> None: ...
    # Returns the flat distances and neighbours.
    def search(
        self, queries: object | None, type: str, k: int, request: Request
    ) -> tuple[NDArray[np.float64], NDArray[np.uint32]]: ...

# Returns the flat centres, labels and counts; each problem's inertia, rounds, convergence, strategy and notices; and
# the GPU's number, or -1.
def fit(
    points: object,
    type: str,
    start: NDArray[np.float64] | None,
    weights: NDArray[np.float64] | None,
    options: Options,
    request: Request,
) -> tuple[
    NDArray[np.float64], NDArray[np.int32], NDArray[np.int64], list[tuple[float, int, bool, str, list[str]]], int
]: ...
def predict(
    points: object, type: str, centres: NDArray[np.float64], metric: Metric, request: Request
) -> NDArray[np.int32]: ...
def why_no_gpu(gpu: int) -> str: ...
