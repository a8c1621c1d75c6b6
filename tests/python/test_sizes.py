"""Clusters of bounded size, and each point's distance from its centre."""

import kmbench
import numpy as np
import pytest
import scipy.optimize
from support import DEVICES, assert_same, blobs


def squares(x, centres):
    return ((x[:, None] - centres) ** 2).sum(2)


def least_cost(costs, least, most):
    """Each cluster has `most` seats, of which the first `least` are so cheap that they are taken."""
    bonus = 2 * costs.sum() + 1
    seats = (costs[:, :, None] - bonus * (np.arange(most) < least)).reshape(len(costs), -1)
    rows, taken = scipy.optimize.linear_sum_assignment(seats)
    return costs[rows, taken // most].sum()


def bounds_for(n, k):
    return [(n // k, -(-n // k)), (None, n // k + 3), (n // k - 2, None), (n // k // 2, 2 * n // k)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["blobs", "ties"])
@pytest.mark.parametrize("k", [1, 2, 7, 16])
def test_with_few_centres_an_assignment_is_the_cheapest(k, kind, device):
    for seed in range(5):
        x = blobs(90 + seed, 2, seed=seed)
        x = x.round() // 2 if kind == "ties" else x
        costs = squares(x, x[:k])
        for least, most in bounds_for(len(x), k):
            found = kmbench.kmeans(x, k, init=x[:k], max_iter=0, size_min=least, size_max=most, device=device)
            assert found.inertia == pytest.approx(least_cost(costs, least or 0, most or len(x)), rel=1e-9)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("d", [2, 40])
def test_with_many_centres_a_fit_ends_near_the_cheapest_assignment(d, device):
    x, k = blobs(803, d, k=5, spread=6), 40
    for least, most in bounds_for(len(x), k)[:2]:
        found = kmbench.kmeans(x, k, size_min=least, size_max=most, device=device)
        assert_same(found, kmbench.kmeans(x, k, size_min=least, size_max=most, device="cpu", n_threads=1))
        assert found.converged and found.strategy == "bounded"
        np.testing.assert_allclose(found.centroids, [x[found.labels == j].mean(0) for j in range(k)])
        assert found.inertia <= 1.01 * least_cost(squares(x, found.centroids), least or 0, most)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seed", range(3))
def test_a_bound_that_binds_few_clusters_gets_the_cheapest_assignment(seed, device):
    rng = np.random.default_rng(seed)
    x, k, most = rng.random((700, 2)), 40, 32
    x[-90:] = 0.5 + rng.normal(0, 0.02, (90, 2))
    costs = squares(x, x[:k])
    assert np.bincount(costs.argmin(1)).max() > most
    found = kmbench.kmeans(x, k, init=x[:k], max_iter=0, size_max=most, device=device)
    assert found.counts.max() == most
    assert found.inertia <= 1.001 * least_cost(costs, 0, most)
    fits = [kmbench.kmeans(x, k, init=x[:k], size_max=most, device=own) for own in (device, "cpu")]
    assert_same(*fits)
    assert fits[0].converged and fits[0].counts.max() <= most


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "kind", ["one value", "few values", "fill values", "huge", "tiny", "uint8", "float16", "cosine"]
)
@pytest.mark.parametrize("k", [5, 33])
def test_the_bounds_hold_on_any_data(kind, k, device):
    x = blobs(500, 3)
    x = {
        "one value": np.ones_like(x),
        "few values": x[np.arange(500) ** 2 % 7],
        "fill values": np.where(np.arange(500)[:, None] % 200 == 9, 9.97e36, x),
        "huge": x * 1e98,
        "tiny": x * 1e-200,
        "uint8": np.abs(x * 9).astype(np.uint8),
        "float16": x.astype(np.float16),
    }.get(kind, x)
    for least, most in bounds_for(500, k):
        for rounds in (0, 1, 300):
            options = {"metric": "cosine" if kind == "cosine" else "euclidean", "empty": "relocate", "device": device}
            found = kmbench.kmeans(x, k, size_min=least, size_max=most, max_iter=rounds, **options)
            sizes = np.bincount(found.labels, minlength=k)
            assert np.array_equal(sizes, found.counts) and (least or 0) <= sizes.min() <= sizes.max() <= (most or 500)
        assert found.converged


def test_the_estimator_bounds_its_labels_and_predicts_the_nearest():
    x = np.concatenate([blobs(90, 2, k=1), blobs(10, 2, k=1) + 50])
    model = kmbench.KMeans(2, size_min=50).fit(x)
    assert np.bincount(model.labels_).tolist() == [50, 50]
    assert np.array_equal(model.predict(x), squares(x, model.cluster_centers_).argmin(1))
    assert not np.array_equal(model.predict(x), model.labels_)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"size_min": 34}, "3 clusters of size_min = 34 need 102 points, and there are 100; it can be at most 33"),
        ({"size_max": 33}, "3 clusters of size_max = 33 hold 99 points, and there are 100; it must be at least 34"),
        ({"size_min": 9, "size_max": 8}, "size_min = 9 is above size_max = 8"),
        ({"size_max": 0}, "size_max, unless it is None, is 0"),
        ({"size_max": 50, "weights": np.ones(100)}, "do not go with weights"),
    ],
)
def test_bounds_that_cannot_be_met_are_refused(options, words):
    with pytest.raises(ValueError, match=words):
        kmbench.kmeans(blobs(100), 3, **options)


@pytest.mark.parametrize("device", DEVICES)
def test_each_point_gets_its_distance_on_request(device):
    x = [blobs(300), blobs(70, seed=1)]
    found = kmbench.kmeans(x, 4, restarts=3, return_distances=True, device=device)
    for p, rows in enumerate(x):
        np.testing.assert_allclose(
            found.distances[p], np.linalg.norm(rows - found.centroids[p][found.labels[p]], axis=1)
        )
    assert kmbench.kmeans(x[0], 4).distances is None
