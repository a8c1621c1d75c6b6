"""The Python module and the C++ header with which users race their own code."""

import json
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from conftest import KMBENCH, ROOT

BUILD = Path(KMBENCH).parent
PYTHON = ["env", f"PYTHONPATH={ROOT / 'scripts/peers'}", sys.executable, "-B"]
EXAMPLES = {"python": [*PYTHON, str(ROOT / "examples/worker/lloyd.py")], "c++": [str(BUILD / "example-lloyd")]}


def exchange(command, *requests):
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture
def job(tmp_path):
    files = {name: str(tmp_path / f"{name}.npy") for name in ("points", "start", "centres", "labels")}
    np.save(files["points"], np.array([[0], [2], [3], [10], [11]], np.float32))
    np.save(files["start"], np.array([[0.0], [2.0]]))
    shape = {"n": 5, "d": 1, "k": 2, "type": "float32", "threads": 1, "max_iter": 9, "integer_centroids": False}
    return shape | {"op": "run", "problem": "kmeans", "files": files, "runs": 2, "warm_up": True}


def python_worker(source):
    return [*PYTHON, "-c", f"from kmbench_worker import *\n{textwrap.dedent(source)}\nserve(Mine)"]


@pytest.mark.parametrize("language", EXAMPLES)
def test_an_example_conforms_and_races(kmbench, language):
    mine = ["--external", "mine=" + shlex.join(EXAMPLES[language])]
    out = kmbench("check", "--small", *mine).stdout
    assert int(re.search(r"mine \(kmeans\): (\d+) passed", out)[1]) > 80
    assert "mine (nearest): skipped" in out
    kmbench(*kmbench.experiment(), *mine)
    [row] = kmbench.rows("mine")
    assert row["verdict"] in ("close", "exact")
    assert len(row["seconds"]["solve"]["samples"]) == 2


@pytest.mark.parametrize("language", EXAMPLES)
def test_an_example_declines_and_survives_a_missing_file(job, language):
    lost = job | {"files": job["files"] | {"points": "lost.npy"}}
    described, whole, failed, ran = exchange(
        EXAMPLES[language], job | {"op": "describe"}, job | {"op": "offer", "integer_centroids": True}, lost, job
    )
    assert described["timer"] == "kmbench"
    assert whole["status"] == "skipped"
    assert failed["status"] == "failed"
    assert "lost.npy" in failed["reason"]
    assert ran["iterations"] == 3
    assert np.load(job["files"]["labels"]).tolist() == [0, 0, 0, 1, 1]


def test_the_header_declines_a_type_with_no_solver(job):
    [reply] = exchange(EXAMPLES["c++"], job | {"op": "offer", "type": "uint16"})
    assert reply == {"status": "skipped", "reason": "it does not take uint16 points"}


def test_the_cuda_example_conforms_wherever_there_is_a_gpu(kmbench):
    if not (BUILD / "example-all-pairs").exists():
        pytest.skip("built without CUDA")
    out = kmbench("check", "--small", "--external", "mine=" + shlex.quote(str(BUILD / "example-all-pairs"))).stdout
    listed = json.loads(kmbench("list", "--json").stdout)["implementations"]
    has_gpu = any(entry["available"] for entry in listed if entry["name"] == "tuned-cuda")
    assert re.search(
        r"mine \(nearest\): " + (r"[1-9]\d* passed" if has_gpu else "skipped: it needs an NVIDIA GPU"), out
    )


def test_the_header_passes_on_k_queries_and_the_metric(kmbench):
    defaults = {"dataset": "uniform", "d": 5, "k": 7, "type": "float64", "profile": "quick"}
    cases = [{"n": 300, "queries": [0, 40], "metric": ["euclidean", "cosine"]}]
    command = kmbench.experiment(problem="nearest", baseline="tuned-cpu", defaults=defaults, cases=cases)
    kmbench(*command, "--external", "mine=" + shlex.quote(str(BUILD / "searching-worker")))
    assert [row["verdict"] in ("close", "exact") for row in kmbench.rows("mine")] == [True] * 4


def test_each_run_gets_fresh_input_after_a_warm_up_of_one_round(job):
    worker = python_worker("""
        class Mine(KMeans):
            details = {"seen": ""}
            def solve(self):
                print('{"status": "not a reply"}')
                self.details["seen"] += f"{self.job.max_iter},{self.job.points.sum():g},{self.job.start.sum():g} "
                self.job.points[:] = self.job.start[:] = 0
            def fetch(self):
                return Clusters(self.job.start, np.zeros(5), 1)
        """)
    [reply] = exchange(worker, job)
    assert reply["details"]["seen"] == "1,26,2 9,26,2 9,26,2 "
    assert [len(reply["seconds"][phase]) for phase in ("load", "solve", "fetch")] == [2, 2, 2]


@pytest.mark.parametrize("n", [5, 3_000_001])
def test_each_run_gets_its_shift_however_many_threads_copy_it(job, n):
    np.save(job["files"]["points"], np.arange(n, dtype=np.float32)[:, None])
    worker = python_worker("""
        class Mine(KMeans):
            def solve(self):
                x = self.job.points[:, 0]
                self.report_counter("shift", x[0] if np.array_equal(x, np.roll(np.arange(len(x)), -int(x[0]))) else -1)
            def fetch(self):
                return Clusters(self.job.start, np.zeros(1), 1)
        """)
    shifts = [1, 0, n // 2, n - n // 3, n - 1]
    [reply] = exchange(worker, job | {"n": n, "threads": 3, "runs": len(shifts), "shifts": shifts, "warm_up": False})
    assert reply["counters"]["shift"] == shifts


def test_solve_includes_the_wait_for_the_device(job):
    worker = python_worker("""
        from types import SimpleNamespace
        queued = []
        def synchronize():
            while queued:
                time.sleep(queued.pop())
        cuda = SimpleNamespace(is_initialized=lambda: True, synchronize=synchronize, empty_cache=lambda: None)
        sys.modules["torch"] = SimpleNamespace(cuda=cuda)
        class Mine(KMeans):
            def solve(self):
                queued.append(0.05)
            def fetch(self):
                return Clusters(self.job.start, np.zeros(5), 1)
        """)
    [reply] = exchange(worker, job)
    assert min(reply["seconds"]["solve"]) >= 0.05


def test_fetch_must_bring_the_answer_to_the_host(job):
    worker = python_worker("""
        class Mine(KMeans):
            def solve(self): ...
            def fetch(self):
                return Clusters(self.job.start, range(5), 1)
        """)
    [reply] = exchange(worker, job)
    assert reply == {"status": "failed", "reason": "TypeError: fetch() must return Clusters of NumPy arrays"}
