"""Runs clang-tidy over a build's C++ files, and fails on any finding. CUDA files are left to nvcc's warnings."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# 22 does not search the system's headers, so it takes less than half the time. Ubuntu 24.04 lacks it.
PROGRAM = shutil.which("clang-tidy-22") or "clang-tidy-19"
# Highway's files are checked for one instruction set, and not once for each.
OPTIONS = ["--quiet", "--config-file=.clang-tidy", "--extra-arg=-DHWY_COMPILE_ONLY_STATIC", "--extra-arg=-w"]


def findings(build: Path, source: Path) -> str:
    done = subprocess.run([PROGRAM, *OPTIONS, "-p", build, source], capture_output=True, text=True, check=False)
    return "" if done.returncode == 0 else done.stdout or done.stderr


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    sources = {Path(entry["file"]) for entry in json.loads((build / "compile_commands.json").read_text())}
    written = sorted(s for s in sources if s.suffix == ".cxx" or (s.suffix == ".cpp" and not s.is_relative_to(build)))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        text = "".join(pool.map(lambda source: findings(build, source), written))
    print(text or f"clang-tidy: {len(written)} translation units are clean")
    return 1 if text else 0


if __name__ == "__main__":
    sys.exit(main())
