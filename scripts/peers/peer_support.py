"""What several adapters share."""

from typing import Any

import numpy as np
from kmbench_worker import Declined, Shape


def require_rounds(shape: Shape) -> None:
    if shape.max_iter < 1:
        raise Declined("it cannot make zero rounds")
    if shape.k > shape.n:
        raise Declined("it needs at least k points")


def float32_copy_bytes(shape: Shape) -> int:
    return 0 if shape.type == "float32" else 4 * shape.n * shape.d


def require_device_memory(needed: int, free: int) -> None:
    if needed > free:
        raise Declined(f"it needs {needed / 1e9:.1f} GB of device memory, and {free / 1e9:.1f} GB is free")


def require_few_columns(shape: Shape) -> None:
    if shape.d > 32 and (shape.k > 1 or shape.n_queries):
        raise Declined("a k-d tree prunes next to nothing in more than 32 columns")


def all_pairs(shape: Shape) -> float:
    return float(shape.n) * (shape.n_queries or shape.n) * (shape.d + 32)


def answer_bytes(shape: Shape) -> int:
    return 32 * (shape.n_queries or shape.n) * (shape.k + 1)


def without_self(indices: Any, asked: Any, array_module: Any = np) -> Any:
    """Of the k + 1 nearest to each point asked about, the k that are not that point.

    A duplicate may come before the point itself, and then takes its place. Either way the first distance goes.
    """
    return array_module.where(indices[:, 1:] == asked[:, None], indices[:, :1], indices[:, 1:])
