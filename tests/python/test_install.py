"""A wheel, built from a source distribution without the harness's libraries, in an environment that has only NumPy."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import kmbench
import numpy as np
import pytest
from support import ROOT, command, run_python

CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "KMBENCH_PYTHON")}
ALONE = ["--quiet", "--no-cache-dir", "--no-deps", "--no-index"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("built")
    hook = f"import scikit_build_core.build as b; b.build_sdist({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-B", "-c", hook], cwd=ROOT, env=CLEAN, check=True)
    (source,) = tmp_path.glob("*.tar.gz")
    # Unoptimised, for one instruction set and without CUDA, it builds quickly. The other tests have a full build.
    quick = "-DKMBENCH_CUDA=OFF -DCMAKE_CXX_FLAGS_RELEASE=-DHWY_COMPILE_ONLY_STATIC"
    quick += " -DCMAKE_DISABLE_FIND_PACKAGE_benchmark=ON -DCMAKE_DISABLE_FIND_PACKAGE_TIFF=ON"
    build = [sys.executable, "-m", "pip", "wheel", *ALONE, "--no-build-isolation", "-w", tmp_path, source]
    subprocess.run(build, env=CLEAN | {"CMAKE_ARGS": quick}, check=True)
    return tmp_path


@pytest.fixture
def venv(built, tmp_path):
    venv = tmp_path / "it's a venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", *ALONE, *built.glob("*.whl")]
    subprocess.run(install, env=CLEAN, check=True)
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (packages_of(venv) / folder.name).symlink_to(folder)
    return venv


def packages_of(venv):
    (packages,) = venv.glob("lib/*/site-packages")
    return packages


def test_what_the_distributions_hold(built):
    (wheel,) = built.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert wheel.name.startswith(f"kmbench-{kmbench.__version__}-")
    assert {"kmbench/py.typed", "kmbench/_engine.pyi", "kmbench/results.schema.json"} <= set(names)
    assert all(name.startswith("kmbench") for name in names)
    with tarfile.open(*built.glob("*.tar.gz")) as source:
        sources = {name.partition("/")[2] for name in source.getnames()}
    assert {"results/h100/polotsk.json", "datasets/samples/coffee.png"} <= sources  # the harness embeds them
    assert "results/cpu-2core/polotsk.json" not in sources


def test_the_engine_works_by_itself(venv, tmp_path):
    said = run_python(
        """
        import json, kmbench, kmbench.worker
        print(kmbench.kmeans([[0], [1], [8]], 2, init="first").centroids.tolist(), kmbench.worker.KMeans.problem)
        print(kmbench.why_no_gpu())
        files = {line.split(maxsplit=5)[-1].strip() for line in open("/proc/self/maps")}
        print(json.dumps([file for file in files if "hwy" in file or "libfmt" in file]))
        try:
            kmbench.KMeans
        except ImportError as error:
            print(error)
        try:
            kmbench.results.load(".")
        except ImportError as error:
            print(error)
        """,
        python=venv / "bin/python",
        cwd=tmp_path,
        env=CLEAN,
    ).splitlines()
    assert said[0] == "[[0.5], [8.0]] kmeans" and "KMBENCH_CUDA=OFF" in said[1] and "needs scikit-learn" in said[3]
    assert said[4] == "kmbench.results.load needs pandas: pip install pandas"
    # The list is empty if both were linked statically.
    assert all(Path(library).is_relative_to(packages_of(venv)) for library in json.loads(said[2]))


def test_the_command_names_the_packages_that_the_build_lacked(venv, tmp_path):
    said = command("list", program=[venv / "bin/kmbench"], status=2, cwd=tmp_path, env=CLEAN).stderr
    assert "apt-get install libbenchmark-dev libtiff-dev\n" in said and "conda-forge benchmark libtiff\n" in said


def test_the_harness_works_from_the_package_in_its_python(venv, tmp_path):
    # The same rules put the harness into a wheel, so the build folder serves, and nothing is compiled again.
    build = (Path(kmbench.__file__).parent / "bin/kmbench").resolve().parent
    subprocess.run(["cmake", "--install", build, "--prefix", packages_of(venv) / "kmbench"], check=True)
    here = {"program": [venv / "bin/kmbench"], "cwd": tmp_path, "env": CLEAN}
    (tmp_path / "points.csv").write_text("1\n2\n")
    assert json.loads(command("fit", "points.csv", "-k", "1", "--json", **here).stdout)["centroids"] == [[1.5]]

    run = ["run", "polotsk", "--profile", "quick", "--k", "4", "--impl", "tuned-cpu,faiss", "--out", "new"]
    said = " ".join(command(*run, **here).stdout.split())
    assert "`pip install faiss-cpu`" in said and "make peers" not in said
    assert "tuned-cpu" in command("compare", "new", "new", **here).stdout
    # The system's Python has matplotlib, and this one does not.
    assert "pip install matplotlib" in command("report", "new", **here).stderr
    assert "tuned-cpu" in (tmp_path / "new/report/index.html").read_text()
