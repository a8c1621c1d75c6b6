"""A bad worker costs its own row, and an interrupted run loses nothing."""

import json
import signal

import pytest
from conftest import external, wait_for

THREE_CASES = [{"n": [1000, 2000, 3000]}]


@pytest.mark.parametrize(("fault", "verdict"), [("none", "exact"), ("rounded", "close")])
def test_honest_code_passes(kmbench, fault, verdict):
    kmbench(*kmbench.experiment(), *external(fault))
    [row] = kmbench.rows("mine")
    assert row["verdict"] == verdict
    assert row["speedup"]["total"] > 0


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("nothing", "probe"),
        ("early", "probe"),
        ("subsample", "probe"),
        ("nan", "NaN"),
        ("label", "not from 0 to"),
        ("silent", "wrote no centres"),
    ],
)
def test_wrong_answers_get_no_speedup(kmbench, fault, reason):
    done = kmbench(*kmbench.experiment(), *external(fault), status=3)
    [row] = kmbench.rows("mine")
    assert (row["status"], row["verdict"], row["speedup"], row["seconds"]) == ("failed", "wrong", None, {})
    assert reason in row["reason"]
    assert reason in done.stdout
    assert kmbench.rows("tuned-cpu")[0]["verdict"] == "exact"


def test_less_than_was_promised_is_wrong(kmbench):
    flag, command = external("rounded")
    kmbench(*kmbench.experiment(), flag, command + " exact", status=3)
    assert "promises to be exact" in kmbench.rows("mine")[0]["reason"]


def test_a_time_of_zero_is_refused(kmbench):
    kmbench(*kmbench.experiment(), *external("instant"), status=3)
    assert "positive time" in kmbench.rows("mine")[0]["reason"]


@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [
        ("crash", "failed", "last words"),
        ("killed", "failed", "memory"),
        ("garbage", "failed", "protocol"),
        ("hang", "timeout", "4 s"),
    ],
)
def test_a_breakdown_costs_one_row(kmbench, fault, status, reason):
    kmbench(*kmbench.experiment(cases=THREE_CASES), *external(fault), "--timeout", 4, status=3)
    rows = kmbench.rows("mine")
    assert [row["status"] for row in rows] == ["ok", status, "ok"]
    assert reason in rows[1]["reason"]
    assert [row["status"] for row in kmbench.rows("tuned-cpu")] == ["ok"] * 3
    assert not kmbench.processes()


def test_a_job_that_cannot_fit_is_skipped(kmbench):
    kmbench(*kmbench.experiment(cases=[{"n": 100}, {"n": 2**31 - 1, "d": 4096}]), *external("greedy"))
    for row in [kmbench.rows("mine")[0], kmbench.rows("tuned-cpu")[1]]:
        assert row["status"] == "skipped"
        assert "of memory" in row["reason"]


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_run_resumes(kmbench, how, status):
    command = [*kmbench.experiment(cases=THREE_CASES), *external("hang")]
    process = kmbench.start(*command)
    wait_for((kmbench.path / "hanging").exists)
    assert "another run" in kmbench(*command, status=2).stderr
    process.send_signal(how)
    process.communicate(timeout=30)
    assert process.returncode == status
    wait_for(lambda: not kmbench.processes(), 10)
    assert not list((kmbench.path / "tmp").iterdir())
    before = kmbench.results()
    assert not before["complete"]
    assert len(before["rows"]) >= 3

    (kmbench.path / "mended").touch()
    kmbench(*command, "--resume")
    after = kmbench.results()
    assert after["complete"]
    assert [row["status"] for row in after["rows"]] == ["ok"] * 9
    assert after["rows"][:3] == before["rows"][:3]


@pytest.mark.parametrize(
    ("part", "key", "reason"), [("machine", "cpu", "the CPU was"), ("build", "fingerprint", "another build")]
)
def test_resume_refuses_to_mix(kmbench, part, key, reason):
    command = kmbench.experiment()
    kmbench(*command)
    results = kmbench.results()
    results[part][key] = "other"
    (kmbench.path / "results/local/mine.json").write_text(json.dumps(results))
    assert reason in kmbench(*command, "--resume", status=2).stderr
    assert kmbench.results() == results


def test_check_saves_the_first_failing_case(kmbench):
    assert "FAILED mine" in kmbench("check", "--small", *external("label"), status=3).stdout
    kmbench("check", "--small", *external("early"), status=3)
    with (kmbench.path / "results/local/failed-mine/request.json").open() as request:
        assert json.loads(kmbench("worker", "tuned-cpu", stdin=request).stdout)["status"] == "ok"
