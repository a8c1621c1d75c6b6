"""The peers: their hints where they are missing, and their answers where they are installed."""

import json
import shutil
import subprocess
import venv
from pathlib import Path

import pytest
from conftest import KMBENCH

BUILD = Path(KMBENCH).parent
KMEANS = ["sklearn", "sklearn-elkan", "sklearn-histogram", "sklearn-intelex", "faiss", "opencv"]
KMEANS += ["mlpack", "mlpack-elkan", "mlpack-pelleg-moore", "mlpack-dualtree", "superkmeans", "superkmeans-rabitq"]
KMEANS += ["sklearn-minibatch", "faiss-defaults", "e-means", "superkmeans-defaults", "e-means-gpu"]
KMEANS += ["torch", "flash-kmeans", "flash-kmeans-float16", "flashlib", "flashlib-float16", "cuvs"]
KMEANS += ["e-means-quality", "e-means-gpu-quality", "flashlib-cute", "cuvs-balanced"]
NEAREST = ["scipy", "pykdtree", "cupy", "faiss-flat", "sklearn-knn", "torch-knn", "jztree"]
NEAREST += ["sklearn-intelex-knn", "flashlib-knn", "cuvs-knn"]
# The environment that tests the Python package has these, so they run without `make peers`.
TESTED_PYTHON = BUILD / "python-venv"
WITH_THE_PACKAGE = ("sklearn", "sklearn-elkan", "sklearn-histogram", "sklearn-minibatch", "sklearn-knn", "scipy")
WITH_THE_PACKAGE += ("faiss", "faiss-defaults", "faiss-flat", "e-means", "e-means-quality")


def describe(launcher, name, env):
    request = json.dumps({"op": "describe", "problem": "nearest" if name in NEAREST else "kmeans"}) + "\n"
    done = subprocess.run([launcher, name], input=request, env=env, capture_output=True, text=True, check=True)
    return json.loads(done.stdout)


@pytest.fixture
def bare(kmbench):
    """A user whose Python has no packages at all."""
    venv.create(kmbench.path / "bare", symlinks=True)
    kmbench.env |= {"KMBENCH_PYTHON": str(kmbench.path / "bare/bin/python"), "PYTHONPATH": ""}
    return kmbench


def test_every_missing_peer_is_listed_with_its_hint(bare):
    listed = {entry["name"]: entry for entry in json.loads(bare("list", "--json").stdout)["implementations"]}
    for name in KMEANS + NEAREST:
        assert listed[name]["problem"] == ("nearest" if name in NEAREST else "kmeans")
        assert not listed[name]["available"]
        hint = (
            "run `pip install numpy " if name.startswith(("cuvs", "jz")) else "run `make peers`, or `pip install numpy "
        )
        assert hint in listed[name]["reason"]
    assert listed["nanoflann"]["available"] or "libnanoflann-dev" in listed["nanoflann"]["reason"]


def test_a_missing_peer_is_a_skipped_row(bare):
    bare(*bare.experiment(), "--impl", "faiss,tuned-cpu")
    [row] = bare.rows("faiss")
    assert row["status"] == "skipped"
    assert "faiss-cpu" in row["reason"]


def test_a_gpu_peer_without_a_gpu_says_so(bare):
    reply = describe(BUILD / "kmbench-peer", "torch", bare.env | {"CUDA_VISIBLE_DEVICES": ""})
    assert reply["reason"].startswith("it needs an NVIDIA GPU")


def test_a_library_that_does_not_load_is_skipped(kmbench):
    for module in ("numpy", "faiss"):
        (kmbench.path / f"{module}.py").write_text("raise ImportError('libfoo.so is missing')")
    reply = describe(BUILD / "kmbench-peer", "faiss", kmbench.env | {"PYTHONPATH": str(kmbench.path)})
    assert reply["status"] == "skipped"
    assert "libfoo.so is missing" in reply["reason"]


def test_the_launcher_finds_installed_adapters_and_names_what_it_lacks(bare):
    prefix = bare.path / "a prefix"
    (prefix / "bin").mkdir(parents=True)
    launcher = shutil.copy(BUILD / "kmbench-peer", prefix / "bin")
    assert "the adapters are in neither" in describe(launcher, "scipy", bare.env)["reason"]
    shutil.copytree(BUILD / "peers", prefix / "share/kmbench/peers")
    assert "pip install numpy scipy" in describe(launcher, "scipy", bare.env)["reason"]
    assert "KMBENCH_PYTHON" in describe(launcher, "scipy", bare.env | {"KMBENCH_PYTHON": "/none"})["reason"]


@pytest.mark.parametrize("name", KMEANS + NEAREST)
def test_an_installed_peer_is_never_wrong(kmbench, name):
    if name in WITH_THE_PACKAGE and (TESTED_PYTHON / "installed.txt").exists():
        kmbench.env |= {"KMBENCH_PYTHON": str(TESTED_PYTHON / "bin/python")}
    elif (reply := describe(BUILD / "kmbench-peer", name, kmbench.env))["status"] == "skipped":
        pytest.skip(reply["reason"])
    # The 8-bit cases are full of duplicates.
    cases = [
        {"type": "uint8", "d": 1},
        {"type": "uint8", "d": 3},
        {"type": "float32", "d": 3},
        {"type": "float64", "d": 200 if name == "mlpack" else 20},  # where a freed start would show
    ]
    if name.endswith(("float16", "rabitq", "cute", "flashlib-knn")):  # these decline large values, and odd widths
        cases = [{"dataset": "embeddings", "type": type, "d": d} for type in ("float32", "float64") for d in (24, 384)]
    if name == "sklearn-intelex-knn":  # its float32 products can miss the 1e-5 that a point's one neighbour is held to
        cases.remove({"type": "float32", "d": 3})
    if name in NEAREST:
        cases += [{"d": 3, "k": 9}, {"d": 3, "k": 9, "queries": 50}]
    defaults = {"dataset": "blobs", "n": 3000, "profile": "quick"} | (
        {} if name in NEAREST else {"k": 6, "max_iter": 8}
    )
    problem = "nearest" if name in NEAREST else "kmeans"
    experiment = kmbench.experiment(
        problem=problem, implementations=[name], baseline=name, defaults=defaults, cases=cases
    )
    declined = {"sklearn-histogram": 2, "cupy": 1, "flashlib-cute": 2, "flashlib-knn": 2, "jztree": 3}.get(name, 0)
    kmbench(*experiment, *([] if declined else ["--require", name]))
    verdicts = [row["verdict"] for row in kmbench.rows(name) if row["status"] == "ok"]
    assert len(verdicts) == len(cases) - declined
