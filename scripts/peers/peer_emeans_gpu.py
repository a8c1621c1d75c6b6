"""FAISS's e-means on a GPU, which runs on PyTorch."""

import importlib.util
from typing import ClassVar

import faiss
from faiss.contrib.e_means import Emeans
from peer_support import e_means_settings
from peer_torch import OnTorch

# Left to itself it takes CuTe on an H100, and fails if that is not installed.
BACKEND = "auto" if importlib.util.find_spec("quack") else "triton"


class EMeans(OnTorch):
    source = f"FAISS {faiss.__version__}"
    summary = "Emeans from bfloat16, on mini-batches from a start of its own; a round is a pass over the points"
    promise = "approximate"
    supports = ("fit", "call")
    calls = ("defaults",)
    law: ClassVar[str] = "throughput"
    warms_up_in_full = True  # its batches, and so its kernels, depend on the number of passes
    details: ClassVar[dict[str, str | float | bool]] = {}

    def train(self) -> None:
        job = self.job
        model = Emeans(job.d, job.k, assignment_backend=BACKEND, **e_means_settings(job, self.law))
        # Rounded from their mean, the points lose the fewest digits.
        points = self.points.float()
        origin = points.mean(0)
        centres, self.labels = model.train((points - origin).bfloat16())
        self.centres, self.iterations = centres + origin, len(model.obj)
        self.details["backend"] = model.recipe["assignment_backend"]
        self.details["batch_law"] = model.recipe["batch_law"]


class EMeansQuality(EMeans):
    summary = "Emeans from bfloat16, with the smaller batches of its quality law"
    law = "quality"
