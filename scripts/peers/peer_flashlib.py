"""flashlib's kernels in Triton: k-means, and the search for neighbours."""

from importlib.metadata import version

from flashlib.primitives.kmeans.triton.assign import euclid_assign_triton
from flashlib.primitives.kmeans.triton.kmeans import batch_kmeans_Euclid
from flashlib.primitives.knn import flash_knn
from kmbench_worker import Declined, Shape
from peer_support import require_many_columns
from peer_torch import Flash, FlashFloat16, SearchOnTorch


class Flashlib(Flash):
    source = f"flashlib {version('flashlib')}"
    cluster = staticmethod(batch_kmeans_Euclid)
    assign = staticmethod(euclid_assign_triton)


class FlashlibFloat16(FlashFloat16, Flashlib):
    pass


class Knn(SearchOnTorch):
    source = Flashlib.source
    summary = "flash_knn from float16, converted in load"
    precision = "float16"

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_many_columns(shape)
        return super().offer(shape)

    def load(self) -> None:
        super().load()
        self.points, self.queries = self.points.half(), self.queries.half()
        if not all(bound.isfinite() for bound in (*self.points.aminmax(), *self.queries.aminmax())):
            raise Declined("the values are too large for its float16 arithmetic")

    def search(self) -> None:
        self.keep(*flash_knn(self.queries, self.points, self.wanted))
