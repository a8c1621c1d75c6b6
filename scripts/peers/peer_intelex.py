"""Intel's extension of scikit-learn, which runs KMeans and NearestNeighbors in oneDAL."""

from importlib.metadata import version
from typing import Any

import sklearnex.cluster
import sklearnex.neighbors
from peer_sklearn import Knn, Lloyd
from peer_support import all_pairs


class Intelex(Lloyd):
    source = f"scikit-learn-intelex {version('scikit-learn-intelex')}"
    summary = "KMeans in oneDAL"

    def estimator(self, **settings: Any) -> Any:
        model = sklearnex.cluster.KMeans(**settings)
        model.n_jobs = self.job.threads  # its threads are TBB's, which OMP_NUM_THREADS does not reach
        return model


class IntelexKnn(Knn):
    source = Intelex.source
    summary = "NearestNeighbors in oneDAL, by brute force"
    work_of = staticmethod(all_pairs)

    def estimator(self, **settings: Any) -> Any:
        # Its k-d tree misses a neighbour of about one query in 300.
        return sklearnex.neighbors.NearestNeighbors(**settings | {"algorithm": "brute", "n_jobs": self.job.threads})
