"""flash-kmeans's kernels."""

from importlib.metadata import version

import torch
from flash_kmeans.kmeans_triton_impl import batch_kmeans_Euclid
from peer_torch import Flash, FlashFloat16


class FlashKMeans(Flash):
    source = f"flash-kmeans {version('flash-kmeans')}"
    cluster = staticmethod(batch_kmeans_Euclid)


class FlashKMeansFloat16(FlashFloat16, FlashKMeans):
    def in_range(self) -> bool:
        """It keeps each row's squared norm in float16 too."""
        return bool(torch.linalg.vector_norm(self.points, dim=1).max().square().isfinite())
