"""kmbench's own Python package on NumPy arrays, called as its manual shows."""

from functools import cache
from typing import Any, ClassVar

import kmbench
import numpy as np
from kmbench import KMeans, NearestNeighbors  # so that no timed call imports scikit-learn
from kmbench_worker import Array, Clusters, Declined, Neighbours, Shape, Solver
from peer_ceilings import host_ceilings
from peer_support import Index, Model, answer_bytes, sparse_rows

ceilings_for = cache(host_ceilings)


class Package(Solver):
    source = f"kmbench {kmbench.__version__}"
    precision = "exact"
    promise = "exact"
    device: ClassVar[str] = "cpu"
    details: ClassVar[dict[str, str | float | bool]] = {}

    def placed(self, array: Array) -> Any:
        return array

    def on_host(self, array: Any) -> Array:
        return np.asarray(array)

    def ceilings(self) -> dict[str, float]:
        return ceilings_for(self.job.threads)

    def load(self) -> None:
        job = self.job
        self.points = sparse_rows(job.points) if job.sparse else self.placed(job.points)
        self.start = self.placed(job.start)
        self.weights = None if job.weights is None else self.placed(job.weights)
        self.queries = None if job.queries is None else self.placed(job.queries)
        self.where: dict[str, Any] = {"device": self.device, "n_threads": job.threads}
        if job.call != "none":  # nothing times its `load`
            self.details.update(self.ceilings())


class Clustering(Package, Model):
    summary = "the Python package on NumPy arrays: KMeans for a default fit, and otherwise kmeans"
    supports = ("fit", "batch", "weights", "call", "tol", "empty", "size_min", "size_max", "sparse")
    calls = ("fit", "predict", "transform")

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.fit != "rounds" and shape.call != "fit":
            raise Declined("it makes whole fits only as calls")
        if shape.sparse and cls.device != "cpu":
            raise Declined("sparse rows are clustered on the CPU")
        if shape.fit == "defaults" and shape.batch > 1:
            raise Declined("KMeans takes no batch")
        return 2 * shape.n * (shape.d + 16)

    def train(self) -> None:
        job = self.job
        bounds: dict[str, Any] = {"size_min": job.size_min or None, "size_max": job.size_max or None}
        if job.fit == "defaults":
            model = KMeans(job.k, max_iter=job.max_iter, random_state=job.seed, **bounds, **self.where)
            model.fit(self.points, sample_weight=self.weights)
            self.found = model.cluster_centers_, model.labels_, model.n_iter_
            return
        points, weights, start = self.points, self.weights, self.start
        if job.batch > 1:
            points, start = points.reshape(job.batch, -1, job.d), start.reshape(len(start) // job.k, job.k, job.d)
            weights = None if weights is None else weights.reshape(job.batch, -1)
        rules: dict[str, Any] = {"max_iter": job.max_iter, "tol": job.tol, "empty": job.empty, "seed": job.seed}
        init = start if job.fit == "rounds" else job.init
        result = kmbench.kmeans(points, job.k, init=init, weights=weights, **rules, **bounds, **self.where)
        self.found = result.centroids, result.labels, result.iterations

    def trained(self) -> Clusters:
        centres, labels, rounds = self.found
        most = rounds if self.job.batch == 1 else self.on_host(rounds).max()
        return Clusters(self.on_host(centres).reshape(-1, self.job.d), self.on_host(labels).ravel(), most)

    def hold(self, centres: Array) -> None:
        if self.job.call != "fit":  # each centre is the mean of itself
            rows = self.placed(centres)
            self.model = KMeans(self.job.k, init=rows, max_iter=1, empty="keep", **self.where).fit(rows)

    def predict(self) -> Any:
        if self.job.call == "predict":
            return self.model.predict(self.points)
        self.train()
        return self.found[1]

    def transform(self) -> Any:
        return self.model.transform(self.points)


class Search(Package, Index):
    summary = "the Python package on NumPy arrays: NearestNeighbors"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        return shape.n * (10 * shape.d + 32) + answer_bytes(shape)

    def build(self) -> None:
        self.model = NearestNeighbors(self.job.k, **self.where).fit(self.points)

    def search(self) -> None:
        self.distances, self.indices = self.model.kneighbors(self.queries)

    def fetch(self) -> Neighbours:
        return Neighbours(self.on_host(self.indices), self.on_host(self.distances))


SOLVERS = Clustering, Search
