"""OpenCV's k-means, which starts from labels and returns those from before its last update."""

from typing import ClassVar

import cv2
import numpy as np
from kmbench_worker import Clusters, Declined, KMeans, Shape
from peer_support import float32_copy_bytes, require_rounds


class OpenCV(KMeans):
    source = f"OpenCV {cv2.__version__}"
    summary = "cv2.kmeans, in float32"
    details: ClassVar[dict[str, str | float | bool]] = {"rounds": "the limit: OpenCV does not say if it stopped sooner"}

    @classmethod
    def offer(cls, shape: Shape) -> int:
        require_rounds(shape)
        if not 2 <= shape.max_iter <= 100:
            raise Declined("its round limit must be from 2 to 100")
        if shape.n == 1:
            raise Declined("it takes a single row for a list of points")
        return float32_copy_bytes(shape) + 24 * shape.n

    def solve(self) -> None:
        job = self.job
        cv2.setNumThreads(job.threads)
        points = job.points.astype(np.float32, copy=False)
        # It makes one assignment fewer than updates, so this is the first round's.
        _, labels = cv2.batchDistance(points, job.start.astype(np.float32), cv2.CV_32F, normType=cv2.NORM_L2SQR, K=1)
        stop = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, job.max_iter, 0.0)
        _, labels, centres = cv2.kmeans(points, job.k, labels, stop, 1, cv2.KMEANS_USE_INITIAL_LABELS)
        self.answer = Clusters(centres, labels, job.max_iter)

    def fetch(self) -> Clusters:
        return self.answer
