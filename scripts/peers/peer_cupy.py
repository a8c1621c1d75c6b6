"""CuPy's k-d tree on the GPU."""

import cupy
from cupyx.scipy.spatial import KDTree
from kmbench_worker import Nearest, Neighbours, Shape
from peer_support import answer_bytes, require_device_memory, require_few_columns, without_self


class CuPy(Nearest):
    source = f"CuPy {cupy.__version__}"
    summary = "cupyx.scipy.spatial.KDTree"
    hardware = "gpu"
    supports = ("k",)

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_few_columns(shape)
        require_device_memory(shape.n * (32 * shape.d + 96) + answer_bytes(shape), cupy.cuda.Device().mem_info[0])
        return 0

    def load(self) -> None:
        self.points = cupy.asarray(self.job.points)

    def solve(self) -> None:
        job = self.job
        # Its build keeps node numbers in the points' type, and float32 counts only to 2^24.
        real = cupy.float64 if job.type == "float64" or job.n > 1 << 24 else cupy.float32
        tree = KDTree(self.points.astype(real, copy=False))
        distances, indices = tree.query(tree.tree, k=job.k + 1)  # in the tree's order a warp's queries walk alike
        self.neighbours = cupy.empty((job.n, job.k), cupy.uint32)
        self.distances = cupy.empty((job.n, job.k), real)
        self.neighbours[tree.index] = without_self(indices, tree.index, cupy).astype(cupy.uint32)
        self.distances[tree.index] = distances[:, 1:].astype(real)

    def fetch(self) -> Neighbours:
        return Neighbours(self.neighbours.get(), self.distances.get())
