"""Fits across the ranks of mpi4py and torch.distributed."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import kmbench
import pytest
from support import DEVICES, blobs, example, needs_gpu

SCRIPT = Path(__file__).with_name("on_ranks.py")
OPEN_MPI = ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_mpi_yield_when_idle")


MPIEXEC = ["mpiexec", "--oversubscribe", "-n", "3", sys.executable, "-m", "mpi4py"]
needs_mpi = pytest.mark.skipif(
    not shutil.which("mpiexec") or not importlib.util.find_spec("mpi4py"), reason="it needs Open MPI and mpi4py"
)


def run(command):
    environment = os.environ | dict.fromkeys((*OPEN_MPI, "OMP_NUM_THREADS"), "1")
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_all_pass(ranks, launcher, *arguments):
    assert run([*launcher, SCRIPT, *arguments]).count("passed") == ranks


def torchrun(ranks):
    pytest.importorskip("torch")
    return [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", "--master-addr=127.0.0.1"]


@needs_mpi
@pytest.mark.parametrize("device", DEVICES)
def test_three_ranks_of_mpi4py(device):
    assert_all_pass(3, MPIEXEC, "mpi4py", device)


@pytest.mark.parametrize("device", DEVICES)
def test_three_ranks_on_gloo(device):
    assert_all_pass(3, torchrun(3), "gloo", device)


@needs_gpu
def test_one_rank_on_nccl():
    assert_all_pass(1, torchrun(1), "nccl", "cuda")


@needs_mpi
def test_the_manuals_example_runs():
    code = example("ranks.md", "Many GPUs and hosts", "python")
    assert run([*MPIEXEC, "-c", code]).count("(40, 8)") == 3


def test_a_group_must_be_one():
    with pytest.raises(TypeError, match="group is a int"):
        kmbench.kmeans(blobs(), 2, group=3)
