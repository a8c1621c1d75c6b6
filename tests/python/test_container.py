"""The package under a control group's limits, which are mock files in a mount namespace of the test's own."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import run_python

ALONE = ["unshare", "--map-root-user", "--mount"]
CORES = len(os.sched_getaffinity(0))
UNCHOSEN = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}


@pytest.fixture
def contained(tmp_path):
    """Runs Python code under the limits that are given as files."""
    mount = shlex.join(["mount", "--bind", str(tmp_path), "/sys/fs/cgroup"])
    if subprocess.run([*ALONE, "sh", "-c", mount], capture_output=True, check=False).returncode != 0:
        pytest.skip("this user cannot make a mount namespace")
    if "0::/" not in Path("/proc/self/cgroup").read_text():
        pytest.skip("this kernel has only the first version of control groups")
    python = tmp_path / "python"
    inside = shlex.join([*ALONE, "sh", "-c", f'{mount} && exec "$0" "$@"', sys.executable])
    python.write_text(f'#!/bin/sh\nexec {inside} "$@"\n')
    python.chmod(0o755)

    def run(limits, code, **variables):
        for name, text in limits.items():
            (tmp_path / name).write_text(f"{text}\n")
        return run_python(code, python=python, env=UNCHOSEN | variables)

    return run


@pytest.mark.skipif(CORES < 2, reason="one core has one thread under any quota")
@pytest.mark.parametrize(
    ("quota", "variables", "limit", "n_threads", "expected"),
    [
        ("max", {}, None, None, CORES),
        (150_000, {}, None, None, 1),
        (20_000, {}, None, None, 1),
        (150_000, {"OMP_NUM_THREADS": str(CORES)}, None, None, CORES),
        (150_000, {}, CORES + 1, None, CORES + 1),
        (150_000, {}, None, CORES, CORES),
    ],
)
def test_a_quota_lowers_only_the_count_that_nobody_chose(contained, quota, variables, limit, n_threads, expected):
    code = f"""
        import kmbench, os, numpy as np, threadpoolctl
        x = np.random.default_rng(0).random((50_000 * {CORES + 1}, 16))
        before = len(os.listdir("/proc/self/task"))
        with threadpoolctl.threadpool_limits({limit}, "openmp"):
            kmbench.kmeans(x, 8, init="first", max_iter=2, device="cpu", n_threads={n_threads})
        print(1 + len(os.listdir("/proc/self/task")) - before)
        """
    assert int(contained({"cpu.max": f"{quota} 100000"}, code, **variables)) == expected


def test_an_answer_beyond_the_memory_limit_is_refused(contained):
    code = """
        import kmbench, numpy as np
        try:
            print(kmbench.knn(np.random.default_rng(0).random((2000, 2)), None, 500, device="cpu")[0].shape)
        except MemoryError as error:
            print(error)
        """
    assert "(2000, 500)" in contained({"memory.max": "max"}, code)
    assert "more than there is" in contained({"memory.max": 10_000_000}, code)


def test_a_fit_plans_for_the_memory_limit(contained):
    code = """
        import kmbench, numpy as np
        x = np.random.default_rng(0).random((400_000, 3))
        fit = kmbench.kmeans(x, 64, init="first", max_iter=20, device="cpu")
        print(fit.inertia, fit.strategy)
        """
    free, limited = (contained({"memory.max": limit}, code).strip() for limit in ("max", 16_000_000))
    assert limited == f"{free} in chunks"
