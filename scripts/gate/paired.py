"""Builds another revision, and times its workers and this build's in turns."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

from project import ROOT, Build, GateError, Status, output_of, read_json, worst
from strategies import GATE_CASES, require_all_reached

PAIRS = 30
SHARED_SETTINGS = (
    "CMAKE_BUILD_TYPE",
    "CMAKE_CXX_COMPILER",
    "CMAKE_CXX_COMPILER_LAUNCHER",
    "CMAKE_CXX_FLAGS",
    "CMAKE_CXX_FLAGS_RELEASE",
    "CMAKE_CUDA_ARCHITECTURES",
    "CMAKE_CUDA_COMPILER",
    "CMAKE_CUDA_COMPILER_LAUNCHER",
    "CMAKE_CUDA_FLAGS",
    "CMAKE_PREFIX_PATH",
    "KMBENCH_CUDA",
    "KMBENCH_CUDA_WITHOUT_GPU",
    "KMBENCH_SANITIZE",
    "KMBENCH_WERROR",
)


def commit_of(revision: str) -> str:
    try:
        return output_of(
            "git", "-C", ROOT, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        ).strip()
    except GateError as error:
        raise GateError(f'"{revision}" is not a commit here; fetch it first', Status.BAD_INPUT) from error


def build_revision(commit: str, like: Build, jobs: int) -> Build:
    """In a folder of its own, which the next check against that commit reuses. The checkout is not touched."""
    source = like.folder / "perf-check" / commit[:12]
    base = Build(source / "build")
    if not source.exists():
        draft = source.with_suffix(".draft")
        draft.mkdir(parents=True, exist_ok=True)
        output_of("git", "-C", ROOT, "archive", "--output", draft / "source.tar", commit)
        output_of("tar", "-C", draft, "-xf", draft / "source.tar")
        (draft / "source.tar").unlink()
        draft.rename(source)
    print(f"Building {commit[:12]} in {source}", flush=True)
    settings = like.settings()
    options = [f"-D{name}={settings[name]}" for name in SHARED_SETTINGS if name in settings]
    options += ["-G", settings["CMAKE_GENERATOR"], "-DKMBENCH_TESTS=OFF"]
    output_of("cmake", "-S", source, "-B", base.folder, *options)
    output_of("cmake", "--build", base.folder, "--parallel", str(jobs), "--target", "kmbench")
    return base


def runnable(build: Build, experiments: list[Path]) -> dict[str, list[Path]]:
    """The experiments of each implementation that can run here. Says why any other cannot."""
    listed = json.loads(output_of(build.program, "list", "--json"))["implementations"]
    known = {(entry["problem"], entry["name"]): entry for entry in listed}
    chosen: dict[str, list[Path]] = {}
    for path in experiments:
        experiment = read_json(path)
        for name in experiment["implementations"]:
            entry = known.get((experiment.get("problem", "kmeans"), name))
            if entry is None:
                raise GateError(f'{path} names "{name}", which this build does not have', Status.BAD_INPUT)
            if entry["available"]:
                chosen.setdefault(name, []).append(path)
            else:
                print(f"Not timed: {name} in {path.name}: {entry['reason']}")
    if not chosen:
        raise GateError("none of the implementations can run here")
    return chosen


def time_pairs(base: Build, build: Build, name: str, experiments: list[Path], run: list[str], pairs: int) -> Status:
    out = build.folder / "perf-check" / name
    shutil.rmtree(out, ignore_errors=True)
    options = ["--paired", "--repetitions", str(pairs), *run, "--out", str(out)]
    options += ["--impl", "old,new", "--require", "old,new", "--baseline", "old"]
    for side, program in (("old", base.program), ("new", build.program)):
        options += ["--external", f"{side}={shlex.join([str(program), 'worker', name])}"]
    print(f"\n{name}, {pairs} pairs of each case", flush=True)
    ran = subprocess.run([build.program, "run", *experiments, *options], stdout=subprocess.DEVNULL).returncode
    # A case that only the old side skips or fails is no fault of the change; `compare` tells the two apart.
    if ran not in (Status.FINE, Status.FAILURE):
        raise GateError(f"kmbench run ended with status {ran}")
    runs = [read_json(path) for path in out.glob("*.json")]
    if sum(results["complete"] for results in runs) != len(experiments):
        raise GateError("kmbench run did not finish")
    compared = subprocess.run([build.program, "compare", out, "--pair", "old,new", "--markdown", out / "compare.md"])
    if experiments == GATE_CASES and compared.returncode == Status.FINE:
        require_all_reached(build, name, runs, "new")
    return Status(compared.returncode) if compared.returncode in list(Status) else Status.FAILURE


def check(build: Build, experiments: list[Path], revision: str, run: list[str], jobs: int) -> Status:
    """`run` holds further options for `kmbench run`."""
    commit = commit_of(revision)
    chosen = runnable(build, experiments)
    base = build_revision(commit, build, jobs)
    statuses = []
    for name, paths in chosen.items():
        status = time_pairs(base, build, name, paths, run, PAIRS)
        # Among many rows one is sometimes significant by chance, or because its process drew an unlucky memory layout.
        if status == Status.REGRESSION:
            print("A real slowdown will show again with new workers.")
            status = time_pairs(base, build, name, paths, run, 2 * PAIRS)
        statuses.append(status)
    return worst(statuses)
