"""float16 and bfloat16 points: in files, in experiments, and in workers of your own."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, external, run

TYPES = ("float16", "bfloat16")


def save(kmbench, kind: str, d: int = 6) -> np.ndarray:
    """Writes half.npy, and the same values as same.npy in float32. Returns the first."""
    values = np.random.default_rng(1).normal(size=(500, d)).astype(np.float32)
    if kind == "float16":
        half = values.astype(np.float16)
        same = half.astype(np.float32)
    else:
        half = (values.view(np.uint32) >> 16).astype(np.uint16).view("V2")
        same = (values.view(np.uint32) & 0xFFFF0000).view(np.float32)
    np.save(kmbench.path / "half.npy", half)
    np.save(kmbench.path / "same.npy", same)
    return half


def answers_agree(kmbench, command: str, *options: object) -> bool:
    half, same = (kmbench(command, name, "--json", *options).stdout for name in ("half.npy", "same.npy"))
    return json.loads(half)["n"] == 500 and half == same


def verdicts(kmbench, impl: str, name: str = "mine") -> dict[str, str]:
    """For each type, the verdict or the reason for a skip."""
    return {row["case"]["type"]: row["verdict"] or row["reason"] for row in kmbench.rows(impl, name)}


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("d", [1, 3, 40])
def test_a_file_gives_the_answers_of_the_same_values_in_float32(kmbench, kind, d):
    save(kmbench, kind, d)
    for impl in ("tuned-cpu", "reference", "serial"):
        assert answers_agree(kmbench, "fit", "-k", 5, "--impl", impl)
        assert answers_agree(kmbench, "nearest", "--impl", impl)


@pytest.mark.parametrize("kind", TYPES)
def test_a_file_may_be_column_major_and_have_its_columns_chosen(kmbench, kind):
    np.save(kmbench.path / "half.npy", np.asfortranarray(save(kmbench, kind)))
    assert answers_agree(kmbench, "fit", "-k", 5, "--columns", "6,1-4")


def test_a_big_endian_file_is_read_and_an_infinity_is_named(kmbench):
    half = save(kmbench, "float16")
    np.save(kmbench.path / "half.npy", half.astype(">f2"))
    assert answers_agree(kmbench, "fit", "-k", 5)
    half[2, 1] = np.inf
    np.save(kmbench.path / "half.npy", half)
    assert "row 3, column 2" in kmbench("fit", "half.npy", "-k", 2, status=2).stderr


def test_only_those_that_name_a_type_are_offered_it(kmbench):
    experiment = kmbench.experiment(cases=[{"n": 3000, "d": 8, "type": ["float32", *TYPES]}])
    kmbench(*experiment, "--impl", "tuned-cpu,serial", *external("none"))
    assert verdicts(kmbench, "tuned-cpu") == dict.fromkeys(["float32", *TYPES], "exact")
    for impl in ("serial", "mine"):
        found = verdicts(kmbench, impl)
        assert found.pop("float32") in ("close", "exact")
        assert found == {kind: f"it does not take {kind} points" for kind in TYPES}


def test_the_type_option_changes_generated_cases(kmbench):
    kmbench(*kmbench.experiment(), "--type", "float16,bfloat16")
    assert verdicts(kmbench, "tuned-cpu") == dict.fromkeys(TYPES, "exact")
    assert "float16" in kmbench(*kmbench.experiment(), "--type", "flot16", status=2).stderr
    image = kmbench.experiment(cases=[{"dataset": "coffee", "n": 3000, "d": 3}])
    assert "--type float16 does not apply" in kmbench(*image, "--type", "float16", status=2).stderr


@pytest.mark.parametrize("kind", TYPES)
def test_own_data_is_raced_as_float32_unless_its_type_is_asked_for(kmbench, kind):
    save(kmbench, kind)
    race = ["run", "--impl", "tuned-cpu,serial", "--profile", "quick", "--repetitions", 1, "--data"]
    assert f"--type {kind}" in kmbench(*race, "half.npy").stderr
    row, _ = kmbench.rows("serial", "data")
    assert row["case"]["type"] == "float32" and row["verdict"] in ("close", "exact")
    widened, _ = kmbench.rows("tuned-cpu", "data")
    for name in ("half.npy", "same.npy"):
        kmbench(*race, name, "--type", kind)
        row, _ = kmbench.rows("tuned-cpu", "data")
        assert (row["case"]["type"], row["verdict"], row["inertia"]) == (kind, "exact", widened["inertia"])


def test_own_data_is_not_clamped_to_a_type(kmbench):
    np.save(kmbench.path / "big.npy", np.array([[1.0], [7e4]]))
    message = kmbench("run", "--data", "big.npy", "--type", "float16", status=2).stderr
    assert "row 2, column 1 of big.npy holds 70000" in message


PYTHON_WORKER = """
import dataclasses
from kmbench_worker import as_float32, serve
from lloyd import Lloyd

class Mine(Lloyd):
    supports = ("float16", "bfloat16")
    def solve(self):
        self.job = dataclasses.replace(self.job, points=as_float32(self.job.points))
        super().solve()

serve(Mine)
"""

CPP_WORKER = """
#include <kmbench/half.hpp>
#include <kmbench/worker.hpp>

// With one centre, the answer is the mean.
template <class T>
struct Mean : kmbench::worker::KMeans<T> {
  void solve(const kmbench::worker::Job<T>& job, kmbench::worker::Clusters& answer) override {
    answer = {std::vector<double>(job.d), std::vector<std::uint32_t>(job.n), 2};
    for (std::size_t at = 0; at < job.points.size(); ++at) answer.centres[at % job.d] += job.points[at];
    for (double& sum : answer.centres) sum /= static_cast<double>(job.n);
  }
};

int main() { return kmbench::worker::serve<Mean<float>, Mean<kmbench::Float16>, Mean<kmbench::BFloat16>>(); }
"""


def test_a_python_worker_gets_the_types_that_it_supports(kmbench):
    path = f"PYTHONPATH={ROOT / 'scripts/peers'}:{ROOT / 'examples/worker'}"
    worker = shlex.join(["env", path, sys.executable, "-B", "-c", PYTHON_WORKER])
    kmbench(*kmbench.experiment(), "--type", ",".join(TYPES), "--external", f"mine={worker}")
    assert [verdicts(kmbench, "mine")[kind] in ("close", "exact") for kind in TYPES] == [True, True]


def test_a_cpp_worker_gets_the_types_that_it_has_solvers_for(kmbench):
    program: Path = kmbench.path / "mean"
    run("c++", "-std=c++17", "-I", ROOT / "include", "-x", "c++", "-", "-o", program, input=CPP_WORKER)
    described = json.loads(run(program, input='{"op": "describe", "problem": "kmeans"}\n'))
    assert set(described["supports"]) == {*TYPES, "shifts", "cold"}
    files = {name: str(kmbench.path / f"{name}.npy") for name in ("start", "centres", "labels")}
    np.save(files["start"], np.zeros((1, 6)))
    for kind in TYPES:
        save(kmbench, kind)
        request = {"op": "run", "problem": "kmeans", "n": 500, "d": 6, "k": 1, "type": kind, "max_iter": 9}
        request["files"] = files | {"points": str(kmbench.path / "half.npy")}
        assert json.loads(run(program, input=json.dumps(request) + "\n"))["status"] == "ok"
        assert np.load(files["centres"]) == pytest.approx(np.load(kmbench.path / "same.npy").mean(0, np.float64))
