"""kmbench's own Python package on PyTorch tensors that are on the card."""

from functools import cache
from typing import Any

import kmbench
import numpy as np
import peer_kmbench
import torch
from kmbench_worker import Array, Declined, Shape
from peer_ceilings import card_ceilings
from peer_support import answer_bytes
from peer_torch import require_card_with

ceilings_here = cache(card_ceilings)


def require_room(shape: Shape) -> None:
    if reason := kmbench.why_no_gpu():
        raise Declined(reason)
    require_card_with(3 * (shape.n + shape.n_queries) * shape.d * np.dtype(shape.type).itemsize)


class OnCard(peer_kmbench.Package):
    hardware = "gpu"
    device = "cuda"

    def placed(self, array: Array) -> Any:
        return torch.from_numpy(array).cuda()

    def on_host(self, array: Any) -> Array:
        return np.asarray(array.cpu())

    def ceilings(self) -> dict[str, float]:
        return ceilings_here(torch)


class Clustering(OnCard, peer_kmbench.Clustering):
    summary = "the Python package on tensors on the card: KMeans for a default fit, and otherwise kmeans"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_room(shape)
        return super().offer(shape)


class Search(OnCard, peer_kmbench.Search):
    summary = "the Python package on tensors on the card: NearestNeighbors"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_room(shape)
        return answer_bytes(shape)


SOLVERS = Clustering, Search
