"""NVIDIA cuVS's k-means. Written from the source of cuVS 26.10, and not yet run on a GPU."""

from importlib.metadata import version

import cupy
import numpy as np
from cuvs.cluster import kmeans
from cuvs.common import Resources
from kmbench_worker import Clusters, KMeans, Shape
from peer_support import require_device_memory, require_rounds

RESOURCES = Resources()  # its stream and library handles; like a context, it is made outside the timers


class CuVS(KMeans):
    source = f"cuVS {version('cuvs-cu13')}"
    summary = "kmeans.fit, then predict for the labels (untested)"
    hardware = "gpu"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_rounds(shape)
        item = np.dtype(shape.type).itemsize
        require_device_memory(shape.n * (shape.d * (item + max(item, 4)) + 48), cupy.cuda.Device().mem_info[0])
        return 4 * shape.n

    def load(self) -> None:
        self.points = cupy.asarray(self.job.points)
        self.start = cupy.asarray(self.job.start)

    def solve(self) -> None:
        job = self.job
        real = cupy.float64 if job.type == "float64" else cupy.float32
        points = self.points.astype(real, copy=False)
        self.centres = self.start.astype(real)
        self.labels = cupy.empty(job.n, cupy.int32)
        cupy.cuda.Device().synchronize()  # cuVS works on a stream of its own
        # It refuses a tolerance of 0.
        params = kmeans.KMeansParams(n_clusters=job.k, init_method="Array", max_iter=job.max_iter, tol=1e-30, n_init=1)
        rounds = kmeans.fit(params, points, self.centres, resources=RESOURCES)[2]
        self.iterations = min(int(rounds), job.max_iter)  # its counter may end one past the limit
        kmeans.predict(params, points, self.centres, labels=self.labels, resources=RESOURCES)

    def fetch(self) -> Clusters:
        return Clusters(self.centres.get(), self.labels.get(), self.iterations)
