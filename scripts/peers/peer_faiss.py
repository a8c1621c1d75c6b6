"""FAISS's k-means, e-means and flat search on the CPU."""

import faiss
import numpy as np
from faiss.contrib.e_means import NumpyEmeans
from kmbench_worker import Array, Clusters, Declined, KMeans, Nearest, Neighbours, Shape
from peer_support import all_pairs, answer_bytes, float32_copy_bytes, require_rounds, without_self


class Faiss(KMeans):
    source = f"FAISS {faiss.__version__}"
    summary = "Kmeans on every point, in float32"
    supports = ("fit", "batch")

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_rounds(shape)
        if shape.n == shape.k * shape.batch:
            raise Declined("with as many clusters as points it ignores the start")
        return float32_copy_bytes(shape) + 32 * shape.n

    def sampling(self, rows: int) -> dict[str, int]:
        return {"min_points_per_centroid": 1, "max_points_per_centroid": rows // self.job.k + 1}  # or it takes a sample

    def cluster(self, points: Array) -> Clusters:
        job = self.job
        settings = {"niter": job.max_iter, "check_input_data_for_NaNs": False} | self.sampling(len(points))
        model = faiss.Kmeans(job.d, job.k, **({} if job.fit == "defaults" else settings))
        model.train(points, init_centroids=job.start.astype(np.float32) if job.fit == "rounds" else None)
        return Clusters(model.centroids, model.assign(points)[1], len(model.obj))

    def solve(self) -> None:
        job = self.job
        faiss.omp_set_num_threads(job.threads)
        points = job.points.astype(np.float32, copy=False)
        # One after another, as its product quantiser trains them.
        self.answers = [self.cluster(problem) for problem in np.split(points, job.batch)]

    def fetch(self) -> Clusters:
        if len(self.answers) == 1:
            return self.answers[0]
        centres, labels, rounds = zip(*self.answers, strict=True)
        return Clusters(np.concatenate(centres), np.concatenate(labels), max(rounds))


class Defaults(Faiss):
    summary = "Kmeans on its default sample of 256 points a centre, in float32"
    promise = "approximate"

    def sampling(self, rows: int) -> dict[str, int]:
        return {}


class EMeans(Faiss):
    summary = "NumpyEmeans, on mini-batches from a start of its own; a round is a pass over the points"
    promise = "approximate"

    def cluster(self, points: Array) -> Clusters:
        job = self.job
        model = NumpyEmeans(job.d, job.k, **({} if job.fit == "defaults" else {"nepochs": job.max_iter}))
        # The labels of its last pass come free, and the centres are their means.
        centres, labels = model.train(points)
        return Clusters(centres, labels, len(model.obj))


class Flat(Nearest):
    source = Faiss.source
    summary = "the flat index's search, through knn, which does not copy the points"
    supports = ("k", "queries")
    work_of = staticmethod(all_pairs)

    @classmethod
    def offer(cls, shape: Shape) -> int:
        return float32_copy_bytes(shape) + answer_bytes(shape)

    def solve(self) -> None:
        job = self.job
        faiss.omp_set_num_threads(job.threads)
        points = job.points.astype(np.float32, copy=False)
        if job.queries is None:
            squares, indices = faiss.knn(points, points, job.k + 1)
            squares, indices = squares[:, 1:], without_self(indices, np.arange(job.n))
        else:
            squares, indices = faiss.knn(job.queries.astype(np.float32, copy=False), points, job.k)
        self.answer = Neighbours(indices, np.sqrt(squares))

    def fetch(self) -> Neighbours:
        return self.answer
