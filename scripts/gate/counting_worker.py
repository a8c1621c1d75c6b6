"""usage: counting_worker.py COMMAND...

A worker that runs one of kmbench's own under Callgrind, and adds to each run's details the instructions of its timed
work. The supervisor judges the answer as it would any other, so a wrong one yields no count.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# Valgrind shows one made-up processor on every host with AVX2, so glibc picks the same memcpy on AMD and on Intel.
# These pin the sizes at which it changes method, and keep it from `rep movsb`, which counts once for every byte.
NEVER = "0x10000000000"
TUNABLES = ":".join(f"glibc.cpu.x86_{name}_threshold={NEVER}" for name in ("rep_movsb", "rep_stosb", "non_temporal"))


def start(command: list[str], folder: Path) -> subprocess.Popen[str]:
    callgrind = [
        "valgrind",
        "--tool=callgrind",
        "--quiet",
        f"--callgrind-out-file={str(folder).replace('%', '%%')}/count",
        "--zero-before=kmbench_timed_work_begins",
        "--dump-before=kmbench_timed_work_ends",
    ]
    environment = os.environ | {"GLIBC_TUNABLES": TUNABLES, "LD_BIND_NOW": "1"}
    return subprocess.Popen(
        [*callgrind, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )


def take_dumps(folder: Path) -> list[str]:
    """One for each run that reached its end. What Callgrind writes at an exit or a crash has no number."""
    paths = sorted(folder.glob("count.*"), key=lambda path: int(path.suffix[1:]))
    dumps = [path.read_text(errors="replace") for path in paths]
    for path in paths:
        path.unlink()
    return dumps


def with_count(reply: dict[str, Any], request: dict[str, Any], dumps: list[str]) -> dict[str, Any]:
    counts = [int(total) for dump in dumps for total in re.findall(r"^totals: ([1-9]\d*)$", dump, re.MULTILINE)]
    expected = request["runs"] + request["warm_up"]
    if len(counts) != expected:
        reason = f"Callgrind counted {len(counts)} whole runs of {expected}; the program must not be stripped"
        return {"status": "failed", "reason": reason}
    # Highway puts each instruction set's code in a namespace of its own.
    targets = sorted(set(re.findall(r"::N_([A-Z][A-Z0-9_]*)::", "".join(dumps))))
    count = statistics.median_low(counts[-request["runs"] :])
    return reply | {"details": reply.get("details", {}) | {"instructions": count, "simd": " ".join(targets)}}


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, start(sys.argv[1:], Path(folder)) as worker:
        assert worker.stdin and worker.stdout
        for line in sys.stdin:
            print(line, end="", file=worker.stdin, flush=True)
            answer = worker.stdout.readline()
            if not answer:
                status = worker.wait()
                return 128 - status if status < 0 else status or 1
            request, reply = json.loads(line), json.loads(answer)
            if request["op"] == "run" and reply["status"] == "ok":
                reply = with_count(reply, request, take_dumps(Path(folder)))
            print(json.dumps(reply), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
