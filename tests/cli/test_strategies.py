"""Forcing a strategy, and seeing which one ran."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import KMBENCH, external


def test_fit_reports_the_strategy_and_a_forced_one_changes_nothing_else(kmbench):
    np.save(kmbench.path / "x.npy", np.random.default_rng(1).integers(0, 256, (500, 3), dtype=np.uint8))
    fit = ["fit", "x.npy", "-k", "4", "--json", "--impl", "tuned-cpu"]
    chosen = json.loads(kmbench(*fit).stdout)
    assert chosen["strategy"] == "cells"
    for name in ["colours", "filtered"]:
        assert json.loads(kmbench(*fit, "--strategy", name).stdout) == chosen | {"strategy": name}
    assert json.loads(kmbench(*fit[:-1], "serial").stdout)["strategy"] is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--strategy", "quick"], "choose one of histogram, sorted, colours, cells, int8, filtered"),
        (["--strategy", "cells"], "it is for two to four columns"),
        (["--strategy", "histogram"], "it is for one column on a grid"),
        (["--strategy", "sorted", "--impl", "serial"], "does not support the option strategy"),
    ],
)
def test_a_strategy_that_cannot_be_had_is_refused(kmbench, options, cause):
    (kmbench.path / "x.csv").write_text("0.1\n0.2\n7.3\n")
    assert cause in kmbench("fit", "x.csv", "-k", "2", *options, status=2).stderr


def test_rows_name_their_strategy_and_others_decline_a_forced_one(kmbench):
    cases = [{"n": 3000}, {"n": 3000, "strategy": ["filtered", "histogram"]}]
    kmbench(*kmbench.experiment(cases=cases), *external("none"))
    chosen, forced, unsuited = kmbench.rows("tuned-cpu")
    assert [row["details"]["strategy"] for row in (chosen, forced)] == ["cells", "filtered"]
    assert ("strategy" in chosen["case"], forced["case"]["strategy"], forced["verdict"]) == (False, "filtered", "exact")
    assert (unsuited["status"], "does not apply" in unsuited["reason"]) == ("skipped", True)
    for name in ["serial-onepass", "mine"]:
        assert [row["reason"] for row in kmbench.rows(name)] == [None] + ["it does not support the option strategy"] * 2


def test_check_fails_a_strategy_that_takes_no_case(kmbench):
    kmbench.share_the_cache()
    worker = (
        f"""'{KMBENCH}' worker tuned-cpu | sed -u 's/"strategies":\\["hist[^]]*]/"strategies":["colours","idle"]/'"""
    )
    said = kmbench("check", "--small", "--external", f"mine={worker}", status=3).stdout
    assert 'FAILED mine (kmeans) on "strategy idle": it took none of the cases' in said
    assert "forced: colours " in said


@pytest.mark.skipif(not Path(KMBENCH + "-mpi").exists(), reason="built without MPI")
def test_ranks_take_or_decline_a_forced_strategy_together(kmbench):
    cases = [{"n": [2, 3001], "d": 1, "k": 2, "strategy": ["histogram", "filtered"]}]
    kmbench(*kmbench.experiment(cases=cases, implementations=["tuned-mpi"], exempt=["tuned-mpi"]), "--ranks", "3")
    rows = kmbench.rows("tuned-mpi")
    assert [(row["status"], row["verdict"]) for row in rows] == [("skipped", None), ("ok", "exact")] * 2
    assert rows[-1]["details"]["strategy"] == "filtered"
