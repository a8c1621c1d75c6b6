"""Each point's distance from each centre, by the points' own library and on their device.

A matrix product in float64 gives |x|² - 2 x·c + |c|², which cancels where x is near c. Those few distances are worked
out again from the differences.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ._input import Points
from ._libraries import Array

# A squared distance below this share of |x|² + |c|² has lost 16 bits or more.
LEAST_SHARE = 2.0**-16
HOST_BLOCK_VALUES = 1 << 18
GPU_BLOCK_VALUES = 1 << 24
LEAST_BLOCK_ROWS = 256  # for the product's speed


def _squared_lengths(rows: Array) -> Array:
    return (rows * rows).sum(1)


def _unit_rows(rows: Array) -> Array:
    rows = rows / abs(rows).sum(1)[:, None]  # so that no square underflows
    return rows / (_squared_lengths(rows) ** 0.5)[:, None]


def _blocks(points: Points, host_centres: NDArray[np.float64], cosine: bool) -> Iterator[Array]:
    library = points.library
    centres = points.like(host_centres)
    origin = points.like(np.median(host_centres, axis=0))
    shifted = centres - origin
    doubled, centre_squares = (-2 * shifted).T, _squared_lengths(shifted)
    values = HOST_BLOCK_VALUES if points.gpu is None else GPU_BLOCK_VALUES
    step = max(LEAST_BLOCK_ROWS, values // max(host_centres.shape))
    for first in range(0, len(points.array), step):
        rows = library.converted(points.array[first : first + step], "float64")
        rows = _unit_rows(rows) if cosine else rows
        moved = rows - origin
        sizes = _squared_lengths(moved)[:, None] + centre_squares
        squares = moved @ doubled
        squares += sizes
        sizes *= LEAST_SHARE
        near_rows, near_centres = library.xp.where(squares < sizes)
        for at in range(0, len(near_rows), step):
            pairs = near_rows[at : at + step], near_centres[at : at + step]
            squares = library.with_values(squares, pairs, _squared_lengths(rows[pairs[0]] - centres[pairs[1]]))
        # Unit vectors are at most 2 apart, which rounding could pass.
        yield library.xp.sqrt(library.xp.clip(squares, None, 4) if cosine else squares)


def distances(points: Points, centres: NDArray[np.float64], cosine: bool, type_name: str) -> Array:
    """For points that the engine has accepted. With `cosine` they are the distances between unit vectors."""
    with points.library.working_on(points.array):
        blocks = _blocks(points, _unit_rows(centres) if cosine else centres, cosine)
        return points.library.stacked(blocks, points.array, len(centres), type_name)
