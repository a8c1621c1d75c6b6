"""`quantize`, and the image formats, with Pillow as the second opinion."""

import json
import resource
import struct
import zlib

import numpy as np
import pytest
from conftest import ROOT, SANITIZED
from PIL import Image, ImageCms, ImageOps

RNG = np.random.default_rng(1)
# Four colours, so that k = 4 changes nothing.
COLOURS = np.array([(0, 10, 200), (90, 250, 3), (255, 255, 255), (7, 7, 8)], np.uint8)[RNG.integers(4, size=(21, 37))]
GREY16 = np.array([3, 258, 40000, 65535], np.uint16)[RNG.integers(4, size=(21, 37))]


@pytest.fixture(autouse=True)
def in_project(kmbench, monkeypatch):
    monkeypatch.chdir(kmbench.path)


def quantize(kmbench, *args):
    return json.loads(kmbench("quantize", *args, "--json").stdout)


def pixels(name, mode=None):
    with Image.open(name) as image:
        return np.array(image.convert(mode) if mode else image)


def tiff(array, order="<", big=False, planar=False):
    """With 16x16 tiles, which Pillow cannot write."""
    array = array.reshape(*array.shape[:2], -1).astype(array.dtype.newbyteorder(order))
    height, width, bands = array.shape
    padded = np.pad(array, ((0, 15), (0, 15), (0, 0)))
    planes = np.split(padded, bands, axis=2) if planar else [padded]
    tiles = [
        p[y : y + 16, x : x + 16].tobytes() for p in planes for y in range(0, height, 16) for x in range(0, width, 16)
    ]
    word = "Q" if big else "I"
    offsets = struct.pack(f"{order}{len(tiles)}{word}", *(16 + i * len(tiles[0]) for i in range(len(tiles))))
    body = b"".join(tiles) + offsets + struct.pack(order + word, len(tiles[0])) * len(tiles)
    end = 16 + len(body)
    tags = {256: width, 257: height, 258: 8 * array.itemsize, 262: 1 + (bands == 3), 277: bands, 284: 1 + planar}
    tags |= {322: 16, 323: 16, 324: end - 2 * len(offsets), 325: end - len(offsets)}
    entries = [
        struct.pack(f"{order}HH2{word}", tag, 16 if big else 4, len(tiles) if tag > 323 else 1, value)
        for tag, value in tags.items()
    ]
    header = struct.pack(order + "HHHQ", 43, 8, 0, end) if big else struct.pack(order + "HI8x", 42, end)
    count = struct.pack(order + ("Q" if big else "H"), len(tags))
    return (b"II" if order == "<" else b"MM") + header + body + count + b"".join(entries) + bytes(8)


def filtered(samples, depth):
    """The rows of a PNG image, which take the five filters in turn."""
    rows = samples.reshape(len(samples), -1).astype(">u2")
    bits = np.unpackbits(rows.view(np.uint8), axis=1).reshape(*rows.shape, 16)[..., -depth:]
    plain = np.packbits(bits.reshape(len(rows), -1), axis=1).astype(int)
    step = max(1, samples.shape[2] * depth // 8)
    padded = np.pad(plain, ((1, 0), (step, 0)))
    left, above, corner = near = np.array([padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]])
    paeth = np.choose(np.abs(near - (left + above - corner)).argmin(axis=0), near)
    predictions = [0 * left, left, above, (left + above) // 2, paeth]
    return b"".join(bytes([y % 5, *((row - predictions[y % 5][y]) % 256)]) for y, row in enumerate(plain))


def random_png(kind, depth, width, height, interlaced):
    """Pillow writes no interlaced files, and only some of the depths."""
    colour_type, channels = {"grey": (0, 1), "rgb": (2, 3), "palette": (3, 1), "grey+a": (4, 2), "rgba": (6, 4)}[kind]
    rng = np.random.default_rng(1)
    samples = rng.integers(2**depth, size=(height, width, channels))
    adam7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    passes = [samples[y::down, x::across] for y, x, down, across in adam7] if interlaced else [samples]
    chunks = {
        b"IHDR": struct.pack(">II5B", width, height, depth, colour_type, 0, 0, interlaced),
        b"gAMA": struct.pack(">I", 100_000),  # a reader that applied it would change the values
        **({b"PLTE": rng.bytes(3 << depth)} if kind == "palette" else {}),
        b"IDAT": zlib.compress(b"".join(filtered(part, depth) for part in passes if part.size)),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in chunks.items()
    )


def test_painting_rounds_halves_up_and_reports_the_psnr(kmbench):
    (kmbench.path / "in.pgm").write_text("P2\n# by hand\n4 2 255\n10 11 11 11\n200 201 201 201\n")
    (kmbench.path / "start.txt").write_text("200\n10\n")
    result = quantize(kmbench, "in.pgm", "out.pgm", "--init", "start.txt", "--labels", "l.npy", "--palette", "p.csv")
    assert result["centroids"] == [[200.75], [10.75]]
    assert pixels("out.pgm").tolist() == [[11] * 4, [201] * 4]
    assert np.load("l.npy").tolist() == [[1] * 4, [0] * 4]
    assert (kmbench.path / "p.csv").read_text() == "grey\n201\n11\n"
    assert result["psnr"] == pytest.approx(10 * np.log10(255**2 / 0.25))
    (kmbench.path / "half.pgm").write_text("P2 2 1 255 10 11")
    assert "PSNR 51.14 dB" in kmbench("quantize", "half.pgm", "out.pgm", "-k", 1).stdout
    assert pixels("out.pgm").tolist() == [[11, 11]]


@pytest.mark.parametrize("start", ["kmeans++", "median-cut"])
def test_one_colour(kmbench, start):
    Image.new("RGB", (4, 4), (9, 80, 200)).save("in.png")
    assert quantize(kmbench, "in.png", "out.png", "-k", 2, "--init", start)["psnr"] is None
    assert (pixels("out.png", "RGB") == pixels("in.png")).all()


@pytest.mark.skipif(SANITIZED, reason="large")
def test_sums_and_counts_do_not_overflow(kmbench):
    Image.new("L", (4105, 4105), 255).save("in.pgm")
    result = quantize(kmbench, "in.pgm", "out.png", "-k", 1)
    assert (result["centroids"], result["counts"]) == ([[255]], [16851025])


def test_grey_labels_run_from_dark_to_bright(kmbench):
    grey = RNG.integers(256, size=(40, 50), dtype=np.uint8)
    Image.fromarray(grey).save("in.png")
    result = quantize(kmbench, "in.png", "out.png", "-k", 5, "--init", "random", "--labels", "l.png")
    centres, labels = np.ravel(result["centroids"]), pixels("l.png")
    assert (np.diff(centres) > 0).all()
    assert centres == pytest.approx([grey[labels == j].mean() for j in range(5)])
    assert result["counts"] == np.bincount(labels.ravel()).tolist()
    assert (pixels("out.png", "L") == np.floor(centres + 0.5)[labels]).all()
    assert Image.open("out.png").mode == "P"
    assert quantize(kmbench, "out.png", "next.png", "-k", 5)["centroids"] == np.floor(centres + 0.5)[:, None].tolist()


@pytest.mark.parametrize("kind", ["png", "tif", "ppm"])
def test_colour_and_16_bit_grey_come_back_unchanged(kmbench, kind):
    Image.fromarray(COLOURS).save(f"in.{kind}")
    quantize(kmbench, f"in.{kind}", f"out.{kind}", "-k", 4)
    assert (pixels(f"out.{kind}", "RGB") == COLOURS).all()
    kind = kind.replace("ppm", "pgm")
    Image.fromarray(GREY16.astype(np.int32) if kind == "pgm" else GREY16).save(f"in.{kind}")
    quantize(kmbench, f"in.{kind}", f"out.{kind}", "-k", 4)
    assert (pixels(f"out.{kind}") == GREY16).all()


@pytest.mark.parametrize(
    ("array", "layout"), [(COLOURS, {}), (COLOURS, {"planar": True}), (GREY16, {"big": True}), (GREY16, {"order": ">"})]
)
def test_tiled_tiff(kmbench, array, layout):
    (kmbench.path / "in.tif").write_bytes(tiff(array, **layout))
    quantize(kmbench, "in.tif", "out.tif", "-k", 4)
    assert (pixels("out.tif") == array).all()


@pytest.mark.parametrize("mode", ["P", "1", "CMYK"])
def test_other_kinds_of_tiff(kmbench, mode):
    Image.fromarray(COLOURS).convert(mode).save("in.tif", compression="tiff_lzw")
    quantize(kmbench, "in.tif", "out.png", "-k", 64)
    assert (pixels("out.png", "RGB") == pixels("in.tif", "RGB")).all()


@pytest.mark.parametrize("kind", ["png", "tif"])
def test_alpha_is_kept_and_hidden_pixels_take_no_part(kmbench, kind):
    rgba = np.array([[(10, 20, 30, 255), (22, 32, 42, 85), (255, 0, 0, 0)]], np.uint8)
    Image.fromarray(rgba).save(f"in.{kind}")
    result = quantize(kmbench, f"in.{kind}", f"out.{kind}", "-k", 1)
    assert (result["n"], result["centroids"]) == (2, [pytest.approx([13, 23, 33])])
    assert pixels(f"out.{kind}", "RGBA").tolist() == [[[13, 23, 33, alpha] for alpha in (255, 85, 0)]]
    assert "transparency" in kmbench("quantize", f"in.{kind}", "out.jpg", "-k", 1, status=2).stderr


@pytest.mark.parametrize(
    ("mode", "levels", "k", "written"),
    [("RGBA", 4, 64, "P"), ("LA", 4, 64, "P"), ("RGB", 1, 300, "P"), ("RGBA", 5, 64, "RGBA")],
)
def test_a_png_is_indexed_whenever_its_colours_fit(kmbench, mode, levels, k, written):
    shade, alpha = np.meshgrid(np.arange(0, 256, 4), np.linspace(255, 0, levels))
    rgba = np.dstack([shade, shade, shade if mode == "LA" else 255 - shade, alpha]).repeat(5, 0).astype(np.uint8)
    Image.fromarray(rgba).convert(mode).save("in.png")
    quantize(kmbench, "in.png", "out.png", "-k", k)
    assert Image.open("out.png").mode == written
    assert (pixels("out.png", "RGBA") == rgba).all()
    assert quantize(kmbench, "out.png", "again.png", "-k", 64)["d"] == (1 if mode == "LA" else 3)


def test_the_colour_profile_goes_through_every_format(kmbench):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(COLOURS).save("a.png", icc_profile=profile)
    for source, target in [("a.png", "b.tif"), ("b.tif", "c.jpg"), ("c.jpg", "d.png")]:
        quantize(kmbench, source, target, "-k", 4)
        assert Image.open(target).info["icc_profile"] == profile
    assert np.abs(pixels("c.jpg").astype(int) - COLOURS).mean() < 5


@pytest.mark.parametrize("code", range(1, 9))
def test_exif_orientation(kmbench, code):
    exif = Image.Exif()
    exif[0x112] = code
    Image.fromarray(COLOURS).save("in.png", exif=exif)
    source = "in.png" if code % 2 else "in.tif"
    Image.fromarray(COLOURS).save("in.tif", tiffinfo={0x112: code})
    quantize(kmbench, source, "out.ppm", "-k", 4)
    assert np.array_equal(pixels("out.ppm"), ImageOps.exif_transpose(Image.open("in.png")))


def test_toscanos_files(kmbench):
    (kmbench.path / "in.raw").write_bytes(bytes([0, 0, 0, 1, 3, 5, 200, 200, 200, 201, 201, 201]))
    (kmbench.path / "start.raw").write_bytes(bytes([9, 9, 9, 99, 99, 200]))
    options = ["--init", "start.raw", "--integer-centroids", "--palette", "p.raw"]
    quantize(kmbench, "in.raw", "out.raw", "--size", "2x2", *options)
    assert list((kmbench.path / "out.raw").read_bytes()) == [0, 1, 2] * 2 + [200] * 6
    assert list((kmbench.path / "p.raw").read_bytes()) == [0, 1, 2, 200, 200, 200]
    for size in [[], ["--size", "3x2"], ["--size", "4"]]:
        assert "--size" in kmbench("quantize", "in.raw", "out.png", "-k", 2, *size, status=2).stderr


@pytest.mark.parametrize("kind", ["png", "jpg", "tif", "ppm"])
def test_a_cut_file_or_a_full_disk_leaves_the_old_output(kmbench, kind):
    source, target = kmbench.path / f"in.{kind}", kmbench.path / f"out.{kind}"
    Image.fromarray(COLOURS).save(source)
    target.write_text("old")
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))}
    assert "cannot write" in kmbench("quantize", source, target, "-k", 4, status=2, **full).stderr
    source.write_bytes(source.read_bytes()[:-60])
    assert source.name in kmbench("quantize", source, target, "-k", 4, status=2).stderr
    assert target.read_text() == "old"
    assert not list(kmbench.path.glob("*.tmp"))


def test_pages_and_false_headers_are_refused_by_name(kmbench):
    image = Image.fromarray(COLOURS)
    for name in ["pages.tif", "frames.png"]:
        image.save(name, save_all=True, append_images=[image.rotate(180)])
    Image.fromarray(GREY16.astype(np.float32)).save("float.tif")
    (kmbench.path / "pages.pgm").write_bytes(b"P5 1 1 255 a" * 2)
    (kmbench.path / "huge.pgm").write_bytes(b"P5 40000 40000 255 a")
    image.save("huge.png")
    png = bytearray((kmbench.path / "huge.png").read_bytes())
    png[16:24] = struct.pack(">II", 40000, 40000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (kmbench.path / "huge.png").write_bytes(png)
    causes = {"pages.tif": "multi-page", "pages.pgm": "multi-page", "frames.png": "animated", "float.tif": "floating"}
    for name, cause in (causes | {"huge.pgm": "promises", "huge.png": "promises"}).items():
        assert cause in kmbench("quantize", name, "out.png", "-k", 2, status=2).stderr


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    ("kind", "depth", "width", "height"),
    [
        *(("grey", depth, 19, 13) for depth in (1, 2, 4, 8, 16)),
        *(("palette", depth, 19, 13) for depth in (1, 2, 4, 8)),
        *((kind, depth, 19, 13) for kind in ("rgb", "grey+a", "rgba") for depth in (8, 16)),
        *(("palette", 2, side, side) for side in (1, 2, 3, 4, 5, 8)),  # up to 4, some interlaced passes are empty
    ],
)
def test_every_kind_of_png_comes_back_unchanged(kmbench, kind, depth, width, height, interlaced):
    (kmbench.path / "in.png").write_bytes(random_png(kind, depth, width, height, interlaced))
    quantize(kmbench, "in.png", "out.png", "-k", 256, "--init", "first")
    mode = "I" if (kind, depth) == ("grey", 16) else "RGBA"
    before, after = pixels("in.png", mode), pixels("out.png", mode)
    if mode == "RGBA":
        assert np.array_equal(before[..., 3], after[..., 3])
        before, after = before[before[..., 3] > 0], after[after[..., 3] > 0]
    assert np.array_equal(before, after)


@pytest.mark.parametrize(
    ("mode", "progressive", "orientation"), [("L", False, 1), ("CMYK", False, 1), ("RGB", True, 1), ("RGB", False, 6)]
)
def test_every_kind_of_jpeg_is_read_as_pillow_reads_it(kmbench, mode, progressive, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    photograph = Image.open(ROOT / "datasets/samples/coffee.png").resize((75, 50))
    photograph.convert(mode).save("in.jpg", progressive=progressive, exif=exif)
    quantize(kmbench, "in.jpg", "out.png", "-k", 75 * 50, "--init", "first", "--max-iter", 0)
    assert np.array_equal(pixels("out.png", "RGB"), ImageOps.exif_transpose(Image.open("in.jpg")).convert("RGB"))


def test_a_band_that_is_not_alpha_is_not_left_out(kmbench):
    Image.fromarray(COLOURS).convert("RGBX").save("in.tif")
    assert "4 bands" in kmbench("quantize", "in.tif", "out.tif", "-k", 2, status=2).stderr


@pytest.mark.parametrize("palette", ["Blue,green,red\n3,2,1\n", "r,g,b\n1,2,3\n"])
def test_a_palette_that_names_the_channels_gives_their_order(kmbench, palette):
    Image.fromarray(COLOURS).save("in.png")
    (kmbench.path / "p.csv").write_text(palette)
    assert quantize(kmbench, "in.png", "out.png", "--init", "p.csv", "--max-iter", 0)["centroids"] == [[1, 2, 3]]
