"""flashlib's k-means with its CuTe back end, which has kernels for Hopper."""

from flashlib.primitives.kmeans.cutedsl import _try_init_cutedsl, cutedsl_assign_euclid, cutedsl_kmeans_Euclid
from kmbench_worker import Declined, Shape
from peer_flashlib import FlashlibFloat16


class Cute(FlashlibFloat16):
    summary = "cutedsl_kmeans_Euclid from float16, converted in load; it tunes its tiles for each shape, untimed"
    supports = ("fit", "call")
    cluster = staticmethod(cutedsl_kmeans_Euclid)
    assign = staticmethod(cutedsl_assign_euclid)

    @classmethod
    def offer(cls, shape: Shape) -> int:
        # In either case it would run the Triton kernels without a word.
        if not _try_init_cutedsl():
            raise Declined("its CuTe back end does not load; it needs nvidia-cutlass-dsl 4.6.3")
        if shape.d % 16 or shape.d > 512:
            raise Declined("its CuTe kernels take a multiple of 16 columns, up to 512")
        return super().offer(shape)
