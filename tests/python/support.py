"""What the package's tests share."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import kmbench
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
# For the code of `run_python`: its peak memory so far. getrusage's would start at the parent's.
PEAK_KIB = 'int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])'
NO_GPU = kmbench.why_no_gpu()
needs_gpu = pytest.mark.skipif(bool(NO_GPU), reason=NO_GPU)
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def blobs(n=600, d=5, k=4, seed=0, spread=3.0):
    random = np.random.default_rng(seed)
    return random.normal(size=(k, d))[random.integers(k, size=n)] * spread + random.normal(size=(n, d))


def assert_same(found, expected):
    np.testing.assert_array_equal(found.centroids, expected.centroids)
    np.testing.assert_array_equal(found.labels, expected.labels)
    assert (found.inertia, found.iterations) == (expected.inertia, expected.iterations)


def example(page, heading, language):
    """The first block of that language under a heading of the docs."""
    text = (ROOT / "docs" / page).read_text()
    return re.search(rf"# {heading}\n.*?^```{language}\n(.*?)^```", text, re.M | re.S)[1]


def command(*arguments, status=0, program=(sys.executable, "-m", "kmbench"), **options):
    """Runs the `kmbench` command, which must end with that status."""
    done = subprocess.run([*program, *arguments], capture_output=True, text=True, timeout=300, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run_python(code, python=sys.executable, **options):
    """Returns what it printed. It must end well, and print nothing on standard error."""
    command = [python, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout
