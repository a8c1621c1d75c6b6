"""ckwrap, which wraps Ckmeans.1d.dp: the optimal clusters of one column."""

import multiprocessing
import weakref
from importlib.metadata import version

import ckwrap
import numpy as np
from kmbench_worker import Array, Clusters, Declined, Shape
from peer_support import Model


def solved(row: Array, k: int, weights: Array | None) -> tuple[Array, Array]:
    found = ckwrap.ckmeans(row, k, weights=weights, method="linear")
    return np.resize(found.centers, k), found.labels


class Ckwrap(Model):
    source = f"ckwrap {version('ckwrap')}"
    summary = "ckmeans by its linear method, in float64, with a process for each thread"
    precision = "float64"
    promise = "approximate"
    supports = ("fit", "batch", "weights", "call")

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.d != 1 or shape.fit == "rounds":
            raise Declined("it makes only whole fits of one column")
        super().offer(shape)
        return (16 * shape.k + 64) * shape.n // shape.batch * shape.threads + 24 * shape.n

    def load(self) -> None:
        self.pool = multiprocessing.get_context("fork").Pool(self.job.threads)  # it holds the GIL
        weakref.finalize(self, self.pool.terminate)

    def train(self) -> None:
        job = self.job
        rows = job.points.astype(np.float64, copy=False).reshape(job.batch, -1)
        weights = [None] * job.batch if job.weights is None else job.weights.reshape(job.batch, -1)
        self.answers = self.pool.starmap(solved, [(row, job.k, own) for row, own in zip(rows, weights, strict=True)])

    def trained(self) -> Clusters:
        centres, labels = zip(*self.answers, strict=True)
        return Clusters(np.concatenate(centres)[:, None], np.concatenate(labels), 1)
