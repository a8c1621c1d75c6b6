"""`fit` and `nearest`: answers, outputs and limits."""

import json
import resource
import time

import numpy as np
import pytest
from conftest import SANITIZED
from tables import fit, write


def limit(which, size):
    return {"preexec_fn": lambda: resource.setrlimit(which, (size, size))}


def sparse_npy(path, shape, kind):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": kind, "fortran_order": False, "shape": shape})
        file.truncate(file.tell() + shape[0] * shape[1] * np.dtype(kind).itemsize)


@pytest.fixture
def blobs(kmbench):
    rng = np.random.default_rng(1)
    points = rng.normal(size=(2000, 3)) + 3 * rng.normal(size=(12, 3))[rng.integers(12, size=2000)]
    np.savetxt(kmbench.path / "p.csv", points, delimiter=",", header="x,=y,z z", comments="")
    return points


def test_an_empty_cluster_keeps_its_centre(kmbench):
    write(kmbench, p="1 2 3 11 12 13", start="2 12 500")
    result = fit(kmbench, "p", "--init", "start")
    assert (result["centroids"], result["inertia"], result["counts"]) == ([[2], [12], [500]], 4, [3, 3, 0])
    assert "1 of the 3 clusters is empty" in result["said"]


def test_k_above_the_distinct_points(kmbench):
    write(kmbench, p="7 7 7 9 9")
    for start in ["kmeans++", "median-cut", "random", "first"]:
        result = fit(kmbench, "p", "-k", 3, "--init", start)
        assert (result["inertia"], sorted(result["counts"])) == (0, [0, 2, 3])
        assert "2 distinct" in result["said"]


def test_labels_belong_to_the_last_centres(kmbench):
    write(kmbench, p="0 2 3 10 11", start="0 2")
    result = fit(kmbench, "p", "--init", "start", "--max-iter", 1, "--labels", "l.txt")
    assert (result["centroids"], result["inertia"], result["converged"]) == ([[0], [6.5]], 45.5, False)
    assert (kmbench.path / "l.txt").read_text() == "0\n0\n0\n1\n1\n"
    assert "not converged" in result["said"]


def test_one_column(kmbench):
    np.save(kmbench.path / "flat.npy", [1, 2, 9, 10])
    np.save(kmbench.path / "column.npy", [[1], [2], [9], [10]])
    write(kmbench, text="1 2 9 10")
    for name in ["flat.npy", "column.npy", "text"]:
        assert sorted(fit(kmbench, name, "-k", 2)["centroids"]) == [[1.5], [9.5]]


def test_one_seed_gives_one_answer_and_restarts_keep_the_best(kmbench, blobs):
    runs = [fit(kmbench, "p.csv", "-k", 12, "--seed", seed) for seed in (1, 2, 3)]
    assert len({run["inertia"] for run in runs}) > 1
    assert fit(kmbench, "p.csv", "-k", 12, "--restarts", 3) == min(runs, key=lambda run: run["inertia"])
    by_reference = fit(kmbench, "p.csv", "-k", 12, "--impl", "reference", "--threads", 3)
    assert by_reference == runs[0] | {"impl": "reference", "strategy": None}


@pytest.mark.parametrize("saved", ["c.csv", "c.txt", "c.npy"])
def test_saved_centres_label_the_data_again(kmbench, blobs, saved):
    first = fit(kmbench, "p.csv", "-k", 5, "--centroids", saved, "--labels", "l.npy")
    again = fit(kmbench, "p.csv", "--init", saved, "--max-iter", 0)
    assert (again["centroids"], again["counts"]) == (first["centroids"], first["counts"])
    distances = ((blobs[:, None] - np.array(first["centroids"])) ** 2).sum(axis=2)
    assert (np.load(kmbench.path / "l.npy") == distances.argmin(axis=1)).all()
    assert first["inertia"] == pytest.approx(distances.min(axis=1).sum())
    if saved == "c.csv":
        assert (kmbench.path / saved).read_text().startswith('x,\'=y,"z z"\n')


def test_centres_are_matched_by_name_and_may_outnumber_new_points(kmbench):
    write(kmbench, p="x,y 1,50", start="y,x 1,50 50,1")
    assert fit(kmbench, "p", "--init", "start", "--max-iter", 0)["counts"] == [0, 1]


def test_saved_centres_are_matched_by_names_that_needed_an_apostrophe(kmbench):
    write(kmbench, old="x,-log(p) 1,50 50,1", new="-log(p),x 50,1")
    fit(kmbench, "old", "-k", 2, "--init", "first", "--centroids", "c.csv")
    result = fit(kmbench, "new", "--init", "c.csv", "--max-iter", 0)
    assert (result["centroids"], result["counts"]) == ([[50, 1], [1, 50]], [1, 0])
    assert "other names" not in result["said"]


def test_the_summary_tells_close_centres_apart(kmbench):
    write(kmbench, p="mass 3000000 3000001 3000004 3000005")
    summary = kmbench("fit", "p", "-k", 2).stdout
    assert all(word in summary for word in ["4 points", "converged after 1 round", "mass", "3000000.5", "3000004.5"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-k 5", ["k = 5", "n = 2"]),
        ("", ["-k"]),
        ("-k 0", ["-k"]),
        ("-k 1 --init p", ["k = 1", "2 centres"]),
        ("-k 1 --init kmeans", ["kmeans++"]),
        ("-k 1 --impl tuned-cpo", ["tuned-cpu"]),
        ("-k 1 --labels p", ["input"]),
        ("-k 1 --labels a --centroids ./a", ["two outputs"]),
        ("-k 1 --labels a --centroids nowhere/c", ["nowhere/c"]),
        ("-k 1 --labels a.gz", [".npy"]),
    ],
)
def test_bad_usage_writes_nothing(kmbench, options, words):
    write(kmbench, p="1 2")
    message = kmbench("fit", "p", *options.split(), status=2).stderr
    assert all(word in message for word in words), message
    assert sorted(path.name for path in kmbench.path.iterdir()) == ["p", "tmp"]


def test_a_full_disk_leaves_every_old_output_whole(kmbench):
    np.save(kmbench.path / "p.npy", np.random.default_rng(1).normal(size=(4, 4096)))
    write(kmbench, labels="old", centres="old")
    options = ["--labels", "labels", "--centroids", "centres"]
    done = kmbench("fit", "p.npy", "-k", 2, *options, status=2, **limit(resource.RLIMIT_FSIZE, 1000))
    assert "cannot write centres" in done.stderr
    assert [(kmbench.path / name).read_text() for name in ["labels", "centres"]] == ["old", "old"]
    assert not list(kmbench.path.glob("*.tmp"))


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory passes any limit")
def test_too_many_threads_are_bad_usage(kmbench):
    np.save(kmbench.path / "p.npy", np.arange(100_000.0))
    command = ["fit", "p.npy", "-k", 2, "--impl", "reference", "--threads"]
    small = limit(resource.RLIMIT_AS, 1 << 30)
    assert "could be started" in kmbench(*command, 4096, status=2, **small).stderr
    kmbench.env["OMP_STACKSIZE"] = "2G"
    assert "lower --threads" in kmbench(*command, 2, status=2, **small).stderr


def test_k_of_65536(kmbench):
    np.save(kmbench.path / "p.npy", np.arange(65536, dtype=np.uint16))
    assert fit(kmbench, "p.npy", "-k", 65536, "--init", "median-cut", "--labels", "l.npy")["inertia"] == 0
    assert len(set(np.load(kmbench.path / "l.npy"))) == 65536


@pytest.mark.skipif(SANITIZED, reason="the sanitizer needs unlimited address space")
@pytest.mark.parametrize(
    ("shape", "kind", "word"),
    [((2**31, 1), "|u1", "limit"), ((2**30, 2), "|u1", "memory"), ((2**28, 4), "<i2", "memory")],
)
def test_too_much_is_refused_at_once(kmbench, shape, kind, word):
    sparse_npy(kmbench.path / "p.npy", shape, kind)
    start = time.monotonic()
    assert (
        word in kmbench("fit", "p.npy", "-k", 2, "--threads", 1, status=2, **limit(resource.RLIMIT_DATA, 2**30)).stderr
    )
    assert time.monotonic() - start < 5


def test_duplicate_neighbours(kmbench):
    (kmbench.path / "p.xyz").write_text("5 5 5\n" * 3 + "8 9 5\n")
    assert json.loads(kmbench("nearest", "p.xyz", "--out", "n.csv", "--json").stdout)["duplicates"] == 3
    assert (kmbench.path / "n.csv").read_text() == "neighbor,distance\n1,0\n0,0\n0,0\n0,5\n"
    kmbench("nearest", "p.xyz", "--out", "n.npy", "--impl", "reference")
    assert np.load(kmbench.path / "n.npy").tolist() == [[1, 0], [0, 0], [0, 0], [0, 5]]


def test_a_single_point_has_no_neighbour(kmbench):
    write(kmbench, p="1,2,3")
    assert "two points" in kmbench("nearest", "p", status=2).stderr


def test_a_simulated_laser_scan_agrees_with_brute_force(kmbench):
    """A scanner near a corner of a room. Its points lie on the walls, and crowd together above and below it."""
    turn, tilt = np.meshgrid(np.linspace(0.01, 6.28, 300), np.linspace(-1.57, 1.57, 180))
    rays = np.dstack([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)]).reshape(-1, 3)
    ranges = (np.where(rays > 0, [14, 7, 2], [-0.5, -1, -1]) / rays).min(axis=1)
    ranges += np.random.default_rng(1).normal(0, 0.002, len(rays))
    points = (rays * ranges[:, None]).astype(np.float32)
    np.save(kmbench.path / "scan.npy", points)
    summary = json.loads(kmbench("nearest", "scan.npy", "--out", "n.npy", "--json").stdout)
    found = np.load(kmbench.path / "n.npy")
    assert summary["distance"]["sum"] == pytest.approx(found[:, 1].sum(), rel=1e-12)
    for i in range(0, len(points), 101):
        distances = np.linalg.norm(points - points[i].astype(float), axis=1)
        distances[i] = np.inf
        assert found[i].tolist() == [distances.argmin(), pytest.approx(distances.min(), rel=1e-12)]
