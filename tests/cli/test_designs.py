"""What the experiments record about their data and devices."""

import numpy as np
import pytest
from conftest import SANITIZED


def test_a_software_renderer_supports_no_claim(kmbench):
    kmbench.env["KMBENCH_GL"] = "software"
    claim = {"text": "t", "impl": "glsl", "rule": {"at_least": 0}}
    done = kmbench(*kmbench.experiment(implementations=["glsl"], claims=[claim]))
    [row] = kmbench.rows("glsl")
    if row["status"] == "skipped":
        pytest.skip(row["reason"])
    assert (row["hardware"], kmbench.results()["claims"][0]["verdict"]) == ("software", "not measured")
    assert row["device"] in done.stdout
    # 3000 points have a side of 55, which six passes reduce. A round has k distances, a minimum, and for each cluster
    # a group and its count, and for each of its two columns a pick, a sum and a division.
    rounds, k = row["iterations"], 6
    assert row["details"]["passes"] in [rounds * (k + 1 + k * (7 + 2 * 8)) + last for last in (0, k + 1)]


def test_enlarging_a_photograph_adds_colours(kmbench):
    defaults = {"dataset": "coffee", "k": 2, "max_iter": 1, "start": "median-cut", "profile": "quick"}
    kmbench(
        *kmbench.experiment(defaults=defaults, cases=[{}, {"n": 600001}]),
        "--impl",
        "tuned-cpu",
        "--require",
        "tuned-cpu",
    )
    own, enlarged = (row["details"]["distinct_colours"] for row in kmbench.rows("tuned-cpu"))
    assert own == 94478
    assert enlarged > own


@pytest.mark.skipif(SANITIZED, reason="brute force is too slow under the sanitizers")
def test_a_large_search_says_that_it_was_sampled(kmbench):
    experiment = {
        "problem": "nearest",
        "baseline": "tuned-cpu",
        "defaults": {"dataset": "clumps", "d": 3, "profile": "quick"},
    }
    kmbench(*kmbench.experiment(**experiment, cases=[{"n": [500, 40000]}]))
    small, large = kmbench.rows("tuned-cpu")
    assert "checked" not in small["details"]
    assert "by brute force" in large["details"]["checked"]


def test_a_missing_scan_is_listed(kmbench):
    kmbench.env.pop("KMBENCH_DATA_DIR", None)
    assert "does not hold pointcloud" in kmbench("run", "nearest-scale", "--dry-run", "--impl", "tuned-cpu").stdout


def test_the_scan_keeps_its_own_columns(kmbench):
    (kmbench.path / "pointcloud").mkdir()
    np.save(kmbench.path / "pointcloud/room_scan1-distinct.npy", np.random.default_rng(1).normal(size=(50, 3)))
    kmbench.env["KMBENCH_DATA_DIR"] = str(kmbench.path)
    command = kmbench.experiment(cases=[{"dataset": "room-scan", "d": 8}])
    kmbench(*command)
    assert [row["case"]["d"] for row in kmbench.rows("tuned-cpu")] == [3]
    assert "--d 8 does not apply" in kmbench(*command, "--d", "3,8", status=2).stderr
