"""Judging on a sample, and workers that declare float16 or promise only to be approximate."""

import pytest
from conftest import external

# Too few rounds to converge.
MOVING = {"dataset": "uniform", "d": 8, "k": 12, "max_iter": 6, "high": 1, "profile": "quick"}


def race(kmbench, fault, *others, status=0, defaults=MOVING, **changes):
    """The row of a worker with this fault, which is named first."""
    command = kmbench.experiment(defaults=defaults, cases=[{"n": 600}], **changes)
    kmbench(*command, *external(fault), "--impl", ",".join(["mine", *others]), status=status)
    [row] = kmbench.rows("mine")
    return row


def test_a_row_says_that_it_was_judged_on_a_sample(kmbench):
    command = [*kmbench.experiment(defaults=MOVING, reference_limit=1000), "--impl", "tuned-cpu"]
    printed = " ".join(kmbench(*command).stdout.split())
    [row] = kmbench.rows("tuned-cpu")
    assert (row["verdict"], row["judged_on_sample"]) == ("exact", 3000)
    assert "checked: on a sample of 3000 points" in printed
    assert "1 of them only on a sample" in printed
    kmbench(*command, "--resume")
    assert kmbench.rows("tuned-cpu") == [row]

    assert "sample of" not in kmbench(*command, "--full-reference").stdout
    [full] = kmbench.rows("tuned-cpu")
    assert "judged_on_sample" not in full
    assert (full["verdict"], full["inertia"]) == ("exact", row["inertia"])


@pytest.mark.parametrize("max_iter", [1, 6, 300])
def test_two_exact_answers_agree_on_a_sample(kmbench, max_iter):
    row = race(kmbench, "none+exact", "tuned-cpu", defaults=MOVING | {"max_iter": max_iter}, reference_limit=0)
    assert [row["verdict"], kmbench.rows("tuned-cpu")[0]["verdict"]] == ["exact", "exact"]
    assert row["iterations"] < 300


@pytest.mark.parametrize(
    ("fault", "max_iter", "reason"),
    [
        ("rounded+exact", 6, "is not the exact mean"),
        ("rounded+exact", 300, "is not the exact mean"),
        ("sly-early+exact", 6, "is not the exact mean"),
        ("sly-label+exact", 6, "after 6 rounds point"),
        ("sly-label+exact", 7, "is not the exact mean"),
        ("one-short+exact", 6, "failed the probe"),
        ("sly-nothing", 6, "no better than the start"),
        ("nan+exact", 6, "NaN"),
    ],
)
def test_a_sample_catches(kmbench, fault, max_iter, reason):
    row = race(kmbench, fault, status=3, defaults=MOVING | {"max_iter": max_iter}, reference_limit=0)
    assert (row["verdict"], row["judged_on_sample"]) == ("wrong", 600)
    assert reason in row["reason"]


def test_exact_answers_that_disagree_fail_the_run(kmbench):
    race(kmbench, "sly-one-short+exact", "tuned-cpu", status=3, reference_limit=0)
    assert "differs from the first exact answer" in kmbench.rows("tuned-cpu")[0]["reason"]


def test_others_are_set_against_the_exact_answer(kmbench):
    long = MOVING | {"max_iter": 20}
    sampled = race(kmbench, "sly-early", "tuned-cpu", defaults=long, reference_limit=0)
    full = race(kmbench, "sly-early", defaults=long)
    for key in ("verdict", "inertia_ratio", "labels_differ"):
        assert sampled[key] == pytest.approx(full[key])
    assert sampled["verdict"] == "drifted"
    assert "inertia_ratio" not in race(kmbench, "none", reference_limit=0)


@pytest.mark.parametrize(
    "data",
    [{"d": 1}, {"d": 384, "dataset": "embeddings"}, {"type": "uint8", "high": 255}, {"low": 60, "high": 61, "k": 2}],
)
def test_float16_passes_only_when_it_is_declared(kmbench, data):
    row = race(kmbench, "none+float16", defaults=MOVING | data)
    assert row["details"]["precision"] == "float16"
    assert race(kmbench, "unconfessed+float16", status=3, defaults=MOVING | data)["verdict"] == "wrong"


@pytest.mark.parametrize("fault", ["one-short", "subsample"])
def test_float16_excuses_no_laziness(kmbench, fault):
    assert "failed the probe" in race(kmbench, f"{fault}+float16", status=3)["reason"]


def test_only_an_approximate_worker_may_choose_its_start(kmbench):
    row = race(kmbench, "own-start+approximate")
    assert (row["verdict"], row["speedup"]) == ("approximate", None)
    assert row["inertia_ratio"] != 1
    assert "labels_differ" not in row
    assert "failed the probe" in race(kmbench, "own-start", status=3)["reason"]
    assert "index" in race(kmbench, "label+approximate", status=3)["reason"]
