"""A wheel, built from a source distribution, in an environment that has only NumPy."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import kmbench
import numpy as np
from support import ROOT, run_python


def test_a_wheel_works_by_itself(tmp_path):
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    hook = f"import scikit_build_core.build as b; b.build_sdist({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-B", "-c", hook], cwd=ROOT, env=clean, check=True)
    (source,) = tmp_path.glob("*.tar.gz")
    # Unoptimised, for one instruction set and without CUDA, it builds quickly. The other tests have a full build.
    quick = "-DKMBENCH_CUDA=OFF -DCMAKE_CXX_FLAGS_RELEASE=-DHWY_COMPILE_ONLY_STATIC"
    pip = [sys.executable, "-m", "pip", "--quiet", "--no-cache-dir"]
    alone = ["--no-deps", "--no-index"]
    build = [*pip, "wheel", *alone, "--no-build-isolation", "-w", tmp_path, source]
    subprocess.run(build, env=clean | {"CMAKE_ARGS": quick}, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert wheel.name.startswith(f"kmbench-{kmbench.__version__}-")
    assert {"kmbench/py.typed", "kmbench/_engine.pyi"} <= set(names)
    assert all(name.startswith("kmbench") for name in names)

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    subprocess.run([*pip, "install", *alone, "--target", packages, wheel], env=clean, check=True)
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / folder.name).symlink_to(folder)
    said = run_python(
        """
        import kmbench, kmbench.worker
        print(kmbench.kmeans([[0], [1], [8]], 2, init="first").centroids.tolist(), kmbench.worker.KMeans.problem)
        print(kmbench.why_no_gpu())
        print(*{line.split()[-1] for line in open("/proc/self/maps") if "hwy" in line or "libfmt" in line})
        try:
            kmbench.KMeans
        except ImportError as error:
            print(error)
        """,
        python=tmp_path / "venv/bin/python",
        cwd=tmp_path,
        env=clean,
    ).splitlines()
    assert said[0] == "[[0.5], [8.0]] kmeans" and "KMBENCH_CUDA=OFF" in said[1] and "needs scikit-learn" in said[3]
    # The list is empty if both were linked statically.
    assert all(Path(library).is_relative_to(packages) for library in said[2].split())
