"""SciPy's k-d tree."""

import numpy as np
import scipy
from kmbench_worker import Nearest, Neighbours, Shape
from peer_support import nearest_other
from scipy.spatial import cKDTree


class SciPy(Nearest):
    source = f"SciPy {scipy.__version__}"
    summary = "cKDTree with sliding-midpoint splits, queried in the tree's order"
    precision = "float64"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        return shape.n * (16 * shape.d + 96)

    def solve(self) -> None:
        # Median splits and shrunken boxes cost more to build than one query of each point repays.
        tree = cKDTree(self.job.points, balanced_tree=False, compact_nodes=False)
        order = tree.indices  # successive queries then find their nodes in the cache
        distances, indices = tree.query(tree.data.take(order, axis=0), k=2, workers=self.job.threads)
        self.answer = Neighbours(np.empty_like(order), np.empty(self.job.n))
        self.answer.neighbours[order] = nearest_other(indices, order)
        self.answer.distances[order] = distances[:, 1]

    def fetch(self) -> Neighbours:
        return self.answer
