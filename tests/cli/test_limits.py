"""What `run` and `compare` refuse: input past a limit, times that cannot be true, and output that is lost."""

import json
from pathlib import Path

import pytest
from conftest import external

DEEP = "[" * 60000 + "]" * 60000


def test_deep_json_is_refused(kmbench):
    (kmbench.path / "deep.json").write_text(f'{{"schema": {DEEP}, "experiment": "x"}}')
    for command in (["run", "deep.json"], ["compare", "deep.json", "deep.json"]):
        assert "nested more than" in kmbench(*command, status=2).stderr
    assert "deep.json" in kmbench("report", ".", status=2).stderr
    kmbench(*kmbench.experiment(cases=[{"n": 2000}]), *external("deep"), status=3)
    assert "nested more than" in kmbench.rows("mine")[0]["reason"]
    kmbench(*kmbench.experiment(title='\\"' + "[" * 300), "--dry-run")


def test_the_limit_on_cases_is_the_files(kmbench):
    half = {"n": list(range(100, 5100))}
    assert "10000 cases" in kmbench(*kmbench.experiment(cases=[half, half, {"n": 99}]), status=2).stderr
    assert "10000 cases" in kmbench(*kmbench.experiment(cases=[half]), "--k", "2,3,4", status=2).stderr
    listed = kmbench(*kmbench.experiment(cases=[half | {"k": [2, 3]}]), "--dry-run").stdout
    assert listed.count("tuned-cpu") == 10000


def test_output_that_cannot_be_written_is_no_success(kmbench):
    with Path("/dev/full").open("w") as full:
        assert "standard output" in kmbench(*kmbench.experiment(), stdout=full, status=2).stderr


def test_a_users_cases_need_no_profile(kmbench):
    kmbench(*kmbench.experiment(defaults={"dataset": "blobs", "d": 2, "k": 6}))
    assert [row["status"] for row in kmbench.rows("tuned-cpu")] == ["ok"]


@pytest.mark.parametrize(("fault", "words"), [("nanosecond", "cannot be read once"), ("hour", "the whole visit took")])
def test_an_impossible_time_fails_the_row(kmbench, fault, words):
    kmbench(*kmbench.experiment(), *external(fault), status=3)
    (row,) = kmbench.rows("mine")
    assert (row["status"], row["seconds"]) == ("failed", {}) and words in row["reason"]


def test_resuming_measures_a_changed_command_again(kmbench):
    def times(fault):
        said = kmbench(*kmbench.experiment(), *external(fault), "--resume").stdout
        assert "mine (self-timed)" in said
        return [json.dumps(kmbench.rows(name)[0]["seconds"]) for name in ("tuned-cpu", "mine")]

    first, same, changed = times("none"), times("none"), times("rounded")
    assert first == same and changed[0] == first[0] and changed[1] != first[1]
