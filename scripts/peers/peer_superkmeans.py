"""SuperKMeans, which prunes centres by a randomly rotated prefix of the columns. It takes no start."""

from typing import Any, ClassVar

import numpy as np
import superkmeans
from kmbench_worker import Clusters, Declined, KMeans, Shape
from peer_support import float32_copy_bytes, require_rounds


class SuperKMeans(KMeans):
    source = f"SuperKMeans {superkmeans.__version__}"
    summary = "every round on every point, in float32, from a start of its own"
    promise = "approximate"
    supports = ("fit",)
    quantizer: ClassVar[str] = "f32"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_rounds(shape)
        return float32_copy_bytes(shape) + shape.n * (5 * shape.d + 32)  # a rotated copy, and its codes

    def settings(self) -> dict[str, Any]:
        job = self.job
        return {
            "hierarchical": False,
            "quantizer": self.quantizer,
            "sampling_fraction": 1.0,
            "max_points_per_cluster": job.n // job.k + 1,  # or it trains on a sample
            "full_precision_final_centroids": True,
        } | ({} if job.fit == "defaults" else {"iters": job.max_iter, "early_termination": False})

    def rounds_of(self, model: Any) -> int:
        return self.job.max_iter if self.job.fit != "defaults" else len(model.iteration_stats)

    def solve(self) -> None:
        job = self.job
        points = job.points.astype(np.float32, copy=False)
        model = superkmeans.SuperKMeans(job.k, job.d, n_threads=job.threads, **self.settings())
        centres = model.train(points)
        self.answer = Clusters(centres, model.assign(points, centres), self.rounds_of(model))

    def fetch(self) -> Clusters:
        return self.answer


class Defaults(SuperKMeans):
    summary = "with its default sample and hierarchy, in float32, from a start of its own"

    def settings(self) -> dict[str, Any]:
        rounds = self.job.max_iter
        return {} if self.job.fit == "defaults" else {"iters": rounds, "iters_fineclustering": rounds}


class RaBitQ(SuperKMeans):
    summary = "every round on every point, on codes of one bit a column, from a start of its own"
    quantizer = "rabitq"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.d % 8:
            raise Declined("it needs a multiple of 8 columns")
        return super().offer(shape)
