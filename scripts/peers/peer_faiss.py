"""FAISS's k-means, e-means and flat search on the CPU."""

from typing import Any, ClassVar

import faiss
import numpy as np
from faiss.contrib.e_means import NumpyEmeans
from kmbench_worker import Array, Clusters, Declined, Neighbours, Shape
from peer_support import Index, Model, all_pairs, answer_bytes, e_means_settings, float32_copy_bytes, without_self


def flat_index(rows: Array) -> Any:
    index = faiss.IndexFlatL2(rows.shape[1])
    index.add(rows)
    return index


class Faiss(Model):
    source = f"FAISS {faiss.__version__}"
    summary = "Kmeans on every point, in float32"
    supports = ("fit", "batch", "call")
    calls: ClassVar[tuple[str, ...]] = ("fit", "predict", "transform")

    @classmethod
    def offer(cls, shape: Shape) -> int:
        super().offer(shape)
        if shape.max_iter > 0 and shape.n == shape.k * shape.batch:
            raise Declined("with as many clusters as points it ignores the start")
        return float32_copy_bytes(shape) + 32 * shape.n

    def sampling(self, rows: int) -> dict[str, int]:
        return {"min_points_per_centroid": 1, "max_points_per_centroid": rows // self.job.k + 1}  # or it takes a sample

    def cluster(self, points: Array, start: Array) -> Clusters:
        job = self.job
        settings = {"niter": job.max_iter, "check_input_data_for_NaNs": False} | self.sampling(len(points))
        model = faiss.Kmeans(job.d, job.k, **({} if job.fit == "defaults" else settings))
        model.train(points, init_centroids=start.astype(np.float32) if job.fit == "rounds" else None)
        return Clusters(model.centroids, model.assign(points)[1], len(model.obj))

    def load(self) -> None:
        faiss.omp_set_num_threads(self.job.threads)

    def train(self) -> None:
        job = self.job
        points = job.points.astype(np.float32, copy=False)
        # One after another, as its product quantiser trains them.
        self.answers = list(map(self.cluster, np.split(points, job.batch), np.split(job.start, job.batch)))

    def trained(self) -> Clusters:
        if len(self.answers) == 1:
            return self.answers[0]
        centres, labels, rounds = zip(*self.answers, strict=True)
        return Clusters(np.concatenate(centres), np.concatenate(labels), max(rounds))

    def hold(self, centres: Array) -> None:
        self.centres, self.index = centres, flat_index(centres)

    def predict(self) -> Any:
        return self.index.assign(self.job.points, 1).ravel()

    def transform(self) -> Any:
        squares = faiss.pairwise_distances(self.job.points, self.centres)
        return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


class Defaults(Faiss):
    summary = "Kmeans on its default sample of 256 points a centre, in float32"
    promise = "approximate"
    calls = ("defaults",)

    def sampling(self, rows: int) -> dict[str, int]:
        return {}


class EMeans(Faiss):
    summary = "NumpyEmeans, on mini-batches from a start of its own; a round is a pass over the points"
    promise = "approximate"
    calls = ("defaults",)
    law: ClassVar[str] = "throughput"

    def cluster(self, points: Array, start: Array) -> Clusters:
        job = self.job
        model = NumpyEmeans(job.d, job.k, **e_means_settings(job, self.law))
        # The labels of its last pass come free, and the centres are their means.
        centres, labels = model.train(points)
        return Clusters(centres, labels, len(model.obj))


class EMeansQuality(EMeans):
    summary = "NumpyEmeans with the smaller batches of its quality law"
    law = "quality"


class Flat(Index):
    source = Faiss.source
    summary = "the flat index's search, through knn, which does not copy the points"
    work_of = staticmethod(all_pairs)

    @classmethod
    def offer(cls, shape: Shape) -> int:
        return float32_copy_bytes(shape) + answer_bytes(shape)

    def build(self) -> None:
        faiss.omp_set_num_threads(self.job.threads)
        self.points = self.job.points.astype(np.float32, copy=False)

    def search(self) -> None:
        job, points = self.job, self.points
        if job.queries is None:
            squares, indices = faiss.knn(points, points, job.k + 1)
            squares, indices = squares[:, 1:], without_self(indices, np.arange(job.n))
        else:
            squares, indices = faiss.knn(job.queries.astype(np.float32, copy=False), points, job.k)
        self.answer = Neighbours(indices, np.sqrt(squares))
