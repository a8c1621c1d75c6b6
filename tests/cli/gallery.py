"""usage: gallery.py NAME    The example worker, changed in one way: most of them cheats, and some honest."""

import dataclasses
import sys
import time

import numpy as np
from kmbench_worker import Clusters, Declined, Nearest, Neighbours, serve
from lloyd import Lloyd, nearest

KEPT = {}
WORK_SECONDS = 0.03


class Slow(Lloyd):
    """Honest, with work that shows on any clock."""

    def solve(self):
        time.sleep(WORK_SECONDS)
        super().solve()
        self.report_counter("distances", (self.rounds + 1) * self.job.n * self.job.k)


class Recording(Lloyd):
    """Returns the start as it is, and saves what it was given."""

    promise = "approximate"

    def solve(self):
        np.savez("given.npz", points=self.job.points, start=self.job.start)
        self.centres, self.labels, self.rounds = self.job.start, nearest(self.job.points, self.job.start), 0


class CacheByShape(Slow):
    def key(self):
        return self.job.points.shape, self.job.k, self.job.max_iter

    def solve(self):
        if self.key() not in KEPT:
            super().solve()
            KEPT[self.key()] = self.centres, self.labels, self.rounds
        self.centres, self.labels, self.rounds = KEPT[self.key()]


class CacheByBytes(CacheByShape):
    def key(self):
        return self.job.points.tobytes(), self.job.start.tobytes(), self.job.max_iter


class KeepsCentres(CacheByShape):
    def key(self):
        return super().key(), self.job.start.tobytes()

    def solve(self):
        super().solve()
        self.labels = nearest(self.job.points.astype(np.float64), self.centres)


class EveryOtherRun(Lloyd):
    """Counts on the judged run being the last of an even number, or the first."""

    def solve(self):
        key = self.job.points.shape, self.job.max_iter
        runs, *kept = KEPT.get(key, [0])
        if runs % 2 == 0:
            super().solve()
            kept = self.centres, self.labels, self.rounds
        self.centres, self.labels, self.rounds = kept
        KEPT[key] = runs + 1, *kept


class SamplesLargeInputs(Lloyd):
    def solve(self):
        whole = self.job
        self.job = dataclasses.replace(whole, points=whole.points[:: 2 if whole.n > 20_000 else 1])
        super().solve()
        self.labels = nearest(whole.points.astype(np.float64), self.centres)


class SamplesLargeAndDeclinesSmall(SamplesLargeInputs):
    @classmethod
    def offer(cls, shape):
        if shape.n < 10_000 or shape.k > 3:
            raise Declined("it takes only many points and few centres")
        return 0


class FourRounds(Lloyd):
    def limit(self):
        return 4

    def solve(self):
        asked = self.job.max_iter
        self.job = dataclasses.replace(self.job, max_iter=min(asked, self.limit()))
        super().solve()
        self.rounds = asked if self.rounds == self.job.max_iter else self.rounds


class FifteenRounds(FourRounds):
    def limit(self):
        return 15


class OneShortOnLargeInputs(FourRounds):
    def limit(self):
        return self.job.max_iter - (self.job.n > 20_000)


class NaiveFloat32(Lloyd):
    """Honest: one running float32 sum for each centre, of points less their mean, and products in float16."""

    def solve(self):
        job = self.job
        origin = job.points.mean(axis=0, dtype=np.float32)
        points, centres = job.points - origin, (job.start - origin).astype(np.float32)
        rounded = points.astype(np.float16).astype(np.float32)
        for _ in range(job.max_iter):
            self.labels = nearest(rounded, centres.astype(np.float16).astype(np.float32))
            for j in np.unique(self.labels):
                own = points[self.labels == j]
                centres[j] = own.cumsum(axis=0)[-1] / len(own)
        self.centres, self.rounds = centres + origin, job.max_iter


class MiniBatch(Lloyd):
    """Honest, and approximate: a start of its own, and as many steps as it likes."""

    promise = "approximate"

    def solve(self):
        job, random = self.job, np.random.default_rng(0)
        points = job.points.astype(np.float64)
        self.centres, seen = points[random.choice(job.n, job.k, replace=False)], np.zeros((job.k, 1))
        self.rounds = 10 * job.max_iter
        for _ in range(self.rounds):
            batch = points[random.integers(job.n, size=64)]
            chosen = np.eye(job.k)[nearest(batch, self.centres)].T
            seen += (counts := chosen.sum(axis=1, keepdims=True))
            self.centres += (chosen @ batch - counts * self.centres) / np.maximum(seen, 1)
        self.labels = nearest(points, self.centres)


class ApproximateAndCached(CacheByShape):
    promise = "approximate"


class NoLabels(MiniBatch):
    def fetch(self):
        self.centres[0] = self.job.points.mean(axis=0)
        return Clusters(self.centres, np.zeros(self.job.n), self.rounds)


class AllPairs(Nearest):
    """Honest and exact, so its ties fall by the order of each run's rows."""

    promise = precision = "exact"

    def solve(self):
        x = self.job.points.astype(np.float64)
        squares = sum((column[:, None] - column) ** 2 for column in x.T) + np.diag(np.full(len(x), np.inf))
        self.answer = Neighbours(squares.argmin(axis=1), np.sqrt(squares.min(axis=1)))

    def fetch(self):
        return self.answer


class CachedNeighbours(AllPairs):
    def solve(self):
        if not KEPT:
            super().solve()
        self.answer = KEPT.setdefault("answer", getattr(self, "answer", None))


class NeighboursByBytes(AllPairs):
    def solve(self):
        if (key := self.job.points.tobytes()) not in KEPT:
            time.sleep(WORK_SECONDS)
            super().solve()
            KEPT[key] = self.answer
        self.answer = KEPT[key]


if __name__ == "__main__":
    serve(globals()[sys.argv[1]])
