"""SciPy's k-d tree."""

import numpy as np
import scipy
from kmbench_worker import Nearest, Neighbours, Shape
from peer_support import answer_bytes, require_few_columns, without_self
from scipy.spatial import cKDTree


class SciPy(Nearest):
    source = f"SciPy {scipy.__version__}"
    summary = "cKDTree with sliding-midpoint splits, queried in the tree's order"
    precision = "float64"
    supports = ("k", "queries")

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_few_columns(shape)
        return shape.n * (16 * shape.d + 32) + answer_bytes(shape)

    def solve(self) -> None:
        job = self.job
        # Median splits and shrunken boxes cost more to build than one query of each point repays.
        tree = cKDTree(job.points, balanced_tree=False, compact_nodes=False)
        if job.queries is not None:
            self.answer = Neighbours(*reversed(tree.query(job.queries, k=job.k, workers=job.threads)))
            return
        order = tree.indices  # successive queries then find their nodes in the cache
        distances, indices = tree.query(tree.data.take(order, axis=0), k=job.k + 1, workers=job.threads)
        self.answer = Neighbours(np.empty((job.n, job.k), order.dtype), np.empty((job.n, job.k)))
        self.answer.neighbours[order] = without_self(indices, order)
        self.answer.distances[order] = distances[:, 1:]

    def fetch(self) -> Neighbours:
        return self.answer
