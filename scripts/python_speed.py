"""Measures the Python package: beside scikit-learn, beside the C++ call, under Ctrl-C, and its choice of device.

Run it after `make test` and `kmbench fetch covtype gpt2`, on an idle machine:

    PYTHONPATH=build/python build/python-venv/bin/python scripts/python_speed.py [PART...]

It exits 1 on a missed target.
"""

import argparse
import ctypes
import functools
import itertools
import os
import signal
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import kmbench
import numpy as np
import sklearn.cluster
import sklearn.datasets
from numpy.typing import NDArray
from PIL import Image

Row = tuple[str, bool]  # what was measured, and whether it meets its target

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("KMBENCH_CACHE_DIR", Path.home() / ".cache/kmbench"))
SEEDS = range(5)
JOBS = [("Covertype", 8), ("Covertype", 64), ("photograph", 8), ("photograph", 64), ("GPT-2", 8), ("GPT-2", 1024)]


def downloaded(name: str) -> Path:
    for folder in (os.environ.get("KMBENCH_DATA_DIR"), CACHE):
        if folder and Path(folder, name).exists():
            return Path(folder, name)
    sys.exit(f"{name} is missing; run `kmbench fetch covtype gpt2`")


@functools.cache
def table(name: str) -> NDArray[Any]:
    """In the type that its usual loader gives, and that both libraries then get."""
    if name == "Covertype":
        return np.loadtxt(downloaded("covtype.data.gz"), delimiter=",", usecols=range(54))
    if name == "photograph":
        return np.asarray(Image.open(ROOT / "datasets/samples/retina.jpg")).reshape(-1, 3)
    return np.asarray(np.load(downloaded("gpt2-wte.npy")))


def timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - began, result


def race(x: NDArray[Any], k: int, seeds: range, rest: float) -> list[tuple[float, float, float]]:
    """Our mean seconds, rounds and inertia, and then scikit-learn's."""
    sides = []
    for estimator in (functools.partial(kmbench.KMeans, device="cpu"), sklearn.cluster.KMeans):
        time.sleep(rest)  # until the other's threads stop spinning
        runs = [timed(estimator(k, random_state=seed).fit, x) for seed in seeds]
        seconds, rounds, inertia = np.mean([(taken, fit.n_iter_, fit.inertia_) for taken, fit in runs], axis=0)
        sides.append((seconds, rounds, inertia))
    return sides


def small() -> Iterator[Row]:
    iris = sklearn.datasets.load_iris().data
    for k in (3, 8):
        race(iris, k, SEEDS, 0)
        (ours, *_), (theirs, *_) = race(iris, k, range(500), 0.2)
        yield f"iris, k = {k}, fit: {ours * 1e6:.0f} µs, scikit-learn {theirs * 1e6:.0f} µs", ours <= theirs
    for method in ("predict", "transform", "score"):
        calls = [getattr(estimator(3).fit(iris), method) for estimator in (kmbench.KMeans, sklearn.cluster.KMeans)]
        ours, theirs = (statistics.median(timed(call, iris)[0] for _ in range(500)) for call in calls)
        yield f"iris, {method}: {ours * 1e6:.0f} µs, scikit-learn {theirs * 1e6:.0f} µs", ours <= theirs


def large() -> Iterator[Row]:
    for name, k in JOBS:
        ours, theirs = race(table(name), k, SEEDS, 0.2)
        text = f"{name}, k = {k}: {ours[0]:.3f} s in {ours[1]:.0f} rounds, scikit-learn {theirs[0]:.3f} s in "
        text += f"{theirs[1]:.0f}: {theirs[0] / ours[0]:.1f}×, with {ours[2] / theirs[2]:.4f} of its inertia"
        yield text, theirs[0] >= 5 * ours[0]


def feed(model: Any, x: NDArray[Any], size: int) -> None:
    for first in range(0, len(x), size):
        model.partial_fit(x[first : first + size])


def streams() -> Iterator[Row]:
    """One pass of `partial_fit`, with the start. Both sides are judged on all the rows."""
    for name, k, size, shuffled in itertools.product(("Covertype", "GPT-2"), (16, 256), (1024, 8192), (True, False)):
        x = np.random.default_rng(0).permutation(table(name)) if shuffled else table(name)
        sides = []
        for estimator in (kmbench.MiniBatchKMeans, sklearn.cluster.MiniBatchKMeans):
            time.sleep(0.2)
            model = estimator(k, random_state=0)
            sides.append((timed(feed, model, x, size)[0], -model.score(x)))
        (ours, loss), (theirs, their_loss) = sides
        text = f"{name}{', shuffled' if shuffled else ''}, k = {k}, batches of {size}: {ours:.3f} s, "
        text += f"{theirs / ours:.1f}× scikit-learn's speed, with {loss / their_loss:.4f} of its inertia"
        yield text, theirs >= 3 * ours and loss < their_loss


def overhead() -> Iterator[Row]:
    in_cpp = ctypes.CDLL(str(Path(kmbench.__file__).parents[2] / "tests/libpython-speed.so")).fit_in_cpp
    in_cpp.argtypes, in_cpp.restype = [ctypes.c_void_p, ctypes.c_char_p, *[ctypes.c_size_t] * 3], ctypes.c_double
    for name, k in JOBS:
        x, ratios = table(name), []
        for _ in range(11):
            time.sleep(0.01)
            direct, inertia = timed(in_cpp, x.ctypes.data, x.dtype.name.encode(), *x.shape, k)
            time.sleep(0.01)
            ours, found = timed(kmbench.kmeans, x, k)
            if found.inertia != inertia:
                sys.exit(f"{name}, k = {k}: the two calls disagree")
            ratios.append(ours / direct)
        added = statistics.median(ratios) - 1
        yield f"{name}, k = {k}: {added:+.1%} on the C++ call's {direct:.3f} s", added < 0.05


def longest_deafness(call: Callable[[], object], seconds: float) -> float:
    """The longest wait for a signal's handler, in a call that is stopped after so many seconds."""
    heard = [time.perf_counter()]

    def hear(*_: object) -> None:
        heard.append(time.perf_counter())
        if heard[-1] > heard[0] + seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, hear)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        call()
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        pass
    return max(b - a for a, b in itertools.pairwise([*heard, time.perf_counter()]))


def interrupts() -> Iterator[Row]:
    values = np.random.default_rng(0).random(1 << 29, np.float32)
    for d, k, init in itertools.product((1, 3, 16, 1024), (16, 65_536), ("auto", "k-means++", "random")):
        x = values[: len(values) // d * d].reshape(-1, d)
        wait = longest_deafness(functools.partial(kmbench.kmeans, x, k, init=init, max_iter=2, tol=1e-4), 20)
        yield f"{len(x):,} × {d}, k = {k:,}, {init}: heard within {wait:.2f} s", wait < 1


def devices() -> Iterator[Row]:
    places = ["cpu"] if kmbench.why_no_gpu() else ["cpu", "cuda"]
    if "cuda" in places:
        yield f"starting CUDA: {timed(kmbench.kmeans, [[0]], 1, device='cuda')[0]:.3f} s", True
    for name, share, k in itertools.product(("Covertype", "photograph", "GPT-2"), (256, 16, 1), (8, 128, 1024)):
        x = np.ascontiguousarray(table(name)[::share])
        if k > len(x):
            continue
        seconds = {place: min(timed(kmbench.kmeans, x, k, device=place)[0] for _ in range(3)) for place in places}
        chosen = kmbench.kmeans(x, k).device.partition(":")[0]
        times = ", ".join(f"{place} {taken * 1e3:.1f} ms" for place, taken in seconds.items())
        near = seconds[chosen] <= 2 * min(seconds.values())
        yield f"{name}, {len(x):,} × {x.shape[1]}, k = {k}: {times}; auto takes {chosen}", near


def main() -> int:
    parts = {part.__name__: part for part in (small, large, streams, overhead, interrupts, devices)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; all by default")
    wanted = parser.parse_args().parts or list(parts)
    if unknown := set(wanted) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    missed = False
    for name in wanted:
        for text, met in parts[name]():
            print(text if met else f"{text}  MISSED", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
