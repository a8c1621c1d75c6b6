"""usage: serve_peer.py NAME    Serves one peer, or says why it cannot run here. Until then it imports no library."""

import ctypes
import importlib
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple


class Peer(NamedTuple):
    module: str
    solver: str  # a class, or a tuple with one for each problem
    packages: dict[str, str]  # what pip calls each module that it needs
    gpu: bool = False
    pinned: bool = True  # whether `make peers` installs it
    old_openblas: bool = False  # its wheel has one that takes a processor newer than itself for a very old one


SKLEARN = {"sklearn": "scikit-learn"}
FAISS = {"faiss": "faiss-cpu"}
TORCH = {"torch": "torch"}
FLASH_KMEANS = TORCH | {"flash_kmeans": "flash-kmeans"}
FLASHLIB = TORCH | {"flashlib": "flashlib"}
MLPACK = {"mlpack": "mlpack"}
SUPERKMEANS = {"superkmeans": "superkmeans"}
INTELEX = {"sklearnex": "scikit-learn-intelex"}
CUVS = {"cupy": "cupy-cuda13x", "cuvs": "cuvs-cu13"}
PACKAGE = SKLEARN | {"kmbench": "."}
PEERS = {
    "kmbench-cpu": Peer("peer_kmbench", "SOLVERS", PACKAGE),
    "kmbench-cuda": Peer("peer_kmbench_cuda", "SOLVERS", PACKAGE | TORCH, gpu=True),
    "sklearn": Peer("peer_sklearn", "Lloyd", SKLEARN),
    "sklearn-elkan": Peer("peer_sklearn", "Elkan", SKLEARN),
    "sklearn-histogram": Peer("peer_sklearn", "Histogram", SKLEARN),
    "sklearn-minibatch": Peer("peer_sklearn", "MiniBatch", SKLEARN),
    "sklearn-intelex": Peer("peer_intelex", "Intelex", INTELEX),
    "faiss": Peer("peer_faiss", "Faiss", FAISS, old_openblas=True),
    "faiss-defaults": Peer("peer_faiss", "Defaults", FAISS, old_openblas=True),
    "e-means": Peer("peer_faiss", "EMeans", FAISS, old_openblas=True),
    "e-means-quality": Peer("peer_faiss", "EMeansQuality", FAISS, old_openblas=True),
    "e-means-gpu": Peer("peer_emeans_gpu", "EMeans", FAISS | TORCH, gpu=True),
    "e-means-gpu-quality": Peer("peer_emeans_gpu", "EMeansQuality", FAISS | TORCH, gpu=True),
    "ckwrap": Peer("peer_ckwrap", "Ckwrap", {"ckwrap": "ckwrap"}),
    "k-means-constrained": Peer(
        "peer_constrained", "Constrained", {"k_means_constrained": "k-means-constrained"}, pinned=False
    ),
    "opencv": Peer("peer_opencv", "OpenCV", {"cv2": "opencv-python-headless"}),
    "mlpack": Peer("peer_mlpack", "Hamerly", MLPACK),
    "mlpack-elkan": Peer("peer_mlpack", "Elkan", MLPACK),
    "mlpack-pelleg-moore": Peer("peer_mlpack", "PellegMoore", MLPACK),
    "mlpack-dualtree": Peer("peer_mlpack", "DualTree", MLPACK),
    "superkmeans": Peer("peer_superkmeans", "SuperKMeans", SUPERKMEANS),
    "superkmeans-defaults": Peer("peer_superkmeans", "Defaults", SUPERKMEANS),
    "superkmeans-rabitq": Peer("peer_superkmeans", "RaBitQ", SUPERKMEANS),
    "torch": Peer("peer_torch", "Torch", TORCH, gpu=True),
    "torch-float16": Peer("peer_torch", "TorchFloat16", TORCH, gpu=True),
    "flash-kmeans": Peer("peer_flash_kmeans", "FlashKMeans", FLASH_KMEANS, gpu=True),
    "flash-kmeans-float16": Peer("peer_flash_kmeans", "FlashKMeansFloat16", FLASH_KMEANS, gpu=True),
    "flashlib": Peer("peer_flashlib", "Flashlib", FLASHLIB, gpu=True),
    "flashlib-float16": Peer("peer_flashlib", "FlashlibFloat16", FLASHLIB, gpu=True),
    "flashlib-cute": Peer("peer_flashlib_cute", "Cute", FLASHLIB | {"cutlass": "nvidia-cutlass-dsl"}, gpu=True),
    "cuvs": Peer("peer_cuvs", "CuVS", CUVS, gpu=True, pinned=False),
    "scipy": Peer("peer_scipy", "SciPy", {"scipy": "scipy"}),
    "pykdtree": Peer("peer_pykdtree", "PyKDTree", {"pykdtree": "pykdtree"}),
    "cupy": Peer("peer_cupy", "CuPy", {"cupy": "cupy-cuda13x"}, gpu=True),
    "faiss-flat": Peer("peer_faiss", "Flat", FAISS, old_openblas=True),
    "sklearn-knn": Peer("peer_sklearn", "Knn", SKLEARN),
    "sklearn-intelex-knn": Peer("peer_intelex", "IntelexKnn", INTELEX),
    "torch-knn": Peer("peer_torch", "Knn", TORCH, gpu=True),
    "flashlib-knn": Peer("peer_flashlib", "Knn", FLASHLIB, gpu=True),
    "cuvs-balanced": Peer("peer_cuvs", "Balanced", CUVS, gpu=True, pinned=False),
    "cuvs-knn": Peer("peer_cuvs", "Knn", CUVS, gpu=True, pinned=False),
    "jztree": Peer(
        "peer_jztree", "JzTree", {"jax": "'jax[cuda13]'", "jztree": "'jztree[cuda13]'"}, gpu=True, pinned=False
    ),
}


def has_gpu() -> bool:
    """Asks the driver, since importing PyTorch to ask takes seconds."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return bool(driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0)


def openblas_kernels() -> str | None:
    """The best of OpenBLAS's x86 kernels for this processor's instructions."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if {"avx512f", "avx512bw", "avx512dq", "avx512vl"} <= flags:
        return "SkylakeX"
    return "Haswell" if {"avx2", "fma"} <= flags else None


def obstacles(peer: Peer) -> list[str]:
    found = ["it needs an NVIDIA GPU and its driver"] if peer.gpu and not has_gpu() else []
    packages = {"numpy": "numpy"} | peer.packages
    if missing := [package for module, package in packages.items() if not importlib.util.find_spec(module)]:
        remedy = "it is not installed: run `make peers`, or" if peer.pinned else "`make peers` leaves it out: run"
        if "KMBENCH_PACKAGE_PYTHON" in os.environ:  # pip installed kmbench, so there may be no checkout
            remedy = "this Python lacks it: run"
        found.append(f"{remedy} `pip install {' '.join(missing)}`")
    if sys.version_info < (3, 10):  # noqa: UP036 (the launcher may find any python3)
        found.append("it needs Python 3.10 or later: set KMBENCH_PYTHON")
    return found


def refuse(reason: str) -> None:
    for _ in sys.stdin:
        print(json.dumps({"status": "skipped", "reason": reason}), flush=True)


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in PEERS:
        print(f"usage: kmbench-peer NAME, where NAME is one of {', '.join(PEERS)}", file=sys.stderr)
        sys.exit(2)
    peer = PEERS[sys.argv[1]]
    # A build folder's package has the engine of the harness beside it.
    sys.path.insert(1, str(Path(__file__).parents[1] / "python"))
    if found := obstacles(peer):
        refuse("; ".join(found))
        return
    # These override OpenBLAS's own choice of kernels, which would handicap whatever uses it.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    if peer.old_openblas and (kernels := openblas_kernels()):
        os.environ["OPENBLAS_CORETYPE"] = kernels
    try:
        solver = getattr(importlib.import_module(peer.module), peer.solver)
    except (ImportError, OSError) as error:
        remedy = f"pip install --upgrade {' '.join(peer.packages.values())}"
        refuse(f"it is installed but does not load ({error}): run `{remedy}`, or in a checkout `make peers`")
        return
    importlib.import_module("kmbench_worker").serve(*solver if isinstance(solver, tuple) else [solver])


if __name__ == "__main__":
    main()
