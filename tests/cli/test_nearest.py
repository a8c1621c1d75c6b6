"""`nearest` with k, queries and cosine, and the same in experiments and the worker kits."""

import json
import shlex
import sys

import numpy as np
import pytest
from conftest import ROOT, from_gallery


def brute_force(points, queries, k):
    asked = (points if queries is None else queries).astype(np.float64)
    squares = sum((asked[:, c, None] - points[:, c].astype(np.float64)) ** 2 for c in range(points.shape[1]))
    if queries is None:
        np.fill_diagonal(squares, np.inf)
    order = np.argsort(squares, axis=1, kind="stable")[:, :k]
    return order, np.sqrt(np.take_along_axis(squares, order, 1))


def search(kmbench, *flags):
    done = kmbench("nearest", *flags, "--neighbors", "n.npy", "--distances", "d.npy")
    return np.load(kmbench.path / "n.npy"), np.load(kmbench.path / "d.npy"), done


@pytest.mark.parametrize("how", [[], ["--impl", "reference"], ["--strategy", "tree"], ["--strategy", "int8"]], ids=str)
@pytest.mark.parametrize("d", [2, 90])
def test_neighbours_come_by_distance_and_then_index(kmbench, how, d):
    random = np.random.default_rng(0)
    points, queries = random.integers(9, size=(400, d)).astype("f4"), random.integers(9, size=(30, d)) / 2
    np.save(kmbench.path / "p.npy", points)
    np.save(kmbench.path / "q.npy", queries)
    for asked, k, flags in ((None, 399, []), (queries, 7, ["--queries", "q.npy"])):
        neighbours, distances, done = search(kmbench, "p.npy", "-k", k, "--json", *flags, *how)
        expected = brute_force(points, asked, k)
        assert neighbours.dtype == np.int64 and np.array_equal(neighbours, expected[0])
        assert np.array_equal(distances, expected[1])
        summary = json.loads(done.stdout)
        assert (summary["k"], summary["kth_distance"]["max"]) == (k, expected[1][:, -1].max())


def test_cosine_is_one_less_the_cosine(kmbench):
    (kmbench.path / "p.csv").write_text("3,4\n-6,-8\n0,2\n")
    neighbours, distances, _ = search(kmbench, "p.csv", "-k", 2, "--metric", "cosine")
    assert neighbours[0].tolist() == [2, 1] and distances[0] == pytest.approx([0.2, 2])


def test_columns_match_by_name_and_dropped_rows_keep_their_numbers(kmbench):
    (kmbench.path / "p.csv").write_text("x,y\n0,0\n,1\n10,0\n0,20\n")
    (kmbench.path / "q.csv").write_text("y,x\n0,9\nnan,1\n18,0\n")
    kmbench("nearest", "p.csv", "--queries", "q.csv", "-k", 2, "--drop-missing", "--out", "o.csv")
    lines = ["neighbor_1,neighbor_2,distance_1,distance_2", "2,0,1,9", "-1,-1,nan,nan", "3,0,2,18"]
    assert (kmbench.path / "o.csv").read_text().splitlines() == lines


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-k", 3], "from 1 to 2, the number of other points"),
        (["-k", 4, "--queries", "p.csv"], "from 1 to 3"),
        (["--queries", "wide.csv"], "the queries have 3 columns, and the points 2"),
        (["--queries", "zero.csv", "--metric", "cosine"], "row 2 of the queries"),
        (["--queries", "zero.csv", "--distances", "zero.csv"], "is the input"),
        (["-k", 2, "--impl", "serial"], "does not support the option k"),
        (["--strategy", "grid"], "choose one of scan, tree, int8"),
    ],
)
def test_a_bad_question_is_refused_and_writes_nothing(kmbench, flags, words):
    for name, text in {"p": "1,2\n3,4\n5,6\n", "wide": "1,2,3\n4,5,6\n", "zero": "1,1\n0,0\n"}.items():
        (kmbench.path / f"{name}.csv").write_text(text)
    assert words in kmbench("nearest", "p.csv", "--neighbors", "n.npy", *flags, status=2).stderr
    assert not (kmbench.path / "n.npy").exists()


WORKER = """
import numpy as np
from kmbench_worker import *

class Mine(Nearest):
    supports, precision = ("k", "queries"), "float64"
    def solve(self):
        job = self.job
        asked = (job.points if job.queries is None else job.queries).astype(float)
        squares = ((asked[:, None] - job.points) ** 2).sum(2)
        if job.queries is None:
            np.fill_diagonal(squares, np.inf)
        order = np.argsort(squares, axis=1)[:, : job.k]
        self.answer = Neighbours(order, np.sqrt(np.take_along_axis(squares, order, 1)))
    def fetch(self):
        return self.answer

serve(Mine)
"""


def test_only_those_that_know_k_and_queries_get_them(kmbench):
    (kmbench.path / "w.py").write_text(WORKER)
    kmbench.env["PYTHONPATH"] = str(ROOT / "scripts/peers")
    defaults = {"dataset": "uniform", "n": 300, "d": 3, "profile": "quick"}
    cases = [{}, {"k": 5}, {"queries": 20}, {"k": 5, "queries": 20, "metric": ["euclidean", "cosine"]}]
    command = kmbench.experiment(problem="nearest", baseline="serial", defaults=defaults, cases=cases)
    kmbench(*command, *from_gallery("AllPairs"), "--external", f"able={shlex.quote(sys.executable)} -B w.py")
    ran = {name: [row["status"] == "ok" for row in kmbench.rows(name)] for name in ("serial", "mine", "able")}
    assert ran == {"serial": [1, 0, 0, 0, 0], "mine": [1, 0, 0, 0, 0], "able": [1, 1, 1, 1, 0]}
    assert [row["verdict"] for row in kmbench.rows("tuned-cpu")] == ["exact"] * 5
    assert "k" not in kmbench.rows("serial")[0]["case"]
    assert "299 points" in kmbench(*command, "--k", 300, status=2).stderr


@pytest.mark.parametrize("how", [[], ["--impl", "reference"]], ids=str)
@pytest.mark.parametrize(
    "mask",
    ["1\n0\n1\n1\n1\n", "in_stock\r\n1\r\n0\r\n1\r\n1\r\n1\r\n", np.array([1, 0, 1, 1, 1], bool)],
    ids=["plain", "header", "npy"],
)
def test_a_mask_and_the_inner_product_count_the_rows_of_the_file(kmbench, how, mask):
    (kmbench.path / "p.csv").write_text("a,b\n1,0\n9,9\n,3\n2,5\n-4,1\n")
    (kmbench.path / "q.csv").write_text("b,a\n1,2\n")
    name = "m.csv" if isinstance(mask, str) else "m.npy"
    (kmbench.path / name).write_text(mask) if isinstance(mask, str) else np.save(kmbench.path / name, mask)
    flags = ["p.csv", "--queries", "q.csv", "--drop-missing", "--metric", "inner_product", "--mask", name, *how]
    neighbours, products, done = search(kmbench, *flags, "-k", 3)
    assert (neighbours.tolist(), products.tolist()) == ([[3, 0, 4]], [[9, 2, -7]])
    assert "inner product with the last of the 3: least -7, mean -7, greatest -7" in done.stdout
    assert "the mask allows 3 rows" in kmbench("nearest", *flags, "-k", 4, status=2).stderr


def test_a_radius_saves_each_pair(kmbench):
    (kmbench.path / "p.csv").write_text("a,b\n0,0\n,1\n3,4\n0,1\n50,0\n")
    done = kmbench("nearest", "p.csv", "--drop-missing", "--radius", 5, "--out", "o.csv", "--json")
    pairs = [[0, 3, 1], [0, 2, 5], [2, 3, 18**0.5], [2, 0, 5], [3, 0, 1], [3, 2, 18**0.5]]
    assert (kmbench.path / "o.csv").read_text().splitlines() == [
        "query,neighbor,distance",
        *(",".join(map(str, pair)) for pair in pairs),
    ]
    assert [json.loads(done.stdout)[key] for key in ("pairs", "most", "alone")] == [6, 2, 1]
    kmbench("nearest", "p.csv", "--drop-missing", "--radius", 5, "--out", "o.npy")
    assert np.load(kmbench.path / "o.npy").tolist() == pairs


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--radius", "-1"], "0 or more"),
        (["--radius", "1", "-k", "2"], "excludes"),
        (["--radius", "1", "--neighbors", "n.npy"], "save them with --out"),
        (["--radius", "1", "--metric", "inner_product"], "has no radius"),
        (["--mask", "p.csv"], "its entry 3 is 7"),
        (["--mask", "short.csv"], "one number for each of the 3 points"),
        (["--mask", "short.csv", "--out", "short.csv"], "short.csv"),
        (["--metric", "inner_product", "--impl", "serial"], "does not support the option inner_product"),
    ],
)
def test_a_bad_radius_or_mask_is_refused(kmbench, flags, words):
    (kmbench.path / "p.csv").write_text("1\n0\n7\n")
    (kmbench.path / "short.csv").write_text("1\n0\n")
    assert words in kmbench("nearest", "p.csv", *flags, status=2).stderr
    assert (kmbench.path / "short.csv").read_text() == "1\n0\n"
