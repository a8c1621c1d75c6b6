"""pykdtree, whose queries run under OpenMP."""

from importlib.metadata import version

import numpy as np
from kmbench_worker import Declined, Nearest, Neighbours, Shape
from peer_support import float32_copy_bytes, nearest_other
from pykdtree.kdtree import KDTree


class PyKDTree(Nearest):
    source = f"pykdtree {version('pykdtree')}"
    summary = "KDTree, in float32 unless the data is float64"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.d > 127:
            raise Declined("it takes at most 127 columns")
        return float32_copy_bytes(shape) + 64 * shape.n

    def solve(self) -> None:
        job = self.job
        points = job.points if job.type == "float64" else job.points.astype(np.float32, copy=False)
        distances, indices = KDTree(points).query(points, k=2)
        self.answer = Neighbours(nearest_other(indices, np.arange(job.n, dtype=indices.dtype)), distances[:, 1].copy())

    def fetch(self) -> Neighbours:
        return self.answer
