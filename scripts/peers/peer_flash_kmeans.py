"""flash-kmeans's kernels. With tol=0 it makes every round, and returns the labels from before the last update."""

from importlib.metadata import version

from flash_kmeans.kmeans_triton_impl import batch_kmeans_Euclid
from peer_torch import OnTorch


class FlashKMeans(OnTorch):
    source = f"flash-kmeans {version('flash-kmeans')}"
    summary = "batch_kmeans_Euclid from float32, multiplying in TF32"

    def solve(self) -> None:
        # It takes a batch of problems, and pads the columns itself.
        labels, centres, self.iterations = batch_kmeans_Euclid(
            self.points.float()[None],
            self.job.k,
            max_iters=self.job.max_iter,
            tol=0.0,
            init_centroids=self.start.float()[None],
        )
        self.centres, self.labels = centres[0], labels[0]
