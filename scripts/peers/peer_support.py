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


def nearest_other(indices: Any, asked: Any, array_module: Any = np) -> Any:
    """Of the two nearest to each point asked about, the one that is not that point.

    A duplicate may come before the point itself. Either way the second distance is the neighbour's.
    """
    return array_module.where(indices[:, 0] == asked, indices[:, 1], indices[:, 0])
