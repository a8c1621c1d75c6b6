"""`run --data` with no experiment named."""

import json
import re

import numpy as np
import pytest
from conftest import from_gallery

NAME = "my, table.csv"
RACE = ["run", "--data", NAME, "--columns", "a,c", "--profile", "quick", "--repetitions", 1]


@pytest.fixture(autouse=True)
def table(kmbench):
    values = np.random.default_rng(2).normal(size=(300, 3))
    np.savetxt(kmbench.path / NAME, values, delimiter=",", header="a,b,c", comments="")


def test_it_races_whole_fits_of_the_engine_and_the_libraries(kmbench):
    plan = kmbench(*RACE, "--dry-run").stdout
    names = set(re.findall(r"[\w-]+", plan))
    assert {"tuned-cpu", "tuned-cuda", "sklearn", "faiss", "flashlib"} <= names
    assert not {"serial", "serial-onepass", "glsl", "cuda-block", "mpi-agents"} & names
    assert "fit=defaults" in plan and "max_iter=20" not in plan


def test_a_port_that_is_named_races_from_a_given_start(kmbench):
    kmbench(*RACE, "--k", "2,5", "--impl", "serial-onepass,tuned-cpu")
    rows = kmbench.rows("tuned-cpu", "data")
    assert [(r["case"]["d"], r["case"]["k"], r["case"].get("fit"), r["verdict"]) for r in rows] == [
        (2, k, fit, "exact") for k in (2, 5) for fit in (None, "defaults")
    ]
    assert rows[0]["case"]["dataset"].startswith(NAME) and rows[0]["speedup"]["baseline"] == "serial-onepass"
    assert "serial" in kmbench.would_run(*RACE[1:], "--require", "serial")


def test_it_ends_with_the_winners_and_races_a_worker_that_chooses_no_start(kmbench):
    printed = kmbench(*RACE, "--impl", "tuned-cpu,serial", *from_gallery("MiniBatch"), "--require", "mine").stdout
    assert [row["status"] for row in kmbench.rows("mine", "data")] == ["ok", "skipped"]
    endings = printed.split("data.json\n")[1].strip().split("\n\n")
    for ending, heading, fit in zip(endings, ("Up to 20 rounds", "Whole fits"), (None, "defaults"), strict=True):
        rows = [r for r in kmbench.results("data")["rows"] if r["status"] == "ok" and r["case"].get("fit") == fit]
        rows.sort(key=lambda row: row["seconds"]["total"]["median"])
        least = min(row["inertia"] for row in rows)
        lowest = next(row for row in rows if row["inertia"] == pytest.approx(least))
        assert ending.startswith(heading)
        assert f"Fastest: {rows[0]['impl']}," in ending and f"Lowest inertia: {lowest['impl']}," in ending


def test_the_fastest_need_not_have_the_lowest_inertia(kmbench):
    command = [*RACE, "--impl", "tuned-cpu,serial", "--resume"]
    kmbench(*command)
    results = kmbench.results("data")
    for row, seconds, inertia in zip(results["rows"], (2, 1), (100, 105), strict=False):
        row["seconds"]["total"]["samples"], row["inertia"] = [seconds], inertia
    (kmbench.path / "results/local/data.json").write_text(json.dumps(results))
    printed = " ".join(kmbench(*command).stdout.split())
    assert "Fastest: serial, in 1.00 s (a single sample). Its inertia is 5.00% above the lowest." in printed
    assert "Lowest inertia: tuned-cpu, in 2.00 s (a single sample), with 100." in printed


def test_it_names_those_that_were_too_slow_to_finish(kmbench):
    printed = kmbench(*RACE, "--impl", "tuned-cpu", "--external", "mine=sleep 60", "--timeout", 2, status=3).stdout
    assert "Left out as too slow for this profile: mine." in printed
