"""`fit` on Matrix Market and svmlight files, with bounds on size, and with --distances."""

import gzip
import json

import numpy as np
import pytest

DENSE = "0,1.5,0,2\n0,0,0,0\n0,1,0,2\n0,0,-7,0\n"
MARKET = "%%MatrixMarket matrix coordinate real general\n% a note\n4 4 5\n4 3 -7\n1 4 2\n3 2 1\n1 2 1.5\n3 4 2e0\n"
SVMLIGHT = "# a note\n+1 1:1.5 3:2\n-1\n2,3 qid:4 3:2 1:1 # more\n 2:-7\n"
ARRAY = "%%MatrixMarket matrix array real general\n4 4\n" + "\n".join(
    f"{x:g}" for x in np.loadtxt(DENSE.split(), delimiter=",").T.flat
)


def fit(kmbench, name, content, *flags):
    (kmbench.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    found = json.loads(kmbench("fit", name, "--json", *flags).stdout)
    return found["centroids"], found["counts"], found["inertia"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.mtx", MARKET),
        ("x.mtx.gz", gzip.compress(MARKET.encode())),
        ("x.txt", "\ufeff" + MARKET.replace("\n", "\r\n")),
        ("x.mtx", ARRAY),
        ("x.svm", SVMLIGHT),
        ("train", SVMLIGHT.encode("utf-16")),
    ],
    ids=["market", "gzip", "windows", "array", "svmlight", "no extension"],
)
def test_a_sparse_file_gives_the_dense_ones_answer(kmbench, name, content):
    (kmbench.path / "w.txt").write_text("1\n2\n3\n4\n")
    flags = "-k", 3, "--init", "first", "--weights", "w.txt"
    assert fit(kmbench, name, content, *flags) == fit(kmbench, "d.csv", DENSE, *flags)


@pytest.mark.parametrize(
    ("kind", "entries", "dense"),
    [("pattern symmetric", "2 1\n2 2", "0,1\n1,1\n"), ("integer skew-symmetric", "2 1 3\n1 1 0", "0,-3\n3,0\n")],
)
def test_half_of_a_matrix_stands_for_the_whole(kmbench, kind, entries, dense):
    text, flags = f"%%MatrixMarket matrix coordinate {kind}\n2 2 2\n{entries}\n", ("-k", 2, "--init", "first")
    assert fit(kmbench, "x.mtx", text, *flags) == fit(kmbench, "d.csv", dense, *flags)


def test_saved_centres_label_an_svmlight_file_that_uses_other_columns(kmbench):
    fit(kmbench, "a.svm", "1 0:9\n1 1:9\n1 5:9\n", "-k", 3, "--init", "first", "--centroids", "c.csv")
    fit(kmbench, "b.svm", "1 1:5\n", "--init", "c.csv", "--max-iter", 0, "--labels", "l.txt", "--distances", "d.txt")
    assert [(kmbench.path / name).read_text() for name in ("l.txt", "d.txt")] == ["1\n", "4\n"]


def test_times_of_day_are_not_svmlight(kmbench):
    assert fit(kmbench, "t.txt", "1 9:30 12:45\n3 10:15 13:00\n", "-k", 1)[0] == [[2]]


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        (MARKET[:-8], [], "may have been cut short"),
        (MARKET + "1 1 1\n", [], "x:9: it has more entries"),
        (MARKET.replace("4 3 -7", "5 3 -7"), [], 'x:4: "5" is not a whole number from 1 to 4'),
        (MARKET.replace("-7", "nan"), [], '"nan" is not a finite number'),
        (MARKET.replace("real", "complex"), [], "a matrix of real numbers"),
        (MARKET.replace("4 4 5", "4 99999999 5"), [], "the limit is 65536"),
        (SVMLIGHT + "1 99999999:1\n", [], "x:6: it has the index 99999999"),
        (MARKET, ["--metric", "cosine"], "row 2 of the points is empty"),
        (MARKET, ["--standardize"], "standardising is for dense tables"),
        (MARKET, ["--columns", "1"], "are for dense tables"),
        (MARKET, ["--impl", "serial"], "serial is for dense tables"),
        (DENSE, ["--size-max", "1"], "hold 2 points, and there are 4"),
        (DENSE, ["--size-max", "2", "--impl", "serial"], "take bounds on size"),
        (DENSE, ["--distances", "x"], "input"),
    ],
)
def test_what_cannot_be_read_or_done_is_named(kmbench, content, flags, words):
    (kmbench.path / "x").write_text(content)
    assert words in kmbench("fit", "x", "-k", 2, *flags, status=2).stderr
    assert (kmbench.path / "x").read_text() == content


def test_only_fit_takes_a_sparse_file(kmbench):
    (kmbench.path / "x.mtx").write_text(MARKET)
    assert "which only `fit` takes" in kmbench("nearest", "x.mtx", status=2).stderr


@pytest.mark.parametrize("flags", [[], ["--standardize"]], ids=str)
def test_bounds_hold_and_distances_follow_the_files_rows(kmbench, flags):
    options = "-k", 2, "--size-min", 2, "--drop-missing", "--distances", "d.npy", *flags
    assert fit(kmbench, "p.csv", "a\n0\nNA\n2\n4\n10\n", *options)[:2] == ([[1], [7]], [2, 2])
    scale = np.std([0, 2, 4, 10]) if flags else 1
    np.testing.assert_allclose(np.load(kmbench.path / "d.npy") * scale, [1, np.nan, 1, 3, 3])
