"""mlpack's exact accelerations of Lloyd's algorithm."""

from typing import ClassVar

import mlpack
import numpy as np
from kmbench_worker import Clusters, KMeans, Shape
from peer_support import require_rounds


class Hamerly(KMeans):
    source = f"mlpack {mlpack.__version__}"
    summary = "kmeans, Hamerly's algorithm"
    algorithm: ClassVar[str] = "hamerly"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_rounds(shape)
        return shape.n * (24 * shape.d + 128)  # it works on copies in float64, and two of the algorithms on a tree

    def solve(self) -> None:
        job = self.job
        found = mlpack.kmeans(
            clusters=job.k,
            input_=job.points.astype(np.float64, copy=False),
            initial_centroids=job.start,
            algorithm=self.algorithm,
            max_iterations=job.max_iter,
            allow_empty_clusters=True,  # the contract's rule, and its fastest
            labels_only=True,
        )
        centres = found["centroid"].copy()  # it borrows the start's memory, and does not keep that alive
        # It does not say how many rounds it made, so it is credited with all.
        self.answer = Clusters(centres, found["output"].ravel(), job.max_iter)

    def fetch(self) -> Clusters:
        return self.answer


class Elkan(Hamerly):
    summary = "kmeans, Elkan's algorithm"
    algorithm = "elkan"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        return super().offer(shape) + 8 * (shape.n + shape.k) * shape.k


class PellegMoore(Hamerly):
    summary = "kmeans, Pelleg and Moore's k-d tree"
    algorithm = "pelleg-moore"


class DualTree(Hamerly):
    summary = "kmeans, Curtin's dual trees"
    algorithm = "dualtree"
