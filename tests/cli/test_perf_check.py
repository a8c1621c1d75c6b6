import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import KMBENCH, ROOT, SANITIZED

sys.path.insert(0, str(ROOT / "scripts/gate"))
import counting_worker
import instructions
import perf_check
import spills
import strategies
from project import Build, GateError, Status

needs_valgrind = pytest.mark.skipif(SANITIZED or not shutil.which("valgrind"), reason="Valgrind cannot run this build")


def gate(kmbench, *options, status=0):
    script = [sys.executable, "-B", ROOT / "scripts/gate/perf_check.py", "mine.json", "--baseline", "baseline.json"]
    command = [*script, "--build", Path(KMBENCH).parent, *options]
    done = subprocess.run(command, cwd=kmbench.path, env=kmbench.env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@needs_valgrind
def test_the_same_code_passes_and_a_costlier_one_fails(kmbench):
    kmbench.experiment()
    path = kmbench.path / "baseline.json"
    path.write_text(json.dumps({"instructions": {"another toolchain": {"case": 1}}}))
    gate(kmbench, "--record")
    assert "perf-check: passed" in gate(kmbench)

    baseline = json.loads(path.read_text())
    assert baseline["instructions"].pop("another toolchain") == {"case": 1}
    (counts,) = baseline["instructions"].values()
    counts.update({case: int(count / 1.05) for case, count in counts.items()})
    path.write_text(json.dumps(baseline))
    assert "MORE" in gate(kmbench, status=1)


@needs_valgrind
def test_only_the_timed_work_of_a_search_is_counted(kmbench):
    kmbench.experiment(
        problem="nearest", defaults={"dataset": "uniform", "d": 2, "profile": "quick"}, cases=[{"n": [200, 400]}]
    )
    gate(kmbench, "--record", "--worker", shlex.join([KMBENCH, "worker", "serial"]))
    (counts,) = json.loads((kmbench.path / "baseline.json").read_text())["instructions"].values()
    small, large = counts.values()
    assert large / small == pytest.approx(4, rel=0.03)


@needs_valgrind
@pytest.mark.parametrize(("fault", "reason"), [("crash", "Segmentation fault"), ("none", "counted 0 whole runs")])
def test_a_run_without_a_whole_count_is_refused(kmbench, fault, reason):
    kmbench.experiment()
    script = """while read -r line; do
      case $line in *runs*) [ "$0" = crash ] && kill -SEGV $$;; esac
      echo '{"status": "ok"}'
    done"""
    assert reason in gate(kmbench, "--record", "--worker", shlex.join(["sh", "-c", script, fault]), status=3)
    assert not (kmbench.path / "baseline.json").exists()


@needs_valgrind
def test_a_wrong_answer_is_refused(kmbench):
    kmbench.experiment()
    kmbench.env["VALGRIND_OPTS"] = "--trace-children=yes"
    fewer_rounds = """sed -u 's/"max_iter":8/"max_iter":1/' | "$0" worker tuned-cpu"""
    assert "wrong" in gate(kmbench, "--record", "--worker", shlex.join(["sh", "-c", fewer_rounds, KMBENCH]), status=3)


def test_the_warm_up_is_not_counted_and_a_cut_dump_is_refused():
    request, dumps = {"runs": 1, "warm_up": True}, ["totals: 900\n", "fn=(1) a::N_AVX2::b()\ntotals: 70\n"]
    assert counting_worker.with_count({}, request, dumps) == {"details": {"instructions": 70, "simd": "AVX2"}}
    assert counting_worker.with_count({}, request, [dumps[0], "summary: 70\n"])["status"] == "failed"


@pytest.mark.parametrize(
    ("counts", "status"),
    [({"a": 1029}, 0), ({"a": 500}, 0), ({"a": 1031}, 1), ({}, 3), ({"a": 1000, "b": 1}, 3)],
)
def test_counts_may_grow_by_three_per_cent(counts, status):
    assert instructions.check({"a": 1000}, counts) == status


def test_an_unknown_toolchain_is_no_pass(capsys):
    assert perf_check.check({"instructions": {"A": {"a": 1}}}, {"instructions": {"B": {"a": 1}}, "spills": {}}) == 3
    assert "no baseline for this toolchain" in capsys.readouterr().out


def test_a_strategy_that_no_case_reaches_stops_the_gate(kmbench):
    kmbench(*kmbench.experiment(cases=[{"n": 3000, "d": [2, 9]}]))
    with pytest.raises(GateError, match=r"of tuned-cpu: histogram, sorted, colours, int8\."):
        strategies.require_all_reached(Build(Path(KMBENCH).parent), "tuned-cpu", [kmbench.results()], "tuned-cpu")


def test_an_unknown_revision_is_named(kmbench):
    kmbench.experiment()
    assert '"no such" is not a commit' in gate(kmbench, "--base", "no such", status=2)


@pytest.mark.skipif(SANITIZED, reason="it runs nothing of this build")
def test_spills_are_read_for_each_architecture(tmp_path):
    nvcc = Build(Path(KMBENCH).parent).settings().get("CMAKE_CUDA_COMPILER")
    if not nvcc:
        pytest.skip("there is no nvcc")
    source = tmp_path / "impls/crowded.cu"
    source.parent.mkdir()
    source.write_text("""namespace {
      template <int N> __global__ void crowded(volatile float* x) {
        float kept[N];
        for (int i = 0; i < N; ++i) kept[i] = x[i];
        for (int i = 0; i < N; ++i) x[i] = kept[N - 1 - i];
      }}
      void launch(float* x) { crowded<2><<<1, 1>>>(x); crowded<64><<<1, 1>>>(x); }""")
    targets = [f"-gencode=arch=compute_80,code=sm_{sm}" for sm in (80, 90)]
    command = [nvcc, "-Xptxas=-v", "-maxrregcount=32", *targets, "-c", str(source), "-o", "crowded.o"]
    entry = {"directory": str(tmp_path), "file": str(source), "command": shlex.join(command)}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    (tmp_path / "CMakeCache.txt").write_text(f"CMAKE_CUDA_COMPILER:FILEPATH={nvcc}\n")
    with pytest.raises(GateError, match="no report"):
        spills.measure(Build(tmp_path))

    done = subprocess.run([ROOT / "cmake/keep-ptxas-report.sh", *command], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    found = spills.measure(Build(tmp_path))
    assert [toolchain.split("; ")[1] for toolchain in found] == ["sm_80", "sm_90"]
    for spilled in found.values():
        assert list(spilled) == ["crowded.cu: crowded<64>"]
        assert spills.check(spilled, spilled) == spills.check(spilled, {}) == Status.FINE
        assert spills.check({}, spilled) == Status.REGRESSION


def test_the_compiler_s_errors_pass_through_the_launcher(tmp_path):
    command = [ROOT / "cmake/keep-ptxas-report.sh", "sh", "-c", "echo 'a.cu(1): error' >&2; exit 4", "-o", "a.o"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (4, "a.cu(1): error\n")
