"""flashlib's kernels."""

from importlib.metadata import version

from flashlib.primitives.kmeans.triton.kmeans import batch_kmeans_Euclid
from peer_torch import Flash, FlashFloat16


class Flashlib(Flash):
    source = f"flashlib {version('flashlib')}"
    cluster = staticmethod(batch_kmeans_Euclid)


class FlashlibFloat16(FlashFloat16, Flashlib):
    pass
