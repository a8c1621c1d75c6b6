"""flash-kmeans's kernels."""

from importlib.metadata import version

from flash_kmeans.kmeans_triton_impl import batch_kmeans_Euclid
from peer_torch import Flash


class FlashKMeans(Flash):
    source = f"flash-kmeans {version('flash-kmeans')}"
    cluster = staticmethod(batch_kmeans_Euclid)
