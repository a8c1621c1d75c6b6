"""usage: call_worker.py FAULT PRECISION    Makes whole calls in NumPy, with that fault or with "none"."""

import sys
import time

import numpy as np
from kmbench_worker import Clusters, Distances, KMeans, Nearest, Neighbours, serve

FAULT = sys.argv[1]
SLOW = 0.05


def distances(rows, others):
    if FAULT == "halves":
        rows, others = rows.astype(np.float16), others.astype(np.float16)
    return np.linalg.norm(rows[:, None].astype(np.float64) - others, axis=2)


class Apply(KMeans):
    supports = ("call",)

    def load(self):
        time.sleep(SLOW)

    def solve(self):
        self.table = distances(self.job.points, self.job.start)
        if FAULT == "one":
            self.table[-1] = self.table[-1].max() - self.table[-1]

    def fetch(self):
        if self.job.call == "transform":
            return Distances(self.table)
        return Clusters(self.job.start, self.table.argmin(1), 0)


class Search(Nearest):
    supports = ("call", "k", "queries")
    precision = sys.argv[2]

    def build(self):
        time.sleep(SLOW)

    def solve(self):
        self.table = distances(self.job.queries, self.job.points)

    def fetch(self):
        nearest = self.table.argsort(1)[:, : self.job.k]
        return Neighbours(nearest, np.take_along_axis(self.table, nearest, 1))


serve(Apply, Search)
