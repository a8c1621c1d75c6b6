"""pykdtree, whose queries run under OpenMP."""

from importlib.metadata import version

import numpy as np
from kmbench_worker import Declined, Neighbours, Shape
from peer_support import Index, answer_bytes, float32_copy_bytes, require_few_columns, without_self
from pykdtree.kdtree import KDTree


class PyKDTree(Index):
    source = f"pykdtree {version('pykdtree')}"
    summary = "KDTree, in float32 unless the data is float64"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_few_columns(shape)
        if shape.d > 127:
            raise Declined("it takes at most 127 columns")
        return float32_copy_bytes(shape) + answer_bytes(shape)

    def build(self) -> None:
        job = self.job
        self.points = job.points if job.type == "float64" else job.points.astype(np.float32, copy=False)
        self.tree = KDTree(self.points)

    def search(self) -> None:
        job = self.job
        if job.queries is not None:
            queries = job.queries.astype(self.points.dtype, copy=False)
            self.answer = Neighbours(*reversed(self.tree.query(queries, k=job.k)))
            return
        distances, indices = self.tree.query(self.points, k=job.k + 1)
        self.answer = Neighbours(without_self(indices, np.arange(job.n, dtype=indices.dtype)), distances[:, 1:])
