"""Labelled runs, and the steps in them."""

import html
import json
import random
import re
import sys

import made_up_results as made
import pytest
from conftest import ROOT, external

sys.path.insert(0, str(ROOT / "scripts"))
from report.steps import find_steps

CASE = made.case(1000)


def noisy(rng, levels, noise=0.03):
    """With one run in twenty a third slower, as on a shared machine."""
    return [level * rng.lognormvariate(0, noise) * (1.33 if rng.random() < 0.05 else 1) for level in levels]


def test_a_step_of_a_fifth_is_found_and_noise_is_not():
    rng = random.Random(1)
    begins = [rng.randint(3, 17) for _ in range(300)]
    found = [find_steps(noisy(rng, [1] * at + [1.2] * (20 - at)), 0.1) for at in begins]
    assert sum([place for place, _ in steps] == [at] for steps, at in zip(found, begins, strict=True)) > 240
    assert sum(bool(find_steps(noisy(rng, [1] * 20), 0.1)) for _ in range(300)) <= 6


@pytest.mark.parametrize(
    ("levels", "steps"),
    [
        ([1] * 6 + [2] * 5 + [1] * 6, [(6, 2), (11, 0.5)]),
        ([1] * 17 + [1.2] * 3, [(17, 1.2)]),
        ([1] * 9 + [5] * 2 + [1] * 8 + [5], []),
        ([1] * 10 + [1.05] * 10, []),
        ([1, 2] * 10, []),
        ([1, 1, 2, 2], []),
    ],
)
def test_what_counts_as_a_step(levels, steps):
    assert find_steps(levels, 0.1) == [(place, pytest.approx(ratio)) for place, ratio in steps]


@pytest.fixture
def runs(kmbench):
    """Their folders sort otherwise than their dates, and the row that steps is missing from one."""
    for i in range(20):
        rows = [
            made.row(CASE, "steady", 1 + i % 3 / 100),
            made.row(CASE, "mine", 2.4 if i >= 12 else 2, self_timed=True),
        ]
        one = made.results("trial", rows[: 1 if i == 4 else 2], label=f"<v{i}>", date=f"2000-01-{i + 1:02}T00:00:00Z")
        made.write(kmbench.path / "runs" / str(i), one)
    return sorted((kmbench.path / "runs").iterdir())


def test_history_names_the_run_at_which_a_step_began(kmbench, runs):
    step = {"experiment": "trial", "case": CASE, "impl": "mine", "label": "<v12>", "ratio": pytest.approx(1.2)}
    step["outcome"] = "ok"
    for folders in (runs, ["runs"]):
        assert json.loads(kmbench("history", *folders, "--json").stdout)["steps"] == [step]
    assert "1.2× from <v12>" in kmbench("history", "runs").stdout
    assert json.loads(kmbench("history", "runs", "--json", "--threshold", "25%").stdout)["steps"] == []


def test_a_wrong_answer_is_a_step_at_once(kmbench):
    for label, fault in (("v1", "none"), ("v2", "nothing"), ("v3", "none"), ("v4", "nothing")):
        workers = [*external(fault), *external("nothing", "never")]
        kmbench(*kmbench.experiment(), *workers, "--label", label, "--out", f"runs/{label}", status=3)
    steps = json.loads(kmbench("history", "runs", "--json").stdout)["steps"]
    assert [(step["impl"], step["label"], step["outcome"], step["ratio"]) for step in steps] == [
        ("mine", "v2", "wrong", None),
        ("mine", "v3", "ok", None),
        ("mine", "v4", "wrong", None),
        ("never", "v1", "wrong", None),
    ]
    shown = "wrong from v2; right again from v3; wrong from v4"
    assert re.search(f"s +wrong +.×.× +{shown}", kmbench("history", "runs").stdout)
    kmbench("report", "runs", "--out", "out")
    assert shown in (kmbench.path / "out/history/mine.md").read_text()
    assert "mine,v4,,,wrong" in (kmbench.path / "out/history/mine.csv").read_text()
    assert "wrong from v4" in (kmbench.path / "out/history/mine-case.svg").read_text()


def test_another_machine_is_no_step(kmbench, runs):
    for i in range(3):
        made.write(
            kmbench.path / "runs" / f"other{i}", made.results("trial", [made.row(CASE, "steady", 9)], gpu="Other")
        )
    done = kmbench("history", "runs", "--json")
    assert len(json.loads(done.stdout)["steps"]) == 1 and "2 kinds of machine" in done.stderr
    assert "twice on the same hardware" in kmbench("history", "runs/0", "runs/other0", status=2).stderr


def test_the_report_has_the_history(kmbench, runs):
    kmbench("report", *runs, "--out", "out")
    page = (kmbench.path / "out/index.html").read_text()
    assert html.escape("1.2× from <v12>") in page and "<v12>" not in re.sub("<img[^>]*>", "", page)
    assert page.count("<h4>Median") == 1 and "mine (self-timed)" in page
    assert "1.2× from" in (kmbench.path / "out/history/trial.md").read_text()


def test_a_run_records_its_label(kmbench):
    for label in ("v1", "v2"):
        kmbench(*kmbench.experiment(), "--label", label, "--out", label)
    assert kmbench.results(folder="v1")["label"] == "v1"
    rows = json.loads(kmbench("history", "v1", "v2", "--json").stdout)["rows"]
    assert [[run["label"] for run in row["runs"]] for row in rows] == [["v1", "v2"]] * 2
    assert '"v1"' in kmbench(*kmbench.experiment(), "--label", "v3", "--out", "v1", "--resume", status=2).stderr
    kmbench(*kmbench.experiment(), "--out", "v1", "--resume")
    assert kmbench.results(folder="v1")["label"] == "v1"
