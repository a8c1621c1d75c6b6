"""k-means-constrained, which solves a flow over all the pairs of a point and a centre in each round."""

from importlib.metadata import version

from k_means_constrained import KMeansConstrained
from kmbench_worker import Clusters, Declined, Shape
from peer_support import Model


class Constrained(Model):
    source = f"k-means-constrained {version('k-means-constrained')}"
    summary = "KMeansConstrained from one start, where its default is ten"
    precision = "float64"
    promise = "approximate"
    supports = ("fit", "call", "size_min", "size_max")

    @classmethod
    def offer(cls, shape: Shape) -> int:
        if shape.fit != "defaults" or not (shape.size_min or shape.size_max):
            raise Declined("it makes only default fits with bounds on size")
        if shape.n * shape.k > 10**6:
            raise Declined("with over a million pairs of a point and a centre, a fit takes it minutes")
        return shape.n * (16 * shape.d + 200 * shape.k)

    def train(self) -> None:
        job = self.job
        bounds = {"size_min": job.size_min or None, "size_max": job.size_max or None}
        self.model = KMeansConstrained(job.k, n_init=1, random_state=job.seed, **bounds).fit(job.points)

    def trained(self) -> Clusters:
        return Clusters(self.model.cluster_centers_, self.model.labels_, self.model.n_iter_)
