"""The instructions that one thread spends on each case, against a baseline for the toolchain."""

import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from project import Build, GateError, Status, read_json, worst
from strategies import GATE_CASES, require_all_reached

TOLERANCE = 0.03

Counts = dict[str, int]


def case_name(experiment: str, case: dict[str, Any]) -> str:
    return " ".join([experiment, *(f"{field}={value}" for field, value in case.items())])


def tuned_worker(build: Build) -> list[str]:
    return [str(build.program), "worker", "tuned-cpu"]


def run_counted(build: Build, experiments: list[Path], worker: list[str]) -> list[dict[str, Any]]:
    if not shutil.which("valgrind"):
        raise GateError("Valgrind is not installed; `make perf-check BASE=<rev>` does without it")
    command = shlex.join([sys.executable, str(Path(__file__).with_name("counting_worker.py")), *worker])
    with tempfile.TemporaryDirectory() as out:
        options = ["--profile", "quick", "--threads", "1", "--repetitions", "1", "--trusted", "--out", out]
        options += ["--external", f"counted={command}", "--impl", "counted", "--require", "counted"]
        done = subprocess.run([build.program, "run", *experiments, *options], capture_output=True, text=True)
        if done.returncode != 0:
            raise GateError(f"no count is valid unless every case runs and is right:\n{done.stdout}{done.stderr}")
        return [read_json(path) for path in sorted(Path(out).glob("*.json"))]


def measure(build: Build, experiments: list[Path], worker: list[str]) -> dict[str, Counts]:
    """The counts, under the name of the toolchain that they hold for."""
    counts: Counts = {}
    targets: set[str] = set()
    runs = run_counted(build, experiments, worker)
    if experiments == GATE_CASES and worker == tuned_worker(build):
        require_all_reached(build, "tuned-cpu", runs, "counted")
    for results in runs:
        for row in results["rows"]:
            if not row.get("left_out"):
                counts[case_name(results["experiment"], row["case"])] = row["details"]["instructions"]
                targets.update(row["details"]["simd"].split())
    compiler, flags = (runs[0]["build"][key].split(", nvcc")[0] for key in ("compiler", "flags"))
    highway = build.settings()["highway_libhwy_VERSION"]
    return {f"{compiler}; {flags}; Highway {highway}; {' '.join(sorted(targets)) or 'no SIMD'}": counts}


def judge(old: int | None, new: int | None) -> tuple[str, Status]:
    if old is None:
        return "NO BASELINE", Status.FAILURE
    if new is None:
        return "VANISHED", Status.FAILURE
    if new > old * (1 + TOLERANCE):
        return "MORE", Status.REGRESSION
    return "fewer" if new < old * (1 - TOLERANCE) else "same", Status.FINE


def check(baseline: Counts, counts: Counts) -> Status:
    print(f"  {'baseline':>13} {'now':>13} {'change':>8}")
    verdicts = []
    for case in counts | baseline:
        old, new = baseline.get(case), counts.get(case)
        verdicts.append(judge(old, new))
        figures = [f"{count:,}" if count else "" for count in (old, new)]
        change = f"{new / old - 1:+.2%}" if old and new else ""
        print(f"  {figures[0]:>13} {figures[1]:>13} {change:>8}  {verdicts[-1][0]:<5}  {case}")
    if ("fewer", Status.FINE) in verdicts:
        print("  Run `make perf-baseline` to keep the gain: until then a loss as large would pass.")
    return worst(status for _, status in verdicts)
