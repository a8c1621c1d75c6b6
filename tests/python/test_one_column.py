"""One column gets its optimal clusters."""

import itertools
from fractions import Fraction

import kmbench
import numpy as np
import pytest
from support import DEVICES


def exact_loss(values, weights, labels):
    total = Fraction()
    for label in set(labels):
        own = [(Fraction(v), Fraction(w)) for v, w, j in zip(values, weights, labels, strict=True) if j == label and w]
        if own:
            total += sum(w * v * v for v, w in own) - sum(w * v for v, w in own) ** 2 / sum(w for _, w in own)
    return total


def least_by_trying_all(values, weights, k):
    places = np.unique(values)[1:]
    return min(
        exact_loss(values, weights, np.searchsorted(cuts, values, side="right").tolist())
        for cuts in itertools.combinations(places, min(k - 1, len(places)))
    )


def least_by_the_whole_table(values, weights, k):
    order = np.argsort(values)
    x, w = values[order].astype(np.longdouble), weights[order].astype(np.longdouble)
    mass, first, second = (np.concatenate([[0], np.cumsum(w * x**power)]) for power in range(3))
    with np.errstate(all="ignore"):
        loss = second - second[:, None] - (first - first[:, None]) ** 2 / (mass - mass[:, None])
    loss = np.where(mass > mass[:, None], loss, np.inf).astype(np.float64)
    least = loss[0]
    for _ in range(k - 1):
        least = (least[:, None] + loss).min(0)
    return least[-1]


SMALL = {
    "ties": lambda random, n: random.integers(0, 9, n).astype(float),
    "a grid": lambda random, n: random.permutation(n).astype(float),
    "noise": lambda random, n: random.normal(size=n),
    "a fill value": lambda random, n: np.append(random.normal(size=n - 1), 9.97e36),
    "far groups": lambda random, n: random.normal(size=n) + 1e12 * random.integers(-1, 2, n),
    "every scale": lambda random, n: 10.0 ** random.uniform(-40, 90, n),
    "tiny": lambda random, n: random.normal(size=n) * 1e-140,
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", SMALL)
def test_it_equals_a_search_of_every_partition(kind, device):
    random = np.random.default_rng(1)
    for trial in range(60):
        n = int(random.integers(3, 11))
        k, values = int(random.integers(1, n + 1)), SMALL[kind](random, n)
        weights = [np.ones(n), np.append(1.0, random.integers(0, 3, n - 1)), 10.0 ** random.uniform(-9, 9, n)][
            trial % 3
        ]
        found = kmbench.kmeans(values[:, None], k, weights=weights if trial % 3 else None, device=device)
        least = least_by_trying_all(values, weights, k)
        assert exact_loss(values, weights, found.labels.tolist()) <= least * (1 + Fraction(1, 10**12)), trial


@pytest.mark.parametrize("k", [2, 7, 64, 256, 700])
@pytest.mark.parametrize("kind", ["heavy tails", "a grid", "clumps"])
def test_it_equals_the_plain_dynamic_programme(kind, k):
    random, n = np.random.default_rng(k), 1000
    values, weights = {
        "heavy tails": (random.standard_t(2, n), random.exponential(size=n) ** 3),
        "a grid": (np.arange(n, dtype=float), np.ones(n)),
        "clumps": (random.integers(0, 40, n) + random.normal(size=n) / 50, np.ones(n)),
    }[kind]
    found = kmbench.kmeans(values[:, None], k, weights=weights)
    assert found.inertia == pytest.approx(least_by_the_whole_table(values, weights, k), rel=1e-9)
    assert (np.diff(found.centroids[:, 0]) > 0).all()


@pytest.mark.parametrize("device", DEVICES)
def test_the_centres_depend_on_the_values_and_their_total_weights_alone(device):
    random = np.random.default_rng(2)
    values, times = random.normal(size=(65536, 1)).astype(np.float32), random.integers(0, 40, 65536)
    weighted = kmbench.kmeans(values, 256, weights=times, device="cpu")
    repeated = kmbench.kmeans(random.permutation(values.repeat(times, 0)), 256, seed=9, n_threads=2, device=device)
    assert np.array_equal(weighted.centroids, repeated.centroids)
    assert repeated.iterations <= 2


@pytest.mark.parametrize("device", DEVICES)
def test_with_more_distinct_values_it_is_near_the_optimum(device):
    random = np.random.default_rng(3)
    values = np.append(random.standard_t(4, 2_400_000), [900, 5000])[:, None]
    found = kmbench.kmeans(values, 32, device=device)
    assert np.array_equal(found.centroids, kmbench.kmeans(np.sort(values, 0), 32, device="cpu", n_threads=1).centroids)
    assert found.inertia < 1.0002 * kmbench.kmeans(values.round(3), 32).inertia


def test_each_row_of_a_batch_is_optimal():
    random = np.random.default_rng(4)
    rows, weights = random.standard_t(3, (6, 300)), random.exponential(size=300)
    least = [least_by_the_whole_table(row, weights, 16) for row in rows]
    assert kmbench.kmeans(rows[..., None], 16, weights=weights).inertia == pytest.approx(least, rel=1e-9)
