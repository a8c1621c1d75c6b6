"""pykdtree, whose queries run under OpenMP."""

from importlib.metadata import version

import numpy as np
from kmbench_worker import Declined, Nearest, Neighbours, Shape
from peer_support import answer_bytes, float32_copy_bytes, require_few_columns, without_self
from pykdtree.kdtree import KDTree


class PyKDTree(Nearest):
    source = f"pykdtree {version('pykdtree')}"
    summary = "KDTree, in float32 unless the data is float64"
    supports = ("k", "queries")

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_few_columns(shape)
        if shape.d > 127:
            raise Declined("it takes at most 127 columns")
        return float32_copy_bytes(shape) + answer_bytes(shape)

    def solve(self) -> None:
        job = self.job
        points = job.points if job.type == "float64" else job.points.astype(np.float32, copy=False)
        if job.queries is not None:
            self.answer = Neighbours(
                *reversed(KDTree(points).query(job.queries.astype(points.dtype, copy=False), k=job.k))
            )
            return
        distances, indices = KDTree(points).query(points, k=job.k + 1)
        self.answer = Neighbours(without_self(indices, np.arange(job.n, dtype=indices.dtype)), distances[:, 1:])

    def fetch(self) -> Neighbours:
        return self.answer
