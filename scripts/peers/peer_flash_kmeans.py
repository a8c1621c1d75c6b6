"""flash-kmeans's kernels."""

from importlib.metadata import version
from typing import Any

import torch
from flash_kmeans.assign_euclid_triton import euclid_assign_triton
from flash_kmeans.kmeans_triton_impl import batch_kmeans_Euclid
from peer_torch import Flash, FlashFloat16, has_finite_norms


def assign(points: Any, centres: Any) -> Any:
    return euclid_assign_triton(points, centres, torch.linalg.vector_norm(points, dim=2).square())


class FlashKMeans(Flash):
    source = f"flash-kmeans {version('flash-kmeans')}"
    cluster = staticmethod(batch_kmeans_Euclid)
    assign = staticmethod(assign)


class FlashKMeansFloat16(FlashFloat16, FlashKMeans):
    def in_range(self) -> bool:
        """It keeps each row's squared norm in float16 too."""
        return has_finite_norms(self.points)
