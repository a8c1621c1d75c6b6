"""Finds where a series of times moved to a new level and stayed there.

The series is cut into level stretches by least squares, with a price on each cut. A cut is kept only if the change is
large, is far beyond the noise from run to run, and leaves most runs on each side nearer to their own level than to the
other.
"""

import itertools
import math
from collections.abc import Sequence
from statistics import fmean, median

LEAST_RUNS = 3  # on each side, since a busy spell can slow one or two
LEAST_NOISE = 0.01
STANDARD_ERRORS = 4
AT_OWN_LEVEL = 0.75


def noise_of(logs: Sequence[float]) -> float:
    """The standard deviation, from the changes between neighbours. Their median takes no notice of a step."""
    return max(LEAST_NOISE, 1.05 * median(abs(b - a) for a, b in itertools.pairwise(logs)))


def best_cuts(logs: Sequence[float], price: float) -> list[int]:
    """Where each stretch begins, and then the end."""
    n = len(logs)
    smooth = [median(logs[start : start + 3]) for start in (0, *range(n - 2), n - 3)]
    sums = [0.0, *itertools.accumulate(smooth)]
    best = [(0.0, 0)] + [(math.inf, 0)] * n  # for the runs up to each: the cost, and the last stretch's start
    for end in range(LEAST_RUNS, n + 1):
        best[end] = min(
            (best[start][0] + price - (sums[end] - sums[start]) ** 2 / (end - start), start)
            for start in range(end - LEAST_RUNS + 1)
        )
    cuts = [n]
    while cuts[0]:
        cuts.insert(0, best[cuts[0]][1])
    return cuts


def sharpened(logs: Sequence[float], start: int, cut: int, end: int) -> int:
    """The nearby cut that leaves the runs closest to their levels, since smoothing can move a cut."""
    low, high = median(logs[start:cut]), median(logs[cut:end])
    nearby = range(max(start + LEAST_RUNS, cut - 3), min(end - LEAST_RUNS, cut + 3) + 1)
    return min(
        nearby, key=lambda at: sum(abs(x - (low if i < at else high)) for i, x in enumerate(logs[start:end], start))
    )


def strength(before: Sequence[float], after: Sequence[float], noise: float, threshold: float) -> float:
    """At least 1 if the change is a step."""
    change = median(after) - median(before)
    middle = median(before) + change / 2
    own = min(fmean((middle - x) * change > 0 for x in before), fmean((x - middle) * change > 0 for x in after))
    error = noise * math.sqrt(1 / len(before) + 1 / len(after))
    return min(abs(change) / math.log1p(threshold), abs(change) / error / STANDARD_ERRORS, own / AT_OWN_LEVEL)


def find_steps(times: Sequence[float], threshold: float) -> list[tuple[int, float]]:
    """The first run of each new level, with its ratio to the level before. `threshold` is a share, such as 0.1."""
    if len(times) < 2 * LEAST_RUNS:
        return []
    logs = [math.log(time) for time in times]
    noise = noise_of(logs)
    cuts = best_cuts(logs, 2 * noise**2 * math.log(len(logs)))
    while len(cuts) > 2:
        for place in range(1, len(cuts) - 1):
            cuts[place] = sharpened(logs, *cuts[place - 1 : place + 2])
        sides = list(itertools.pairwise(logs[start:end] for start, end in itertools.pairwise(cuts)))
        weakest, place = min((strength(*pair, noise, threshold), place) for place, pair in enumerate(sides, 1))
        if weakest >= 1:
            return [(cut, math.exp(median(b) - median(a))) for cut, (a, b) in zip(cuts[1:-1], sides, strict=True)]
        del cuts[place]
    return []
