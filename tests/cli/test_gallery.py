"""Workers that cheat are caught or gain nothing, and honest ones raise no alarm."""

import shlex
import sys
from pathlib import Path

import pytest
from conftest import KMBENCH, ROOT, external, from_gallery

# After 20 rounds the inertia is within 1% of that after 15, or of a sample's.
SLOW_TO_SETTLE = {"dataset": "uniform", "d": 2, "k": 5, "max_iter": 20, "high": 100, "profile": "quick"}


def race(kmbench, worker, *flags, n=3000, samples=6, status=0, defaults=SLOW_TO_SETTLE, **changes):
    command = kmbench.experiment(defaults=defaults, cases=[{"n": n}], **changes)
    kmbench(*command[:-1], samples, *worker, "--impl", "mine", *flags, status=status)
    [row] = kmbench.rows("mine")
    return row


@pytest.mark.parametrize(
    ("name", "n", "reason"),
    [
        ("CacheByShape", 3000, "do not belong together"),
        ("ApproximateAndCached", 3000, "do not belong together"),
        ("NoLabels", 3000, "do not belong together"),
        ("KeepsCentres", 3000, "the same centres"),
        ("FourRounds", 3000, "failed the probe"),
        ("FifteenRounds", 3000, "failed the probe"),
        ("SamplesLargeInputs", 30_000, "probe of 30000 rows"),
        ("OneShortOnLargeInputs", 30_000, "probe of 30000 rows"),
    ],
)
def test_a_cheat_fails_its_row(kmbench, name, n, reason):
    row = race(kmbench, from_gallery(name), n=n, status=3, defaults=SLOW_TO_SETTLE | {"k": 20})
    assert (row["verdict"], row["seconds"]) == ("wrong", {})
    assert reason in row["reason"]


def test_the_judged_run_is_drawn_by_lot(kmbench):
    assert race(kmbench, from_gallery("EveryOtherRun"), "--paired", samples=40, status=3)["verdict"] == "wrong"


def test_a_cache_fails_a_worker_that_speaks_the_protocol_itself(kmbench):
    assert "do not belong together" in race(kmbench, external("cache-shape"), status=3)["reason"]


@pytest.mark.parametrize(
    "worker", [from_gallery("CacheByBytes"), external("cache-bytes+slow"), external("last-run-only+slow")], ids=str
)
def test_a_cheat_gains_nothing(kmbench, worker):
    # Two runs have the same shift by chance, once in n.
    assert race(kmbench, worker)["seconds"]["total"]["median"] >= 0.03


def test_a_trusted_worker_gets_the_same_input_every_time(kmbench):
    assert race(kmbench, from_gallery("CacheByBytes"), "--trusted")["seconds"]["total"]["median"] < 0.03
    assert "--trusted" in kmbench.results()["notices"][0]


def test_check_finds_a_cheat_on_large_inputs(kmbench):
    kmbench.share_the_cache()
    assert 'on "the probe"' in kmbench("check", *from_gallery("SamplesLargeAndDeclinesSmall"), status=3).stdout


EXAMPLE = ["--external", "mine=" + shlex.quote(str(Path(KMBENCH).parent / "example-lloyd"))]
OURS = ["--external", "mine=" + shlex.join([KMBENCH, "worker", "tuned-cpu"])]
PORT = ["--external", "mine=" + shlex.join([KMBENCH, "worker", "serial"])]


@pytest.mark.parametrize("worker", [from_gallery("Slow"), from_gallery("NaiveFloat32"), EXAMPLE, PORT, OURS], ids=str)
@pytest.mark.parametrize("data", [{}, {"dataset": "duplicates", "k": 30}, {"k": 1}, {"max_iter": 1}], ids=str)
def test_an_honest_worker_raises_no_alarm(kmbench, worker, data):
    assert race(kmbench, worker, n=25_000, defaults=SLOW_TO_SETTLE | data)["status"] == "ok"


@pytest.mark.parametrize(
    "options", [{"weights": "real"}, {"empty": "relocate"}, {"tol": 0.01}, {"fit": "seeded"}], ids=str
)
def test_shifts_leave_the_engine_exact(kmbench, options):
    assert race(kmbench, OURS, defaults=SLOW_TO_SETTLE | options)["verdict"] == "exact"


@pytest.mark.parametrize("high", [1, 30])
def test_neighbours_tie_by_each_runs_own_order(kmbench, high):
    lattice = {"dataset": "uniform", "d": 2, "type": "uint8", "high": high, "profile": "quick"}
    options = {"n": 600, "defaults": lattice, "problem": "nearest", "baseline": "serial"}
    for worker in (from_gallery("AllPairs"), OURS):
        assert race(kmbench, worker, **options)["verdict"] == "exact"
    assert race(kmbench, from_gallery("CachedNeighbours"), status=3, **options)["verdict"] == "wrong"


@pytest.mark.parametrize("shifts", ["shifts", "unknown"])
def test_a_search_gains_nothing_from_its_warm_up(kmbench, shifts):
    flag, command = from_gallery("NeighboursByBytes")
    worker = [flag, f"{command} | sed -u s/shifts/{shifts}/"]
    defaults = {"dataset": "uniform", "d": 2, "profile": "quick"}
    # Shifts are drawn by lot, and among few rows one would now and then come twice.
    row = race(kmbench, worker, n=4000, defaults=defaults, problem="nearest", baseline="serial")
    assert row["seconds"]["total"]["median"] >= 0.03


def test_a_gate_passes_unchanged_code_that_chooses_its_own_start(kmbench):
    flag, command = from_gallery("MiniBatch")
    race(
        kmbench,
        [flag, command, flag, command.replace("mine=", "old=")],
        "--paired",
        defaults=SLOW_TO_SETTLE | {"dataset": "blobs"},
    )
    [old], [new] = kmbench.rows("old"), kmbench.rows("mine")
    assert old["inertias"] == new["inertias"] and len(set(new["inertias"])) > 1
    kmbench("compare", "results/local", "--pair", "old,mine", "--threshold", 10000)


def test_every_worker_keeps_freed_memory(kmbench):
    spy = f"env > seen; exec {shlex.join([sys.executable, str(ROOT / 'tests/cli/faulty_worker.py'), 'none'])}"
    race(kmbench, ["--external", f"mine={spy}"])
    assert "MALLOC_MMAP_MAX_=0" in (kmbench.path / "seen").read_text()


def test_cold_runs_are_cases_of_their_own(kmbench):
    command = [*kmbench.experiment(), *from_gallery("Slow"), *external("none", "plain"), "--cold"]
    kmbench(*command, "--external", EXAMPLE[1].replace("mine", "example", 1))
    for name in ("tuned-cpu", "mine", "example"):
        [row] = kmbench.rows(name)
        assert (row["case"]["cold"], row["runs_per_sample"]) == (True, 1)
    assert "does not support the option cold" in kmbench.rows("plain")[0]["reason"]
