"""The bytes that each CUDA function spills from registers, against a baseline for the nvcc version and architecture.

The build leaves ptxas's report beside each object (cmake/keep-ptxas-report.sh), so nothing is compiled twice.
"""

import re
import shlex
from pathlib import Path

from project import Build, GateError, Status, output_of, read_json

Spills = dict[str, int]

FOLDERS = re.compile(r"/(?:impls|library)/")

# A device function that was not inlined is reported after a kernel that calls it, with no architecture of its own.
ENTRY = re.compile(
    r"Compiling entry function '\S+' for '(?P<architecture>\w+)'"
    r"|Function properties for (?P<symbol>\S+)\s+\d+ bytes stack frame, "
    r"(?P<stores>\d+) bytes spill stores, (?P<loads>\d+) bytes spill loads"
)


def reports_of(build: Build) -> dict[str, str]:
    """By source file. The list of compilations leaves out the reports of sources that have since been removed."""
    reports = {}
    for entry in read_json(build.folder / "compile_commands.json"):
        source = Path(entry["file"])
        if source.suffix != ".cu" or not FOLDERS.search(str(source)):
            continue
        words = shlex.split(entry["command"])
        path = Path(entry["directory"], words[words.index("-o") + 1] + ".ptxas")
        reports[str(source)] = path.read_text() if path.exists() else ""
        if "ptxas info" not in reports[str(source)]:
            raise GateError(f"the build holds no report from ptxas on {source}; run `make clean`, then `make`")
    return reports


def plain_name(symbol: str) -> str:
    """Without what depends on the checkout's path or on the other architectures in the build."""
    name = output_of("c++filt", "--no-params", symbol).strip()
    return re.sub(r"(\(anonymous namespace\)|_INTERNAL_\w+|\w*_SM_\w+)::", "", name)


def measure(build: Build) -> dict[str, Spills]:
    """For each architecture in the build, the functions that spill. Nothing for a build without CUDA."""
    reports = reports_of(build)
    if not reports:
        return {}
    version = output_of(build.settings()["CMAKE_CUDA_COMPILER"], "--version").partition(", V")[2].split()[0]
    found: dict[str, Spills] = {}
    for source, report in sorted(reports.items()):
        spills: Spills = {}
        entries = list(ENTRY.finditer(report))
        if sum(entry["symbol"] is not None for entry in entries) != report.count("Function properties"):
            raise GateError(f"ptxas's report on {source} is in a form that this script does not know")
        for entry in entries:
            if entry["architecture"]:
                spills = found.setdefault(f"nvcc {version}; {entry['architecture']}", {})
            elif amount := int(entry["stores"]) + int(entry["loads"]):
                name = f"{FOLDERS.split(source)[-1]}: {plain_name(entry['symbol'])}"
                spills[name] = max(amount, spills.get(name, 0))
    if not found:
        raise GateError("ptxas reported no kernels; CMAKE_CUDA_ARCHITECTURES must name a real architecture")
    return dict(sorted(found.items()))


def check(baseline: Spills, spills: Spills) -> Status:
    worse = {name: amount for name, amount in spills.items() if amount > baseline.get(name, 0)}
    for name, amount in worse.items():
        print(f"  MORE  {amount} bytes, from {baseline.get(name, 0)}: {name}")
    print(f"  functions that spill: {len(spills)}; more than in the baseline: {len(worse)}")
    return Status.REGRESSION if worse else Status.FINE
