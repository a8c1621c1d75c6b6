"""Fast k-means and nearest neighbours, on the CPU or a GPU, with the exact float64 answer.

`KMeans`, `MiniBatchKMeans` and `NearestNeighbors` stand in for scikit-learn's. `kmeans` and `knn` need only
NumPy. `race` times your own functions in the benchmark harness, `results` reads what the `kmbench` command measured,
and `kmbench.worker` is the kit for writing a worker.
"""

import importlib.util
from typing import TYPE_CHECKING

from . import _engine
from . import results as results
from ._kmeans import KMeansResult, kmeans
from ._knn import knn
from ._options import why_no_gpu
from ._race import race

__all__ = [
    "KMeans",
    "KMeansResult",
    "MiniBatchKMeans",
    "NearestNeighbors",
    "built_with_cuda",
    "kmeans",
    "knn",
    "race",
    "why_no_gpu",
]
__version__: str = _engine.version
built_with_cuda: bool = _engine.built_with_cuda

if TYPE_CHECKING:
    from ._estimator import KMeans
    from ._minibatch import MiniBatchKMeans
    from ._neighbors import NearestNeighbors
else:
    # scikit-learn is optional, and takes a second to import.
    _ESTIMATORS = {"KMeans": "._estimator", "MiniBatchKMeans": "._minibatch", "NearestNeighbors": "._neighbors"}

    def __getattr__(name: str) -> object:
        if name in _ESTIMATORS:
            return getattr(importlib.import_module(_ESTIMATORS[name], __name__), name)
        if name == "worker":
            return importlib.import_module(".worker", __name__)
        raise AttributeError(f"module 'kmbench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *(_ESTIMATORS if importlib.util.find_spec("sklearn") else [])]
