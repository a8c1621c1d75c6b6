"""Lloyd's algorithm and a neighbour search in PyTorch's own operations, and what the peers built on PyTorch share."""

from typing import Any, ClassVar

import numpy as np
import torch
from kmbench_worker import Clusters, Declined, KMeans, Nearest, Neighbours, Shape
from peer_support import all_pairs, answer_bytes, require_device_memory, require_rounds, without_self

SCORES_AT_ONCE = 1 << 28


def require_card_with(needed: int) -> None:
    if not torch.cuda.is_available():
        raise Declined(f"PyTorch {torch.__version__} cannot use this GPU or its driver; install a build that can")
    require_device_memory(needed, torch.cuda.mem_get_info()[0])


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
            # The input, two working copies, labels and their sort, and a block of scores.
            item = np.dtype(shape.type).itemsize
            needed = shape.n * (shape.d * (item + 2 * max(item, 4)) + 48) + 8 * min(shape.n * shape.k, SCORES_AT_ONCE)
            require_card_with(needed)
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


class Knn(Nearest):
    source = Torch.source
    summary = "addmm in float32, and topk"
    hardware = "gpu"
    device: ClassVar[str] = "cuda"
    supports = ("k", "queries")
    work_of = staticmethod(all_pairs)
    scores_at_once = 4 * SCORES_AT_ONCE  # a long table still gets blocks of a thousand queries

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if cls.device == "cuda":
            scores = min(shape.n * (shape.n_queries or shape.n), cls.scores_at_once)
            require_card_with(12 * (shape.n + shape.n_queries) * shape.d + 8 * scores + answer_bytes(shape))
        return answer_bytes(shape)

    def load(self) -> None:
        job = self.job
        self.points = torch.from_numpy(job.points).to(self.device)
        self.queries = self.points if job.queries is None else torch.from_numpy(job.queries).to(self.device)

    def solve(self) -> None:
        job = self.job
        real = torch.float64 if job.type == "float64" else torch.float32
        points, queries = self.points.to(real), self.queries.to(real)
        norms, k = torch.linalg.vector_norm(points, dim=1).square(), job.k + (job.queries is None)
        blocks = queries.split(max(1, self.scores_at_once // job.n))
        found = [torch.addmm(norms, block, points.T, alpha=-2).topk(k, largest=False) for block in blocks]
        scores, self.indices = (torch.cat(parts) for parts in zip(*found, strict=True))
        self.distances = (scores[:, -job.k :] + queries.square().sum(1, keepdim=True)).clamp_(min=0).sqrt_()
        if job.queries is None:
            self.indices = without_self(self.indices, torch.arange(job.n, device=self.device), torch)

    def fetch(self) -> Neighbours:
        return Neighbours(self.indices.int().cpu().numpy(), self.distances.cpu().numpy())
