"""SuperKMeans, which prunes centres by a randomly rotated prefix of the columns. It takes no start."""

from typing import Any, ClassVar

import numpy as np
import superkmeans
from kmbench_worker import Array, Clusters, Declined, Shape
from peer_support import Model, float32_copy_bytes

MOST_COLUMNS = 16_384


class SuperKMeans(Model):
    source = f"SuperKMeans {superkmeans.__version__}"
    summary = "every round on every point, in float32, from a start of its own"
    promise = "approximate"
    supports = ("fit", "call")
    calls: ClassVar[tuple[str, ...]] = ("fit", "predict")
    quantizer: ClassVar[str] = "f32"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        super().offer(shape)
        if shape.d > MOST_COLUMNS:
            raise Declined(f"it takes at most {MOST_COLUMNS:,} columns")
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

    def train(self) -> None:
        job = self.job
        points = job.points.astype(np.float32, copy=False)
        model = superkmeans.SuperKMeans(job.k, job.d, n_threads=job.threads, **self.settings())
        centres = model.train(points)
        self.answer = Clusters(centres, model.assign(points, centres), self.rounds_of(model))

    def trained(self) -> Clusters:
        return self.answer

    def hold(self, centres: Array) -> None:
        self.centres = centres.astype(np.float32)
        self.model = superkmeans.SuperKMeans(self.job.k, self.job.d, n_threads=self.job.threads)

    def predict(self) -> Any:
        return self.model.assign(self.job.points.astype(np.float32, copy=False), self.centres)


class Defaults(SuperKMeans):
    summary = "with its default sample and hierarchy, in float32, from a start of its own"
    calls = ("defaults",)

    @classmethod
    def offer(cls, shape: Shape) -> int:
        needed = super().offer(shape)
        if shape.n * 3 // 10 < shape.k:
            raise Declined("its sample of 30% of the points must have at least k")
        return needed

    def settings(self) -> dict[str, Any]:
        rounds = self.job.max_iter
        return {} if self.job.fit == "defaults" else {"iters": rounds, "iters_fineclustering": rounds}


class RaBitQ(SuperKMeans):
    summary = "every round on every point, on codes of one bit a column, from a start of its own"
    quantizer = "rabitq"
    calls = ("fit",)

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.d % 8:
            raise Declined("it needs a multiple of 8 columns")
        return super().offer(shape)
