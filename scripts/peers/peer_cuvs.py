"""NVIDIA cuVS's k-means and brute-force search."""

from importlib.metadata import version
from typing import Any, ClassVar

import cupy
import numpy as np
import rmm
from cuvs.cluster import kmeans
from cuvs.common import Resources
from cuvs.distance import pairwise_distance
from cuvs.neighbors import brute_force
from kmbench_worker import Array, Clusters, Declined, Neighbours, Shape
from peer_support import FEWEST_WIDE_COLUMNS, Index, Model, all_pairs, answer_bytes, require_device_memory, without_self

# Its manual asks for a pool. This one gives back all but 2 GiB, since other workers share the card.
rmm.mr.set_current_device_resource(rmm.mr.CudaAsyncMemoryResource(release_threshold=2 << 30))
RESOURCES = Resources()  # its library handles; like a context, they are made outside the timers
cupy.cuda.Stream.ptds.use()  # the stream that cuVS works on


def require_room(shape: Shape) -> None:
    item = np.dtype(shape.type).itemsize
    require_device_memory(shape.n * (shape.d * (item + max(item, 4)) + 48), cupy.cuda.Device().mem_info[0])


class CuVS(Model):
    source = f"cuVS {version('cuvs-cu13')}"
    summary = "kmeans.fit, then predict for the labels"
    hardware = "gpu"
    supports = ("fit", "call")
    calls: ClassVar[tuple[str, ...]] = ("fit", "predict", "transform")

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_room(shape)
        return super().offer(shape) + 4 * shape.n

    def load(self) -> None:
        self.real = cupy.float64 if self.job.type == "float64" else cupy.float32
        self.points = cupy.asarray(self.job.points)
        self.start = cupy.asarray(self.job.start)

    def train(self) -> None:
        job = self.job
        points = self.points.astype(self.real, copy=False)
        # It refuses a tolerance of 0.
        stopping = {} if job.fit == "defaults" else {"max_iter": job.max_iter, "tol": 1e-30}
        start = {"init_method": "Array", "n_init": 1} if job.fit == "rounds" else {}
        self.centres = self.start.astype(self.real) if start else cupy.empty((job.k, job.d), self.real)
        self.params = kmeans.KMeansParams(n_clusters=job.k, **start, **stopping)
        rounds = kmeans.fit(self.params, points, self.centres, resources=RESOURCES)[2]
        self.iterations = min(int(rounds), job.max_iter)  # its counter may end one past the limit
        self.labels = self.labels_of(points)

    def labels_of(self, points: Any) -> Any:
        labels = cupy.empty(self.job.n, cupy.int32)
        kmeans.predict(self.params, points, self.centres, labels=labels, resources=RESOURCES)
        return labels

    def trained(self) -> Clusters:
        return Clusters(self.centres.get(), self.labels.get(), self.iterations)

    def hold(self, centres: Array) -> None:
        self.centres, self.params = cupy.asarray(centres), kmeans.KMeansParams(n_clusters=self.job.k)

    def predict(self) -> Any:
        return self.labels_of(self.points.astype(self.real, copy=False))

    def transform(self) -> Any:
        distances = cupy.empty((self.job.n, self.job.k), self.real)
        pairwise_distance(self.points.astype(self.real, copy=False), self.centres, distances, resources=RESOURCES)
        return distances

    def on_host(self, array: Any) -> Array:
        return np.asarray(array.get())


class Balanced(CuVS):
    summary = "kmeans.fit with hierarchical=True, which evens the sizes and takes no bound, then predict"
    promise = "approximate"
    calls = ("fit",)

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.fit != "defaults":
            raise Declined("it takes no start, and makes its own number of rounds")
        return super().offer(shape)

    def train(self) -> None:
        job = self.job
        points = self.points.astype(self.real, copy=False)
        self.centres = cupy.empty((job.k, job.d), self.real)
        self.params = kmeans.KMeansParams(n_clusters=job.k, hierarchical=True)
        kmeans.fit(self.params, points, self.centres, resources=RESOURCES)
        self.iterations = min(self.params.hierarchical_n_iters, job.max_iter)
        self.labels = self.labels_of(points)


class Knn(Index):
    source = CuVS.source
    summary = "brute_force, from float16 in 16 columns or more, converted in load"
    hardware = "gpu"
    precision = "float16"
    work_of = staticmethod(all_pairs)

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_room(shape)
        return answer_bytes(shape)

    def load(self) -> None:
        job = self.job
        real = cupy.float16 if job.d >= FEWEST_WIDE_COLUMNS else cupy.float32
        self.points = cupy.asarray(job.points).astype(real)
        self.queries = self.points if job.queries is None else cupy.asarray(job.queries).astype(real)
        if not (cupy.isfinite(self.points).all() and cupy.isfinite(self.queries).all()):
            raise Declined("the values are too large for its arithmetic")

    def build(self) -> None:
        self.index = brute_force.build(self.points, resources=RESOURCES)

    def search(self) -> None:
        job = self.job
        size = len(self.queries), job.k + (job.queries is None)
        indices, squares = cupy.empty(size, cupy.int64), cupy.empty(size, cupy.float32)
        brute_force.search(self.index, self.queries, size[1], indices, squares, resources=RESOURCES)
        self.distances = cupy.sqrt(squares[:, -job.k :].clip(0))
        self.indices = indices if job.queries is not None else without_self(indices, cupy.arange(job.n), cupy)

    def fetch(self) -> Neighbours:
        return Neighbours(self.indices.get(), self.distances.get())
