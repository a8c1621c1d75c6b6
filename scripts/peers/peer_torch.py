"""Lloyd's algorithm and a neighbour search in PyTorch's own operations, and what the peers built on PyTorch share."""

from typing import Any, ClassVar

import numpy as np
import torch
from kmbench_worker import Array, Clusters, Declined, Neighbours, Shape
from peer_support import (
    Index,
    Model,
    all_pairs,
    answer_bytes,
    require_device_memory,
    require_many_columns,
    without_self,
)

SCORES_AT_ONCE = 1 << 28


def require_card_with(needed: int) -> None:
    if not torch.cuda.is_available():
        raise Declined(f"PyTorch {torch.__version__} cannot use this GPU or its driver; install a build that can")
    require_device_memory(needed, torch.cuda.mem_get_info()[0])


class OnTorch(Model):
    hardware = "gpu"
    device: ClassVar[str] = "cuda"
    centres: Any
    labels: Any
    iterations: int

    @classmethod
    def offer(cls, shape: Shape) -> int:
        super().offer(shape)
        if cls.device == "cuda":
            # The input, two working copies, labels and their sort, and a block of scores.
            item = np.dtype(shape.type).itemsize
            needed = shape.n * (shape.d * (item + 2 * max(item, 4)) + 48) + 8 * min(shape.n * shape.k, SCORES_AT_ONCE)
            require_card_with(needed)
        return 4 * shape.n

    def load(self) -> None:
        self.points = torch.from_numpy(self.job.points).to(self.device)
        self.start = torch.from_numpy(self.job.start).to(self.device)

    def on_host(self, array: Any) -> Array:
        return np.asarray(array.cpu())

    def trained(self) -> Clusters:
        labels = self.labels.to(torch.uint8 if self.job.k <= 256 else torch.int32)  # fewer bytes to copy
        return Clusters(self.centres.cpu().numpy(), labels.cpu().numpy(), self.iterations)


class Float16(OnTorch):
    """As the flash libraries measure their own figures: `solve` starts from float16 that is already on the card."""

    precision = "float16"

    def load(self) -> None:
        super().load()
        self.points, self.start = self.points.half(), self.start.half()
        if not self.in_range():
            raise Declined("the values are too large for its float16 arithmetic")

    def in_range(self) -> bool:
        return all(bound.isfinite() for bound in self.points.aminmax())


def has_finite_norms(points: Any) -> bool:
    return bool(torch.linalg.vector_norm(points, dim=1).max().square().isfinite())


class Flash(OnTorch):
    """With tol=0 both flash libraries make every round, and return the labels from before the last update."""

    summary = "batch_kmeans_Euclid from float32, multiplying in TF32"
    cluster: ClassVar[Any]
    assign: ClassVar[Any]
    real: ClassVar[Any] = torch.float32
    supports: ClassVar[tuple[str, ...]] = ("fit", "batch", "call")
    calls = ("fit", "predict")

    def train(self) -> None:
        job = self.job
        # It takes a batch of problems, and pads the columns itself. With no start it draws random rows.
        points = self.points.to(self.real).view(job.batch, -1, job.d)
        labels, centres, self.iterations = self.cluster(
            points,
            job.k,
            **({} if job.fit == "defaults" else {"max_iters": job.max_iter}),
            tol=0.0,
            init_centroids=self.start.to(self.real, copy=True).view(-1, job.k, job.d) if job.fit == "rounds" else None,
        )
        if job.call == "fit":  # every other library's call returns the labels of the centres that it returns
            labels = self.assign(points, centres)
        self.centres, self.labels = centres.flatten(0, 1), labels.flatten()

    def hold(self, centres: Array) -> None:
        self.centres = self.start.to(self.real)[None]

    def predict(self) -> Any:
        return self.assign(self.points.to(self.real)[None], self.centres)[0]


class FlashFloat16(Float16, Flash):
    summary = "batch_kmeans_Euclid from float16, converted in load"
    real = torch.float16


def assign(points: Any, centres: Any, norms: Any = None) -> Any:
    norms = centres.square().sum(1) if norms is None else norms
    blocks = points.split(max(1, SCORES_AT_ONCE // len(centres)))
    labels = [torch.addmm(norms, block, centres.T, alpha=-2).argmin(1) for block in blocks]
    return labels[0] if len(labels) == 1 else torch.cat(labels)


class Torch(OnTorch):
    source = f"PyTorch {torch.__version__}"
    summary = "addmm, argmin and index_add_"
    calls: ClassVar[tuple[str, ...]] = ("fit", "predict", "transform")

    def hold(self, centres: Array) -> None:
        self.centres = self.start.to(self.points.dtype if self.points.is_floating_point() else torch.float32)
        self.norms = self.centres.square().sum(1)

    def predict(self) -> Any:
        return assign(self.points.to(self.centres.dtype), self.centres, self.norms)

    def transform(self) -> Any:
        return torch.cdist(self.points.to(self.centres.dtype), self.centres)

    def train(self) -> None:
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


class TorchFloat16(Float16, Torch):
    summary = "addmm and argmin from float16, converted in load; it only predicts"
    calls = ("predict",)

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.call == "none":
            raise Declined("it only predicts")
        require_many_columns(shape)
        return super().offer(shape)

    def in_range(self) -> bool:
        return has_finite_norms(2 * self.points) and has_finite_norms(2 * self.start)


class SearchOnTorch(Index):
    hardware = "gpu"
    device: ClassVar[str] = "cuda"
    work_of = staticmethod(all_pairs)
    indices: Any
    distances: Any

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if cls.device == "cuda":
            require_card_with(
                12 * (shape.n + shape.n_queries) * shape.d + cls.scratch_bytes(shape) + answer_bytes(shape)
            )
        return answer_bytes(shape)

    @classmethod
    def scratch_bytes(cls, shape: Shape) -> int:
        return 0

    def load(self) -> None:
        job = self.job
        self.points = torch.from_numpy(job.points).to(self.device)
        self.queries = self.points if job.queries is None else torch.from_numpy(job.queries).to(self.device)

    @property
    def wanted(self) -> int:
        """Where the points are the queries, each finds itself too."""
        return self.job.k + (self.job.queries is None)

    def keep(self, squares: Any, indices: Any) -> None:
        job = self.job
        self.distances, self.indices = squares[:, -job.k :].clamp(min=0).sqrt_(), indices
        if job.queries is None:
            self.indices = without_self(indices, torch.arange(job.n, device=self.device), torch)

    def fetch(self) -> Neighbours:
        return Neighbours(self.indices.int().cpu().numpy(), self.distances.cpu().numpy())


class Knn(SearchOnTorch):
    source = Torch.source
    summary = "addmm in float32, and topk"
    scores_at_once = 4 * SCORES_AT_ONCE  # a long table still gets blocks of a thousand queries

    @classmethod
    def scratch_bytes(cls, shape: Shape) -> int:
        return 8 * min(shape.n * (shape.n_queries or shape.n), cls.scores_at_once)

    def build(self) -> None:
        self.rows = self.points.to(torch.float64 if self.job.type == "float64" else torch.float32)
        self.norms = torch.linalg.vector_norm(self.rows, dim=1).square()

    def search(self) -> None:
        queries = self.queries.to(self.rows.dtype)
        blocks = queries.split(max(1, self.scores_at_once // self.job.n))
        found = [
            torch.addmm(self.norms, block, self.rows.T, alpha=-2).topk(self.wanted, largest=False) for block in blocks
        ]
        scores, indices = found[0] if len(found) == 1 else (torch.cat(parts) for parts in zip(*found, strict=True))
        self.keep(scores + queries.square().sum(1, keepdim=True), indices)
