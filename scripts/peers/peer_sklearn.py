"""scikit-learn's KMeans: Lloyd's, Elkan's, and Lloyd's on the distinct colours of an image. And its neighbours."""

from typing import Any, ClassVar

import numpy as np
import sklearn
import sklearn.cluster
import sklearn.neighbors
from kmbench_worker import Array, Clusters, Declined, Neighbours, Shape
from peer_support import FEW_QUERIES, Index, Model, all_pairs, answer_bytes, sparse_rows

# kmbench has checked the input, and no other implementation checks it again.
sklearn.set_config(assume_finite=True)


def real_bytes(shape: Shape) -> int:
    return 4 if shape.type == "float32" else 8


class Lloyd(Model):
    source = f"scikit-learn {sklearn.__version__}"
    summary = "KMeans, Lloyd's algorithm"
    supports: ClassVar[tuple[str, ...]] = ("fit", "weights", "call", "sparse")
    calls: ClassVar[tuple[str, ...]] = ("fit", "predict", "transform")
    algorithm: ClassVar[str] = "lloyd"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        return super().offer(shape) + shape.n * (2 * shape.d * real_bytes(shape) + 32)

    def estimator(self, **settings: Any) -> Any:
        return sklearn.cluster.KMeans(**settings)

    def fit(self, points: Array, weights: Array | None = None) -> Clusters:
        job = self.job
        start = {"init": job.start, "n_init": 1} if job.fit == "rounds" else {"random_state": job.seed}
        stopping = {} if job.fit == "defaults" else {"tol": 0, "max_iter": job.max_iter}
        model = self.estimator(n_clusters=job.k, algorithm=self.algorithm, copy_x=False, **start, **stopping)
        model.fit(points, sample_weight=weights)
        return Clusters(model.cluster_centers_, model.labels_, model.n_iter_)

    def load(self) -> None:
        self.points = sparse_rows(self.job.points) if self.job.sparse else self.job.points

    def train(self) -> None:
        # Whole numbers go in as they are, and it makes them float64. In float32 its sums of many pixels go wrong.
        self.answer = self.fit(self.points, self.job.weights)

    def trained(self) -> Clusters:
        return self.answer

    def hold(self, centres: Array) -> None:
        centres = centres if self.job.type == "float32" else centres.astype(np.float64)  # as it converts the points
        rows = centres.repeat(2, axis=0)  # Intel's extension leaves a fit of only k rows to scikit-learn
        self.model = self.estimator(n_clusters=len(centres), init=centres, n_init=1, max_iter=1).fit(rows)
        self.model.cluster_centers_ = centres

    def predict(self) -> Any:
        return self.model.predict(self.job.points)

    def transform(self) -> Any:
        return self.model.transform(self.job.points)


class Elkan(Lloyd):
    summary = "KMeans, Elkan's algorithm"
    algorithm = "elkan"
    calls = ("fit",)  # the rest is Lloyd's

    @classmethod
    def offer(cls, shape: Shape) -> int:
        return super().offer(shape) + (shape.n + shape.k) * shape.k * real_bytes(shape)


class MiniBatch(Lloyd):
    supports = ("fit", "weights", "call")
    summary = "MiniBatchKMeans; a round is a pass over the points"
    promise = "approximate"
    calls = ("defaults",)

    def fit(self, points: Array, weights: Array | None = None) -> Clusters:
        job = self.job
        settings: dict[str, Any] = {"init": job.start, "n_init": 1} if job.fit == "rounds" else {}
        if job.fit != "defaults":
            # Its manual asks for 256 rows a thread, so that all have work.
            settings |= {
                "max_iter": job.max_iter,
                "max_no_improvement": None,
                "batch_size": max(1024, 256 * job.threads),
            }
        model = sklearn.cluster.MiniBatchKMeans(job.k, random_state=job.seed, **settings)
        model.fit(points, sample_weight=weights)
        return Clusters(model.cluster_centers_, model.labels_, model.n_iter_)


def packed(points: Array) -> Array:
    """Each row of bytes as one number, whose lowest byte is the first column."""
    keys = points[:, -1].astype(np.int64)
    for column in reversed(range(points.shape[1] - 1)):
        keys <<= 8
        keys |= points[:, column]
    return keys


class Histogram(Lloyd):
    summary = "KMeans on the distinct 8-bit colours, weighted by their counts; the counting is timed"
    supports = ()

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.type != "uint8" or shape.d > 8:
            raise Declined("it takes only uint8 data of at most 8 columns")
        return super().offer(shape) + 64 * shape.n

    def train(self) -> None:
        job = self.job
        keys = packed(job.points)
        possible = 256**job.d
        tabulate = possible <= min(16 * job.n, 1 << 24)  # a table beats a sort unless it is far larger than the data
        if tabulate:
            counts = np.bincount(keys)
            distinct = np.flatnonzero(counts)
            counts = counts[distinct]
        else:
            distinct, keys, counts = np.unique(keys, return_inverse=True, return_counts=True)
        if len(distinct) < job.k:  # it refuses fewer rows than clusters
            super().train()
            return
        found = self.fit(distinct.astype("<i8").view(np.uint8).reshape(-1, 8)[:, : job.d], counts)
        table = np.empty(possible if tabulate else len(distinct), np.min_scalar_type(job.k - 1))
        table[distinct if tabulate else slice(None)] = found.labels
        self.answer = found._replace(labels=table.take(keys))


class Knn(Index):
    source = Lloyd.source
    summary = "NearestNeighbors: a k-d tree up to 15 columns, and a matrix product beyond"

    @staticmethod
    def work_of(shape: Shape) -> float:
        return all_pairs(shape) if shape.d > 15 else 1.5e5 * shape.n * shape.d

    @classmethod
    def offer(cls, shape: Shape) -> int:
        return 16 * shape.n * (shape.d + 2) + 2 * answer_bytes(shape)

    def estimator(self, **settings: Any) -> Any:
        return sklearn.neighbors.NearestNeighbors(**settings)

    def build(self) -> None:
        job = self.job
        threads = job.threads if job.d > 15 or (job.n_queries or job.n) > FEW_QUERIES else 1
        self.model = self.estimator(n_neighbors=job.k, n_jobs=threads).fit(job.points)

    def search(self) -> None:
        self.answer = Neighbours(*reversed(self.model.kneighbors(self.job.queries)))
