"""The search for a start must not lose what k-means++ finds."""

import kmbench
import numpy as np
import pytest
from PIL import Image
from support import DEVICES, ROOT, assert_same, blobs

pytestmark = pytest.mark.parametrize("device", DEVICES)


def assert_finds(x, centres, device, **options):
    best = kmbench.kmeans(x, len(centres), init=centres).inertia
    for seed in range(3):
        assert kmbench.kmeans(x, len(centres), seed=seed, device=device, **options).inertia < 1.001 * best


def clusters(random, n, d, k, spread):
    centres = random.normal(size=(k, d)) * spread
    return centres[random.integers(k, size=n)] + random.normal(size=(n, d)), centres


@pytest.mark.parametrize(("n", "d", "k"), [(20_000, 8, 64), (20_000, 32, 400)])
def test_separate_clusters_each_get_a_centre(n, d, k, device):
    assert_finds(*clusters(np.random.default_rng(0), n, d, k, 8), device)


@pytest.mark.parametrize(("rows", "distance"), [(3, 300), (1, 40)])
def test_rare_far_clusters_each_get_a_centre(rows, distance, device):
    random = np.random.default_rng(1)
    x, centres = clusters(random, 50_000, 16, 40, 5)
    far = random.normal(size=(20, 16)) * distance
    x[: 20 * rows] = np.repeat(far, rows, 0) + random.normal(size=(20 * rows, 16))
    assert_finds(x, np.concatenate([centres, far]), device)


@pytest.mark.parametrize(("k", "init"), [(32, "search"), (1100, "auto")])
def test_a_small_area_of_a_photograph_keeps_its_colour(k, init, device):
    with Image.open(ROOT / "datasets/samples/coffee.png") as image:
        pixels = np.array(image.convert("RGB")).reshape(-1, 3)
    pixels[1000:1036] = (0, 255, 0)
    result = kmbench.kmeans(pixels, k, init=init, max_iter=1, device=device)
    assert result.centroids[result.labels[1000]].tolist() == [0, 255, 0]


def test_many_separate_clusters_in_few_columns_each_get_a_centre(device):
    assert_finds(*clusters(np.random.default_rng(0), 30_000, 4, 1100, 100), device)


@pytest.mark.parametrize("kind", ["one-hot", "outliers", "heavy weights"])
def test_it_is_no_worse_than_k_means_plus_plus_on(kind, device):
    random = np.random.default_rng(0)
    x, weights = clusters(random, 4000, 16, 64, 5)[0], None
    if kind == "one-hot":
        x = np.eye(100)[random.integers(100, size=4000)]
    elif kind == "outliers":
        x[:20] *= 10
    else:
        weights = np.where(np.arange(4000) < 40, 1e5, 1)
    ours, theirs = (
        np.mean([kmbench.kmeans(x, 64, init=init, seed=s, weights=weights, device=device).inertia for s in range(5)])
        for init in ("auto", "k-means++")
    )
    assert ours < 1.005 * theirs


def test_auto_chooses_by_the_sizes(device):
    for (n, d, k), init in {(999, 8, 40): "search", (70_000, 8, 8): "k-means++", (70_000, 3, 40): "k-means++"}.items():
        x = blobs(n, d)
        assert_same(kmbench.kmeans(x, k, device=device), kmbench.kmeans(x, k, init=init, device="cpu"))
    assert_same(kmbench.kmeans(x, 8, passes=3, device=device), kmbench.kmeans(x, 8, init="search", passes=3))


def test_the_start_of_a_small_problem_finds_every_separate_cluster(device):
    for seed in range(20):
        x = blobs(2000, 16, k=25, seed=seed, spread=6)
        x[-3:] = x[0] + 200
        assert kmbench.kmeans(x, 26, seed=seed, device=device).inertia < 1.05 * x.size


def test_with_no_rounds_the_labels_are_exact(device):
    x = blobs(2000, 12)
    result = kmbench.kmeans(x, 50, passes=2, max_iter=0, device=device)
    distances = ((x[:, None] - result.centroids) ** 2).sum(2)
    np.testing.assert_array_equal(result.labels, distances.argmin(1))
    assert result.inertia == pytest.approx(distances.min(1).sum())


def test_rows_of_no_weight_draw_no_centre(device):
    x = blobs(4000, 8)
    x[::2] += 50
    result = kmbench.kmeans(x, 40, weights=np.arange(4000) % 2, max_iter=0, device=device)
    assert result.centroids.max() < 25


@pytest.mark.parametrize("distinct", [30, 41, 60])
def test_repeated_rows_leave_no_more_clusters_empty_than_they_must(distinct, device):
    random = np.random.default_rng(2)
    shares = 1 / np.arange(1, distinct + 1) ** 2
    chosen = np.r_[:distinct, random.choice(distinct, 5000, p=shares / shares.sum())]
    result = kmbench.kmeans(random.normal(size=(distinct, 10))[chosen], 40, device=device)
    assert (result.counts > 0).sum() == min(distinct, 40)


@pytest.mark.parametrize(
    "options", [{"passes": 0}, {"passes": 2.5}, {"passes": 2, "init": "random"}, {"passes": 2, "init": [[0.0] * 5] * 2}]
)
def test_bad_passes_are_named(options, device):
    with pytest.raises(ValueError, match="passes"):
        kmbench.kmeans(blobs(), 2, device=device, **options)
