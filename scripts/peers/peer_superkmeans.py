"""SuperKMeans, which prunes centres by a randomly rotated prefix of the columns. It takes no start."""

from typing import ClassVar

import numpy as np
import superkmeans
from kmbench_worker import Clusters, Declined, KMeans, Shape
from peer_support import float32_copy_bytes, require_rounds


class SuperKMeans(KMeans):
    source = f"SuperKMeans {superkmeans.__version__}"
    summary = "every round on every point, in float32, from a start of its own"
    promise = "approximate"
    quantizer: ClassVar[str] = "f32"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_rounds(shape)
        return float32_copy_bytes(shape) + shape.n * (5 * shape.d + 32)  # a rotated copy, and its codes

    def solve(self) -> None:
        job = self.job
        points = job.points.astype(np.float32, copy=False)
        model = superkmeans.SuperKMeans(
            job.k,
            job.d,
            hierarchical=False,
            quantizer=self.quantizer,
            iters=job.max_iter,
            sampling_fraction=1.0,
            max_points_per_cluster=job.n // job.k + 1,  # or it trains on a sample
            n_threads=job.threads,
            early_termination=False,
            full_precision_final_centroids=True,
        )
        centres = model.train(points)
        self.answer = Clusters(centres, model.assign(points, centres), job.max_iter)

    def fetch(self) -> Clusters:
        return self.answer


class RaBitQ(SuperKMeans):
    summary = "every round on every point, on codes of one bit a column, from a start of its own"
    quantizer = "rabitq"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.d % 8:
            raise Declined("it needs a multiple of 8 columns")
        return super().offer(shape)
