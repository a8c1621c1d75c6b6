"""flashlib's kernels."""

from importlib.metadata import version

from flashlib.primitives.kmeans.triton.kmeans import batch_kmeans_Euclid
from peer_torch import Flash


class Flashlib(Flash):
    source = f"flashlib {version('flashlib')}"
    cluster = staticmethod(batch_kmeans_Euclid)
