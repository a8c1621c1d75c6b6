"""The default start, against scikit-learn's.

Each figure of scikit-learn's is the median final inertia of `KMeans(k, random_state=seed)` over the seeds 0 to 9, in
version 1.9.1, on the same points.
"""

import json

import numpy as np
import pytest
from conftest import ROOT, SANITIZED, data_file
from PIL import Image

COFFEE = ROOT / "datasets/samples/coffee.png"
ALLOWED = 1.005

pytestmark = pytest.mark.skipif(SANITIZED, reason="large")


def ten_fits(kmbench, file, k, *options):
    return [
        json.loads(kmbench("fit", file, "-k", k, "--seed", seed, "--json", *options).stdout) for seed in range(1, 11)
    ]


def median_inertia(fits):
    return np.median([fit["inertia"] for fit in fits])


def test_a_rare_cluster_is_found_with_every_seed(kmbench):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((1_000_010, 2)) + np.repeat([(0, 0), (20, 0), (0, 2000)], [500_000, 500_000, 10], 0)
    np.save(kmbench.path / "p.npy", rng.permutation(points).astype(np.float32))
    assert [sorted(fit["counts"]) for fit in ten_fits(kmbench, "p.npy", 3)] == [[10, 500_000, 500_000]] * 10
    assert any(min(fit["counts"]) > 10 for fit in ten_fits(kmbench, "p.npy", 3, "--init", "sampled-kmeans++"))


def test_wide_blobs_each_get_a_centre(kmbench):
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((100, 768))
    points = centres[rng.integers(100, size=16_000)] + 0.5 * rng.standard_normal((16_000, 768))
    np.save(kmbench.path / "p.npy", points.astype(np.float32))
    fits = ten_fits(kmbench, "p.npy", 100)
    assert median_inertia(fits) < ALLOWED * 3_269_186
    assert min(min(fit["counts"]) for fit in fits) > 0


@pytest.mark.parametrize(("k", "theirs"), [(7, 4.482794e11), (32, 1.478754e11)])
def test_covertype(kmbench, k, theirs):
    points = np.loadtxt(data_file("covtype.data.gz"), delimiter=",", dtype=np.float32)
    np.save(kmbench.path / "p.npy", points[:, :54])
    assert median_inertia(ten_fits(kmbench, "p.npy", k)) < ALLOWED * theirs


def test_gpt2s_tokens(kmbench):
    assert median_inertia(ten_fits(kmbench, data_file("gpt2-wte.npy"), 64)) < ALLOWED * 537_024


@pytest.mark.parametrize(("k", "theirs"), [(16, 50_281_416), (64, 12_672_713)])
def test_a_photograph(kmbench, k, theirs):
    assert median_inertia(ten_fits(kmbench, COFFEE, k)) < ALLOWED * theirs
    # Their figure is of centres that are not rounded to whole colours, which costs a twelfth for each value.
    values = 600 * 400 * 3
    psnr = json.loads(kmbench("quantize", COFFEE, "out.png", "-k", k, "--json").stdout)["psnr"]
    assert psnr > 10 * np.log10(255**2 / (theirs / values + 1 / 12)) - 0.2


@pytest.mark.parametrize("k", [16, 64])
def test_a_small_area_keeps_its_colour(kmbench, k):
    pixels = np.full((1000, 1500, 3), 230, np.uint8)
    pixels[..., 0] = 200 + np.arange(1500) * 40 // 1500
    pixels[..., 1] = 200 + np.arange(1000)[:, None] * 40 // 1000
    pixels[500:506, 700:706] = (255, 0, 0)
    Image.fromarray(pixels).save(kmbench.path / "in.png")
    kmbench("quantize", "in.png", "out.png", "-k", k)
    with Image.open(kmbench.path / "out.png") as painted:
        assert painted.convert("RGB").getpixel((702, 502)) == (255, 0, 0)


def test_passes_go_with_hidden_pixels(kmbench):
    pixels = np.random.default_rng(0).integers(256, size=(40, 40, 4), dtype=np.uint8)
    pixels[:10, :, 3], pixels[10:, :, 3] = 0, 255
    Image.fromarray(pixels).save(kmbench.path / "in.png")
    answer = json.loads(kmbench("quantize", "in.png", "out.png", "-k", 4, "--passes", 2, "--json").stdout)
    assert sum(answer["counts"]) == 30 * 40


def test_nearly_transparent_pixels_do_not_outvote_the_visible(kmbench):
    pixels = np.full((200, 200, 4), (0, 0, 0, 1), np.uint8)
    pixels[80:100, 80:120] = (0, 50, 200, 255)
    pixels[100:120, 80:120] = (255, 190, 0, 255)
    Image.fromarray(pixels).save(kmbench.path / "in.png")
    kmbench("quantize", "in.png", "out.png", "-k", 2)
    # The 38,400 black pixels weigh as much as 151 opaque ones, beside 800 blue.
    with Image.open(kmbench.path / "out.png") as painted:
        assert [painted.convert("RGBA").getpixel((100, y)) for y in (90, 110)] == [
            (0, 42, 168, 255),
            (255, 190, 0, 255),
        ]
