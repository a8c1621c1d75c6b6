"""The performance gate behind `make perf-check` and `make perf-baseline`. See CONTRIBUTING.md."""

import argparse
import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

import instructions
import paired
import spills
from project import ROOT, Build, GateError, Status, read_json, worst
from strategies import GATE_CASES

# By kind, then by toolchain, then by case or function.
Figures = dict[str, dict[str, dict[str, int]]]

CHECKS: dict[str, Callable[[dict[str, int], dict[str, int]], Status]] = {
    "instructions": instructions.check,
    "spills": spills.check,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", type=Path, default=GATE_CASES, help="default: bench/compare/gate/*")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--baseline", type=Path, default=ROOT / "bench/compare/baseline.json")
    parser.add_argument("--worker", type=shlex.split, help="the worker command to count (default: tuned-cpu's)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--record", action="store_true", help="rewrite this toolchain's part of the baseline")
    mode.add_argument("--base", metavar="REV", help="time this build against that revision instead")
    parser.add_argument("--profile", default="standard", help="which cases --base times")
    parser.add_argument("--threads", default="1", help="for --base; more are only steady on a quiet machine")
    parser.add_argument("--jobs", type=int, default=1, help="for building --base")
    return parser.parse_args()


def record(path: Path, baseline: Figures, measured: Figures) -> None:
    for kind, toolchains in measured.items():
        baseline[kind] = dict(sorted((baseline.get(kind, {}) | toolchains).items()))
        for toolchain in toolchains:
            print(f"Recorded {kind} for {toolchain}")
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(baseline, indent=1) + "\n")
    draft.replace(path)


def check(baseline: Figures, measured: Figures) -> Status:
    statuses = []
    for kind, toolchains in measured.items():
        for toolchain, figures in toolchains.items():
            print(f"{kind.capitalize()} with {toolchain}")
            if toolchain in baseline.get(kind, {}):
                statuses.append(CHECKS[kind](baseline[kind][toolchain], figures))
                continue
            statuses.append(Status.FAILURE)
            print(
                "  NOT CHECKED: there is no baseline for this toolchain. Run `make perf-baseline` on a commit that you"
                " trust, or use `make perf-check BASE=<rev>`."
            )
    if not measured["spills"]:
        print("Spills are not checked: this build has no CUDA code")
    if Status.REGRESSION in statuses:
        print("If the cost is intended, run `make perf-baseline` and commit the result.")
    return worst(statuses)


def run(options: argparse.Namespace) -> Status:
    build = Build(options.build.resolve())
    if options.base is not None:
        run_options = ["--profile", options.profile, "--threads", options.threads]
        return paired.check(build, options.experiments, options.base, run_options, options.jobs)
    baseline = read_json(options.baseline) if options.baseline.exists() else {}
    worker = options.worker or instructions.tuned_worker(build)
    measured = {
        "spills": spills.measure(build),
        "instructions": instructions.measure(build, options.experiments, worker),
    }
    if not options.record:
        return check(baseline, measured)
    record(options.baseline, baseline, measured)
    return Status.FINE


def main() -> int:
    options = parse_options()
    try:
        status = run(options)
    except (GateError, OSError) as error:
        print(f"perf-check: {error}", file=sys.stderr)
        return error.status if isinstance(error, GateError) else Status.FAILURE
    if not options.record:
        print("perf-check:", {Status.FINE: "passed", Status.REGRESSION: "FAILED"}.get(status, "NOT PASSED"))
    return status


if __name__ == "__main__":
    sys.exit(main())
