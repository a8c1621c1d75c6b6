"""Measures how fast kmbench reads text, how much memory `quantize` takes, and how both grow with the input.

Times are user CPU seconds on one thread, so they hold on a busy machine. It exits 1 on a missed target.
"""

import argparse
import io
import json
import os
import random
import subprocess
import sys
import tempfile
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

TEXTS: dict[str, tuple[str, Callable[[], str]]] = {
    "17 digits": (",", lambda: repr(random.gauss(0, 100))),
    "NumPy's savetxt": (" ", lambda: f"{random.gauss(0, 100):.18e}"),
    "4 decimals": (",", lambda: f"{random.gauss(0, 100):.4f}"),
    "decimal commas": (";", lambda: f"{random.gauss(0, 100):.4f}".replace(".", ",")),
    "0 to 255": (",", lambda: str(random.randrange(256))),
}


@dataclass
class Cost:
    user: float
    system: float
    peak_bytes: int
    rounds: int


def measure(kmbench: Path, *arguments: str | Path, runs: int = 3) -> Cost:
    costs = []
    for _ in range(runs):
        command = [kmbench, *arguments, "--impl", "tuned-cpu", "--threads", "1", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            _, status, usage = os.wait4(process.pid, 0)
            out, err = process.communicate()
        if status != 0:
            sys.exit(err.decode())
        costs.append(Cost(usage.ru_utime, usage.ru_stime, usage.ru_maxrss * 1024, json.loads(out)["iterations"]))
    return min(costs, key=lambda cost: cost.user + cost.system)


def write_repeated(path: Path, block: bytes, count: int, header: bytes = b"") -> None:
    with path.open("wb") as file:
        file.write(header)
        file.writelines(block for _ in range(count))


def text_block(kind: str) -> bytes:
    delimiter, cell = TEXTS[kind]
    text = io.StringIO()
    while text.tell() < 1_000_000:
        print(*(cell() for _ in range(8)), sep=delimiter, file=text)
    return text.getvalue().encode()


def report(what: str, figures: str, met: bool) -> bool:
    print(f"{what:<34}{figures}{'' if met else '  MISSED'}", flush=True)
    return met


def write_as_npy(path: Path, block: bytes, delimiter: str, count: int) -> None:
    values = array("d", (float(cell.replace(",", ".")) for cell in block.decode().replace(delimiter, " ").split()))
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({len(values) // 8 * count}, 8), }}".ljust(117)
    write_repeated(path, values.tobytes(), count, b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + b"\n")


def text_speed(kmbench: Path, folder: Path, kind: str) -> bool:
    """Parsing is what a command costs on the text, beyond what it costs on the same table as .npy."""
    block, count = text_block(kind), 100
    write_repeated(folder / "table.txt", block, count)
    write_as_npy(folder / "table.npy", block, TEXTS[kind][0], count)
    options = ["-k", "1", "--init", "first", "--max-iter", "0"]
    text, npy = (measure(kmbench, "fit", folder / name, *options) for name in ("table.txt", "table.npy"))
    megabytes = len(block) * count / 1e6
    parsing, whole = megabytes / (text.user - npy.user), megabytes / (text.user + text.system)
    return report(
        f"text, {kind}", f"{parsing:.0f} MB/s; the whole command, with system time, {whole:.0f}", parsing >= 200
    )


def image_memory(kmbench: Path, folder: Path, side: int) -> bool:
    write_repeated(folder / "in.pgm", random.randbytes(side), side, f"P5 {side} {side} 255\n".encode())
    met = True
    for source, target in [("in.pgm", "a.png"), ("a.png", "b.tif"), ("b.tif", "in.pgm")]:
        cost = measure(kmbench, "quantize", folder / source, folder / target, "-k", "4", runs=1)
        each = cost.peak_bytes / side**2
        what = f"{side**2 / 1e6:.0f} M pixels, {Path(source).suffix} to {Path(target).suffix}"
        met &= report(what, f"{each:.2f} bytes a pixel, {cost.user:.1f} s", each < 3)
    return met


def growth(kmbench: Path, folder: Path) -> bool:
    block, costs = text_block("4 decimals"), []
    for count in (40, 400):
        write_repeated(folder / "table.txt", block, count)
        costs.append(measure(kmbench, "fit", folder / "table.txt", "-k", "16", "--init", "first", "--max-iter", "10"))
    small, large = costs
    time, memory = (large.user / large.rounds) / (small.user / small.rounds), large.peak_bytes / small.peak_bytes
    return report("ten times the rows", f"{time:.1f}× the time, {memory:.1f}× the memory", max(time, memory) < 12)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kmbench", nargs="?", type=Path, default=Path("build/kmbench"))
    parser.add_argument("--side", type=int, default=20_000, help="of the grey image")
    options = parser.parse_args()
    kmbench = options.kmbench.resolve()
    random.seed(1)
    with tempfile.TemporaryDirectory() as name:
        met = [text_speed(kmbench, Path(name), kind) for kind in TEXTS]
        met += [growth(kmbench, Path(name)), image_memory(kmbench, Path(name), options.side)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
