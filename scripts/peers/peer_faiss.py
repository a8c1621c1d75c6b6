"""FAISS's k-means on the CPU."""

import faiss
import numpy as np
from kmbench_worker import Clusters, Declined, KMeans, Shape
from peer_support import float32_copy_bytes, require_rounds


class Faiss(KMeans):
    source = f"FAISS {faiss.__version__}"
    summary = "Kmeans on every point, in float32"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_rounds(shape)
        if shape.n == shape.k:
            raise Declined("with as many clusters as points it ignores the start")
        return float32_copy_bytes(shape) + 32 * shape.n

    def solve(self) -> None:
        job = self.job
        faiss.omp_set_num_threads(job.threads)
        points = job.points.astype(np.float32, copy=False)
        model = faiss.Kmeans(
            job.d,
            job.k,
            niter=job.max_iter,
            min_points_per_centroid=1,
            max_points_per_centroid=job.n // job.k + 1,  # or it trains on a sample
            check_input_data_for_NaNs=False,
        )
        model.train(points, init_centroids=job.start.astype(np.float32))
        self.answer = Clusters(model.centroids, model.assign(points)[1], len(model.obj))

    def fetch(self) -> Clusters:
        return self.answer
