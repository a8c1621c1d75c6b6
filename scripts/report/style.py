"""One look for each implementation, the same in every figure and on every machine.

No palette keeps two dozen colours apart for a colour-blind reader. So the colours are Okabe and Ito's and Paul Tol's,
implementations that meet in an experiment get different ones where possible, and no two share colour and marker.
"""

import zlib

BLUE, SKY, GREEN, ORANGE, VERMILION, PINK = "#0072B2", "#56B4E9", "#009E73", "#E69F00", "#D55E00", "#CC79A7"
INDIGO, OLIVE, WINE, TEAL, PURPLE, FOREST = "#332288", "#999933", "#882255", "#44AA99", "#AA4499", "#117733"
INK, SLATE, GREY = "#1A1A1A", "#555555", "#999999"

PEERS = {
    "sklearn": (GREEN, "v"),
    "sklearn-elkan": (OLIVE, "^"),
    "sklearn-histogram": (TEAL, "d"),
    "sklearn-minibatch": (FOREST, "^"),
    "sklearn-intelex": (SKY, "<"),
    "faiss": (INDIGO, ">"),
    "faiss-defaults": (INDIGO, "<"),
    "e-means": (PINK, "p"),
    "e-means-quality": (PINK, "s"),
    "e-means-gpu": (PURPLE, "h"),
    "e-means-gpu-quality": (PURPLE, "s"),
    "opencv": (FOREST, "p"),
    "mlpack": (WINE, "p"),
    "mlpack-elkan": (WINE, "^"),
    "mlpack-pelleg-moore": (WINE, "v"),
    "mlpack-dualtree": (WINE, "d"),
    "superkmeans": (TEAL, "s"),
    "superkmeans-defaults": (SKY, "d"),
    "superkmeans-rabitq": (OLIVE, "s"),
    "torch": (PINK, "h"),
    "torch-float16": (PINK, "P"),
    "flash-kmeans": (PURPLE, "P"),
    "flashlib": (BLUE, "X"),
    "flash-kmeans-float16": (PURPLE, "d"),
    "flashlib-float16": (BLUE, "s"),
    "flashlib-cute": (BLUE, "^"),
    "cuvs": (FOREST, "h"),
    "cuvs-balanced": (FOREST, "H"),
    "nanoflann": (GREEN, "<"),
    "scipy": (INDIGO, "p"),
    "pykdtree": (OLIVE, ">"),
    "cupy": (PURPLE, "X"),
    "faiss-flat": (INDIGO, "^"),
    "sklearn-knn": (GREEN, "s"),
    "sklearn-intelex-knn": (SKY, ">"),
    "torch-knn": (PINK, "d"),
    "flashlib-knn": (BLUE, "d"),
    "cuvs-knn": (FOREST, "d"),
    "jztree": (TEAL, "P"),
}
LOOKS = PEERS | {
    "reference": (GREY, "p"),
    "serial": (SLATE, "s"),
    "serial-onepass": (GREY, "d"),
    "threads": (TEAL, "^"),
    "cuda-block": (BLUE, "v"),
    "glsl": (PURPLE, "<"),
    "cuda-texture": (INDIGO, "P"),
    "cuda-atomic": (SKY, "X"),
    "cuda-tiles": (FOREST, ">"),
    "mpi-agents": (INDIGO, "h"),
    "cuda-global": (SKY, "P"),
    "cuda-tiled": (BLUE, "p"),
    "tuned-cpu": (ORANGE, "o"),
    "tuned-cpu-avx2": (ORANGE, "8"),
    "tuned-cuda": (VERMILION, "D"),
    "tuned-mpi": (WINE, "s"),
    "kmbench-cpu": (ORANGE, "s"),
    "kmbench-cuda": (VERMILION, "s"),
}
GUEST_COLOURS = (BLUE, GREEN, PINK, INDIGO, OLIVE, WINE, PURPLE)
GUEST_MARKERS = ("*", "x", "+", "1", "2")


def look(impl: str) -> tuple[str, str]:
    """Colour and marker. A user's implementation gets them from its name, with a marker that none of ours has."""
    code = zlib.crc32(impl.encode())
    return LOOKS.get(impl, (GUEST_COLOURS[code % len(GUEST_COLOURS)], GUEST_MARKERS[code % len(GUEST_MARKERS)]))
