"""SciPy's k-d tree."""

import numpy as np
import scipy
from kmbench_worker import Neighbours, Shape
from peer_support import FEW_QUERIES, Index, answer_bytes, require_few_columns, without_self
from scipy.spatial import cKDTree


class SciPy(Index):
    source = f"SciPy {scipy.__version__}"
    summary = "cKDTree with sliding-midpoint splits, queried in the tree's order"
    precision = "float64"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_few_columns(shape)
        return shape.n * (16 * shape.d + 32) + answer_bytes(shape)

    def build(self) -> None:
        # Median splits and shrunken boxes cost more to build than one query of each point repays.
        built_apart = self.job.call != "none"
        self.tree = cKDTree(self.job.points, balanced_tree=built_apart, compact_nodes=built_apart)

    def search(self) -> None:
        job, tree = self.job, self.tree
        if job.queries is not None:
            workers = job.threads if job.n_queries > FEW_QUERIES else 1
            self.answer = Neighbours(*reversed(tree.query(job.queries, k=job.k, workers=workers)))
            return
        order = tree.indices  # successive queries then find their nodes in the cache
        distances, indices = tree.query(tree.data.take(order, axis=0), k=job.k + 1, workers=job.threads)
        self.answer = Neighbours(np.empty((job.n, job.k), order.dtype), np.empty((job.n, job.k)))
        self.answer.neighbours[order] = without_self(indices, order)
        self.answer.distances[order] = distances[:, 1:]
