"""The worker process in which `race` runs a function."""

import pickle
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ._input import doubles_for, points_of
from ._kmeans import kmeans

if TYPE_CHECKING:
    import kmbench_worker as worker
else:
    from . import worker


def main(pickled: str) -> None:
    function = pickle.loads(Path(pickled).read_bytes())

    class Function(worker.KMeans):
        promise = "approximate"
        supports = ("fit",)

        def solve(self) -> None:
            # The points are labelled afterwards, so the function must leave them as they are.
            points = self.job.points.view()
            points.flags.writeable = False
            self.centres = function(points, self.job.k)

        def fetch(self) -> worker.Clusters:
            job = self.job
            if isinstance(self.centres, tuple):
                raise TypeError("the function's answer is a tuple, and must be the array of centres alone")
            centres = doubles_for(
                points_of(job.points, "x", batches=False), self.centres, "the function's answer", (job.k, job.d)
            )
            if not np.isfinite(centres).all():
                raise ValueError("the function's answer holds NaN or infinity")
            labels = kmeans(job.points, job.k, init=centres, max_iter=0, n_threads=job.threads).labels
            return worker.Clusters(centres, labels, 0)

    worker.serve(Function)
