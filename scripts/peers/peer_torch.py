"""Lloyd's algorithm in PyTorch's own operations, and what the peers built on PyTorch share."""

from typing import Any, ClassVar

import numpy as np
import torch
from kmbench_worker import Clusters, Declined, KMeans, Shape
from peer_support import require_device_memory, require_rounds

SCORES_AT_ONCE = 1 << 28


class OnTorch(KMeans):
    hardware = "gpu"
    device: ClassVar[str] = "cuda"
    centres: Any
    labels: Any
    iterations: int

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_rounds(shape)
        if cls.device == "cuda":
            if not torch.cuda.is_available():
                raise Declined(f"PyTorch {torch.__version__} cannot use this GPU or its driver; run `make peers`")
            # The input, two working copies, labels and their sort, and a block of scores.
            item = np.dtype(shape.type).itemsize
            needed = shape.n * (shape.d * (item + 2 * max(item, 4)) + 48) + 8 * min(shape.n * shape.k, SCORES_AT_ONCE)
            require_device_memory(needed, torch.cuda.mem_get_info()[0])
        return 4 * shape.n

    def load(self) -> None:
        self.points = torch.from_numpy(self.job.points).to(self.device)
        self.start = torch.from_numpy(self.job.start).to(self.device)

    def fetch(self) -> Clusters:
        labels = self.labels.to(torch.uint8 if self.job.k <= 256 else torch.int32)  # fewer bytes to copy
        return Clusters(self.centres.cpu().numpy(), labels.cpu().numpy(), self.iterations)


class Flash(OnTorch):
    """With tol=0 both flash libraries make every round, and return the labels from before the last update."""

    summary = "batch_kmeans_Euclid from float32, multiplying in TF32"
    cluster: ClassVar[Any]
    real: ClassVar[Any] = torch.float32
    supports = ("fit", "batch")

    def solve(self) -> None:
        job = self.job
        # It takes a batch of problems, and pads the columns itself. With no start it draws random rows.
        labels, centres, self.iterations = self.cluster(
            self.points.to(self.real).view(job.batch, -1, job.d),
            job.k,
            **({} if job.fit == "defaults" else {"max_iters": job.max_iter}),
            tol=0.0,
            init_centroids=self.start.to(self.real)[None] if job.fit == "rounds" else None,
        )
        self.centres, self.labels = centres.flatten(0, 1), labels.flatten()


class FlashFloat16(Flash):
    """As their own figures are measured: `solve` starts from float16 that is already on the card."""

    summary = "batch_kmeans_Euclid from float16, converted in load"
    precision = "float16"
    real = torch.float16

    def load(self) -> None:
        super().load()
        self.points, self.start = self.points.to(self.real), self.start.to(self.real)
        if not self.in_range():
            raise Declined("the values are too large for its float16 arithmetic")

    def in_range(self) -> bool:
        return all(bound.isfinite() for bound in self.points.aminmax())


def assign(points: Any, centres: Any) -> Any:
    norms = centres.square().sum(1)
    blocks = points.split(max(1, SCORES_AT_ONCE // len(centres)))
    labels = [torch.addmm(norms, block, centres.T, alpha=-2).argmin(1) for block in blocks]
    return labels[0] if len(labels) == 1 else torch.cat(labels)


class Torch(OnTorch):
    source = f"PyTorch {torch.__version__}"
    summary = "addmm, argmin and index_add_"

    def solve(self) -> None:
        job = self.job
        real = torch.float64 if job.type == "float64" else torch.float32
        # Distances by matrix product cancel badly far from the origin.
        origin = self.start.mean(0).to(real)
        points = self.points.to(real) - origin
        centres = (self.start - origin).to(real)
        # Neighbouring points add to different copies of the sums, so that atomic adds seldom collide or round much.
        copies = max(1, min(1024, (1 << 20) // (job.k * job.d)))
        copy_of = torch.arange(job.n, device=self.device) % copies * job.k
        ones = points.new_ones(job.n)

        labels = assign(points, centres)
        self.iterations = 0
        while self.iterations < job.max_iter:
            slots = labels + copy_of
            sums = points.new_zeros(copies * job.k, job.d).index_add_(0, slots, points).view(copies, job.k, job.d)
            counts = points.new_zeros(copies * job.k).index_add_(0, slots, ones).view(copies, job.k, 1).sum(0)
            centres = torch.where(counts > 0, sums.sum(0) / counts, centres)
            self.iterations += 1
            before, labels = labels, assign(points, centres)
            if torch.equal(labels, before):  # that assignment began a round which moves no centre
                self.iterations = min(self.iterations + 1, job.max_iter)
                break
        self.centres, self.labels = centres.double() + origin, labels
