"""Times tuned-cpu and `fit` on one thread and on all, with a spin loop on every core.

It exits 1 if all threads take more than twice the time of one.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LIMIT = 2
KMEANS = [{"n": 16384, "d": 3, "k": 8}, {"n": 64000, "d": 3, "k": 32}, {"n": 131070, "d": 1, "k": 16}]
KMEANS += [{"n": 16000, "d": 32, "k": 128}, {"n": 1000000, "d": 3, "k": 16}]
CASES = {"kmeans": KMEANS, "nearest": [{"n": 10000, "d": 3}, {"n": 200000, "d": 3}]}


def harness_times(program: Path, folder: Path, threads: int) -> dict[str, float]:
    times = {}
    for problem, cases in CASES.items():
        defaults = {"dataset": "blobs"} | ({"max_iter": 10} if problem == "kmeans" else {})
        experiment = {"name": problem, "problem": problem, "implementations": [], "baseline": "tuned-cpu"}
        (folder / "busy.json").write_text(json.dumps(experiment | {"defaults": defaults, "cases": cases}))
        command = ["run", "busy.json", "--threads", str(threads), "--repetitions", "9", "--out", "out"]
        subprocess.run([program, *command], cwd=folder, check=True, capture_output=True)
        for row in json.loads((folder / f"out/{problem}.json").read_text())["rows"]:
            size = " ".join(f"{name}={row['case'][name]}" for name in "ndk" if name in row["case"])
            times[f"{problem} {size}"] = row["seconds"]["total"]["median"]
    return times


def fit_time(program: Path, table: Path, threads: int) -> float:
    command = ["fit", str(table), "-k", "32", "--max-iter", "30", "--impl", "tuned-cpu", "--threads", str(threads)]
    samples = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([program, *command], check=True, capture_output=True)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="?", type=Path, default=Path("build/kmbench"))
    program = parser.parse_args().program.resolve()
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name:
        table = Path(name, "table.csv")
        table.write_text("".join(",".join(f"{random.random():.4f}" for _ in range(8)) + "\n" for _ in range(100_000)))
        loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(cores)]
        try:
            one, every = (
                harness_times(program, Path(name), threads)
                | {"fit n=100000 d=8 k=32": fit_time(program, table, threads)}
                for threads in (1, cores)
            )
        finally:
            for loop in loops:
                loop.kill()
    print(f"{'ms':32}{'1 thread':>10}{f'{cores} threads':>12}{'ratio':>8}")
    for case in one:
        print(f"{case:32}{1e3 * one[case]:10.2f}{1e3 * every[case]:12.2f}{every[case] / one[case]:8.2f}")
    return int(any(every[case] > LIMIT * one[case] for case in one))


if __name__ == "__main__":
    sys.exit(main())
