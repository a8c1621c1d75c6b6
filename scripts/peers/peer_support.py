"""What several adapters share."""

import importlib
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from kmbench_worker import Array, Clusters, Declined, Distances, KMeans, Nearest, Neighbours, Shape

FEW_QUERIES = 500  # a k-d tree answers so many before Python has started its threads
FEWEST_WIDE_COLUMNS = 16


class Model(KMeans):
    """A library's k-means, which may also apply its centres. For a fit of no rounds it predicts from the start."""

    supports: ClassVar[tuple[str, ...]] = ("call",)
    # "defaults" is a default fit alone. "predict" and "transform" need methods of those names.
    calls: ClassVar[tuple[str, ...]] = ("fit",)
    applied: Any

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.call == "none":
            require_rounds(shape)
            return 0
        call = "predict" if shape.call == "fit" and shape.max_iter == 0 else shape.call
        if call not in cls.calls and not (call == "fit" and shape.fit == "defaults" and "defaults" in cls.calls):
            raise Declined("it has no such call, or another peer of its library makes it")
        return 0

    @abstractmethod
    def train(self) -> None: ...

    @abstractmethod
    def trained(self) -> Clusters: ...

    def hold(self, centres: Array) -> None:
        """Makes the model that `predict` and `transform` use."""

    def on_host(self, array: Any) -> Array:
        return np.asarray(array)

    def build(self) -> None:
        if self.job.max_iter == 0:
            self.hold(self.job.start.astype(np.float64 if self.job.type == "float64" else np.float32))

    def solve(self) -> None:
        if self.job.max_iter > 0:
            self.train()
        else:
            self.applied = getattr(self, "transform" if self.job.call == "transform" else "predict")()

    def fetch(self) -> Clusters | Distances:
        if self.job.max_iter > 0:
            return self.trained()
        applied = self.on_host(self.applied)
        return Distances(applied) if self.job.call == "transform" else Clusters(self.job.start, applied, 0)


class Index(Nearest):
    """A library's neighbour search. Outside a whole call, `solve` builds the index too."""

    supports: ClassVar[tuple[str, ...]] = ("k", "queries", "call")
    answer: Neighbours

    @abstractmethod
    def search(self) -> None: ...

    def solve(self) -> None:
        if self.job.call == "none":
            self.build()
        self.search()

    def fetch(self) -> Neighbours:
        return self.answer


def require_rounds(shape: Shape) -> None:
    if shape.max_iter < 1:
        raise Declined("it cannot make zero rounds")
    if shape.k > shape.n:
        raise Declined("it needs at least k points")


def e_means_settings(shape: Shape, law: str) -> dict[str, Any]:
    """With its defaults it chooses between its two batch laws itself, unless it is asked for the slower."""
    if shape.fit == "defaults":
        return {"batch_law": law} if law == "quality" else {}
    return {"batch_law": law, "nepochs": shape.max_iter}


def sparse_rows(points: Array) -> Any:
    return importlib.import_module("scipy.sparse").csr_array(points)


def float32_copy_bytes(shape: Shape) -> int:
    return 0 if shape.type == "float32" else 4 * shape.n * shape.d


def require_device_memory(needed: int, free: int) -> None:
    if needed > free:
        raise Declined(f"it needs {needed / 1e9:.1f} GB of device memory, and {free / 1e9:.1f} GB is free")


def require_few_columns(shape: Shape) -> None:
    if shape.d > 32 and (shape.k > 1 or shape.n_queries):
        raise Declined("a k-d tree prunes next to nothing in more than 32 columns")


def require_many_columns(shape: Shape) -> None:
    if shape.d < FEWEST_WIDE_COLUMNS:
        raise Declined(f"in fewer than {FEWEST_WIDE_COLUMNS} columns its 11-bit arithmetic cannot tell near rows apart")


def all_pairs(shape: Shape) -> float:
    return float(shape.n) * (shape.n_queries or shape.n) * (shape.d + 32)


def answer_bytes(shape: Shape) -> int:
    return 32 * (shape.n_queries or shape.n) * (shape.k + 1)


def without_self(indices: Any, asked: Any, array_module: Any = np) -> Any:
    """Of the k + 1 nearest to each point asked about, the k that are not that point.

    A duplicate may come before the point itself, and then takes its place. Either way the first distance goes.
    """
    return array_module.where(indices[:, 1:] == asked[:, None], indices[:, :1], indices[:, 1:])
