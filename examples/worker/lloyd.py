"""A complete k-means in NumPy, to race in kmbench. From the project's folder:

build/kmbench run covtype --external mine='PYTHONPATH=scripts/peers python3 examples/worker/lloyd.py'
"""

import numpy as np
from kmbench_worker import Array, Clusters, KMeans, Shape, serve


def nearest(points: Array, centres: Array) -> Array:
    scores = points @ (-2 * centres.T)
    scores += (centres**2).sum(axis=1)
    return np.asarray(scores.argmin(axis=1))


class Lloyd(KMeans):
    summary = "Lloyd's algorithm in NumPy"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        return 8 * shape.n * (shape.d + shape.k + 2)

    def solve(self) -> None:
        job = self.job
        points = job.points.astype(np.float64)
        self.centres, self.labels, self.rounds = job.start, nearest(points, job.start), 0
        while self.rounds < job.max_iter:
            self.rounds += 1
            counts = np.bincount(self.labels, minlength=job.k)[:, None]
            sums = np.stack([np.bincount(self.labels, column, job.k) for column in points.T], axis=1)
            means = np.where(counts > 0, sums / np.maximum(counts, 1), self.centres)
            if np.array_equal(means, self.centres):
                break
            self.centres, self.labels = means, nearest(points, means)

    def fetch(self) -> Clusters:
        return Clusters(self.centres, self.labels, self.rounds)


if __name__ == "__main__":
    serve(Lloyd)
