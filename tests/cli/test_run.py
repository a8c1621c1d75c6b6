import itertools
import json
import os
import statistics

import pytest
from conftest import SANITIZED


def test_list_says_why_something_cannot_run(kmbench):
    kmbench.env["CUDA_VISIBLE_DEVICES"] = ""
    listed = json.loads(kmbench("list", "--json").stdout)
    assert {"polotsk", "covtype"} <= {experiment["name"] for experiment in listed["experiments"]}
    found = {i["name"]: i for i in listed["implementations"] if i["problem"] == "kmeans"}
    assert found["tuned-cpu"]["available"]
    assert not found["tuned-cuda"]["available"]
    assert found["tuned-cuda"]["reason"] in kmbench("list").stdout


def test_the_polotsk_table(kmbench):
    kmbench.env["CUDA_VISIBLE_DEVICES"] = ""
    done = kmbench("run", "polotsk", "--profile", "quick", "--n", 8192, "--k", 4, "--repetitions", 6)
    rows = {row["impl"]: row for row in kmbench.results("polotsk")["rows"]}
    assert rows["cuda-block"]["status"] == "skipped"
    total = rows["tuned-cpu"]["seconds"]["total"]
    assert len(total["samples"]) == 6
    assert total["low"] <= total["median"] == pytest.approx(statistics.median(total["samples"]))
    assert rows["tuned-cpu"]["speedup"]["total"] == pytest.approx(
        rows["serial"]["seconds"]["total"]["median"] / total["median"]
    )
    claims = kmbench.results("polotsk")["claims"]
    assert [len(claims), claims[0]["published"], claims[-1]["published"]] == [13, 14, 891]
    assert {claim["verdict"] for claim in claims} == {"not measured"}
    assert "14.0×" in done.stdout
    assert "left]" in done.stderr


def test_claims_are_decided_by_their_rules(kmbench):
    claim = {"impl": "tuned-cpu", "text": "t"}
    claims = [
        claim | {"published": 1e-6, "rule": {"at_least": "published"}, "reduce": "min"},
        claim | {"published": 1e6, "rule": {"at_least": "published"}, "reduce": "max"},
        claim | {"measure": "seconds", "rule": {"at_most": 1e6}, "reduce": "growth"},
    ]
    kmbench(*kmbench.experiment(cases=[{"n": [500, 4000]}], claims=claims))
    low, high, growth = kmbench.results()["claims"]
    rows = kmbench.rows("tuned-cpu")
    assert (low["verdict"], high["verdict"]) == ("reproduced", "not reproduced")
    assert [low["measured"], high["measured"]] == sorted(row["speedup"]["total"] for row in rows)
    assert growth["measured"] == rows[1]["seconds"]["total"]["median"] / rows[0]["seconds"]["total"]["median"]


def test_a_profile_lists_what_it_leaves_out(kmbench):
    done = kmbench(*kmbench.experiment(cases=[{"n": 100}, {"n": 200, "profile": "full"}]), "--require", "tuned-cpu")
    assert [row["status"] for row in kmbench.rows("tuned-cpu")] == ["ok", "skipped"]
    assert "--profile full runs it" in done.stdout


def test_sizes_give_their_full_grid(kmbench):
    cases = [{"n": 100, "k": 2}, {"n": 200, "k": 3, "profile": "full"}, {"n": 200, "k": 4, "d": 5}]
    sizes = {"n": (100, 200, 300), "k": (2, 3), "d": (1, 2)}
    for axes in ("nkd", "kd"):
        flags = [f"--{axis}={','.join(map(str, sizes[axis]))}" for axis in axes]
        kmbench(*kmbench.experiment(cases=cases), "--impl", "tuned-cpu", *flags)
        ran = [tuple(row["case"][axis] for axis in axes) for row in kmbench.rows("tuned-cpu") if row["status"] == "ok"]
        assert set(ran) == set(itertools.product(*(sizes[axis] for axis in axes)))


def test_a_case_can_exempt_an_implementation_from_the_budget(kmbench):
    cases = [{"n": 50000}, {"n": 60000}, {"n": 70000, "exempt": ["serial"]}]
    kmbench(*kmbench.experiment(cases=cases, implementations=["serial"], budget={"quick": 1e-9}))
    assert [row["status"] for row in kmbench.rows("serial")] == ["ok", "skipped", "ok"]


@pytest.mark.parametrize(
    "naming",
    [[], ["--require", "serial"], ["--impl", "serial"], ["--baseline", "serial"], ["--k", "3"], ["--n", "100,200"]],
)
def test_a_case_drops_an_implementation_unless_the_user_asks_for_it(kmbench, naming):
    cases = [{"n": 100}, {"n": 200, "dropped": ["serial"]}]
    done = kmbench(*kmbench.experiment(cases=cases, implementations=["serial", "tuned-cpu"]), *naming)
    assert [row["status"] for row in kmbench.rows("serial")] == ["ok", "ok" if naming else "skipped"]
    assert ("serial: dropped from a case" in done.stdout) == (not naming)


def test_a_case_drops_nothing_where_the_users_table_is_smaller(kmbench):
    (kmbench.path / "t.csv").write_text("".join(f"{i},{i % 7}\n" for i in range(150)))
    cases = [{"dataset": "embeddings", "n": n, "d": 2, "dropped": ["serial"]} for n in (100, 200)]
    command = kmbench.experiment(cases=cases, implementations=["serial"], stand_in="embeddings")
    kmbench(*command, "--data", "t.csv")
    assert [row["status"] for row in kmbench.rows("serial")] == ["skipped", "ok"]


def test_a_dropped_row_does_not_fail_a_comparison(kmbench):
    for folder, dropped in (("old", []), ("new", ["serial"])):
        kmbench.experiment(cases=[{"n": 100, "dropped": dropped}], implementations=["serial", "tuned-cpu"])
        kmbench("run", "mine.json", "--repetitions", 6, "--out", folder)
    assert "1 dropped" in kmbench("compare", "old", "new", "--threshold", 1000).stdout


def test_in_full_only_the_rows_that_a_target_rests_on_take_six_samples_at_any_cost(kmbench):
    target = {"text": "t", "impl": "threads", "over": ["serial", "tuned-cpu"], "rule": {"at_least": 1e-9}}
    names = ["serial", "threads", "tuned-cpu", "serial-onepass"]
    cases = [{"n": 100000, "k": 64}]
    kmbench.experiment(cases=cases, implementations=names, budget={"full": 1e-9}, targets=[target])
    kmbench("run", "mine.json", "--profile", "full")
    assert [name for name in names if len(kmbench.rows(name)[0]["seconds"]["total"]["samples"]) >= 6] == names[1:3]


def test_only_the_baseline_stays_exempt_at_a_size_of_the_users(kmbench):
    cases = [{"n": 100, "exempt": ["serial", "serial-onepass"]}]
    command = kmbench.experiment(cases=cases, implementations=["serial"], exempt=[], budget={"quick": 1e-9})
    kmbench(*command, "--n", "200000,210000")
    assert [row["status"] for row in kmbench.rows("serial")] == ["ok", "skipped"]
    assert [row["status"] for row in kmbench.rows("serial-onepass")] == ["ok", "ok"]


def test_resuming_with_fewer_implementations_leaves_the_file_incomplete(kmbench):
    kmbench(*kmbench.experiment())
    more = [*kmbench.experiment(cases=[{"n": [3000, 3001]}]), "--resume"]
    kmbench(*more, "--impl", "tuned-cpu")
    assert not kmbench.results()["complete"]
    kmbench(*more)
    assert kmbench.results()["complete"]


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has a heap of its own")
def test_tuned_rows_record_their_extra_memory(kmbench):
    n = 2_000_000
    kmbench(*kmbench.experiment(cases=[{"n": n, "k": 20, "max_iter": 4}]), "--impl", "tuned-cpu")
    # It sorts a copy of the points, and promises to stay under twice the input and 16 bytes a point.
    assert 8 * n < kmbench.rows("tuned-cpu")[0]["details"]["extra_bytes"] < (2 * 8 + 16) * n


def test_dry_run_writes_nothing(kmbench):
    assert "tuned-cpu" in kmbench.would_run()
    assert not (kmbench.path / "results").exists()


def test_measuring_nothing_and_skipping_the_required_are_failures(kmbench):
    kmbench.env["CUDA_VISIBLE_DEVICES"] = ""
    assert "nothing was measured" in kmbench(*kmbench.experiment(), "--impl", "tuned-cuda", status=3).stderr
    both = [*kmbench.experiment(), "--impl", "serial,tuned-cuda"]
    kmbench(*both)
    assert "is required" in kmbench(*both, "--require", "tuned-cuda", status=3).stderr
    assert (kmbench.path / "results/local/mine.json.previous").exists()


def test_affinity_sets_the_thread_count(kmbench):
    kmbench(*kmbench.experiment(), preexec_fn=lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}))
    assert kmbench.results()["machine"]["threads"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "polotks"], 'did you mean "polotsk"'),
        (["run", "polotsk", "--impl", "tuned_cpu"], 'did you mean "tuned-cpu"'),
        (["run", "--profile", "fast"], "quick, standard, full"),
        (["lst"], 'did you mean "list"'),
        (["run", "polotsk", "--n", "-5"], "whole number"),
        (["run", "polotsk", "--n", "3"], "n = 3"),
        (["run", "fakhi", "--d", "3"], "fakhi: an image decides"),
        (["report", "absent"], "absent is not a folder"),
        (["run", "polotsk", "--timeout", "nan"], "--timeout"),
        (["run", "absent.json"], "absent.json"),
        (["run", "polotsk", "--out", "/dev/null/x"], "cannot write results"),
        (["check", "--external", "nameless"], "NAME=COMMAND"),
    ],
)
def test_bad_usage_is_named(kmbench, arguments, message):
    assert message in kmbench(*arguments, status=2).stderr


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cases": [{"n": 10, "kk": 2}]}, 'did you mean "k"'),
        ({"cases": [{"n": 1.5}]}, "whole number"),
        ({"cases": []}, "empty"),
        ({"cases": [{"n": 10, "exempt": ["tuned_cpu"]}]}, 'did you mean "tuned-cpu"'),
        ({"cases": [{"n": 10, "dropped": ["tuned_cpu"]}]}, 'did you mean "tuned-cpu"'),
        ({"name": "../escape"}, "only letters"),
        ({"schema": 2}, "update kmbench"),
        ({"claims": [{"text": "t", "impl": "tuned-cpu", "rule": {}}]}, "nothing to compare"),
    ],
)
def test_a_bad_experiment_is_named(kmbench, changes, message):
    assert message in kmbench(*kmbench.experiment(**changes), status=2).stderr


def test_a_damaged_reference_cache_is_ignored(kmbench):
    command = kmbench.experiment(cases=[{"n": 50000, "k": 16, "max_iter": 1}])
    kmbench(*command)
    [entry] = (kmbench.path / "cache/reference").iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[:40] + bytes(8) + whole[48:])
    kmbench(*command)
    assert kmbench.rows("tuned-cpu")[0]["verdict"] == "exact"
    assert entry.read_bytes() == whole
