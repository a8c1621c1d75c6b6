"""jztree's dual tree walk on a GPU, through JAX."""

import dataclasses
import functools
import os
from importlib.metadata import version
from typing import Any

# Or JAX takes three quarters of the card, and keeps it from the other workers.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np
from jztree.config import KNNConfig
from jztree.knn import knn
from kmbench_worker import Declined, Nearest, Neighbours, Shape
from peer_support import answer_bytes, without_self


@functools.partial(jax.jit, static_argnames=("k", "room"))
def search(points: Any, queries: Any, k: int, room: float) -> Any:
    usual = KNNConfig()
    tree = dataclasses.replace(usual.tree, alloc_fac_nodes=room * usual.tree.alloc_fac_nodes)
    config = dataclasses.replace(usual, tree=tree, alloc_fac_ilist=room * usual.alloc_fac_ilist)
    if queries is not None:
        distances, indices = knn(points, k, part_query=queries, cfg=config)
        return indices, distances
    distances, indices = knn(points, k + 1, cfg=config)
    return without_self(indices, jax.numpy.arange(len(points)), jax.numpy), distances[:, 1:]


class JzTree(Nearest):
    source = f"jztree {version('jztree')}"
    summary = "knn under jit, in float32"
    hardware = "gpu"
    supports = ("k", "queries")
    room = 1.0  # its buffers have fixed sizes, so a warm-up raises them until the data fits

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.d not in (2, 3) or shape.type != "float32":
            raise Declined("it is run only on two or three columns of float32")
        return answer_bytes(shape)

    def load(self) -> None:
        self.arrays = jax.block_until_ready(jax.device_put((self.job.points, self.job.queries)))

    def solve(self) -> None:
        try:
            self.found = jax.block_until_ready(search(*self.arrays, k=self.job.k, room=JzTree.room))
        except jax.errors.JaxRuntimeError as error:
            if "too small" not in str(error) or JzTree.room > 16:
                raise
            JzTree.room *= 1.3
            self.solve()

    def fetch(self) -> Neighbours:
        return Neighbours(*map(np.asarray, self.found))
