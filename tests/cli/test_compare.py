import html
import itertools
import json
import math
import re
import shlex
import statistics

import pytest
from conftest import KMBENCH, external

STEADY = [1.00, 1.01, 0.99, 1.02, 0.98, 1.03]
NOISY = [0.6, 1.4, 0.9, 1.1, 0.7, 1.6]


def times(factor, samples=STEADY):
    return [factor * sample for sample in samples]


def row(samples=STEADY, impl="mine", n=100, **changes):
    seconds = {"total": {"samples": samples}, "solve": {"samples": STEADY}}
    return {"case": {"n": n}, "impl": impl, "status": "ok", "verdict": "exact", "seconds": seconds} | changes


def save(kmbench, folder, rows, name="trial", cpu="Z80"):
    results = {"schema": 1, "experiment": name, "complete": True, "machine": {"cpu": cpu}, "build": {}, "rows": rows}
    (kmbench.path / folder).mkdir(exist_ok=True)
    (kmbench.path / folder / f"{name}.json").write_text(json.dumps(results))


def compare(kmbench, old, new, *options, status=0):
    save(kmbench, "old", old)
    save(kmbench, "new", new)
    return kmbench("compare", "old", "new", *options, status=status)


@pytest.mark.parametrize(
    ("old", "new", "options", "status", "tally"),
    [
        (STEADY, STEADY, [], 0, "1 same"),
        (STEADY, times(1.2), [], 1, "1 SLOWER"),
        (STEADY, times(1.05), [], 0, "1 same"),
        (STEADY, times(1.09), [], 0, "1 inconclusive"),
        (STEADY, times(1.08), ["--threshold", "5%"], 1, "1 SLOWER"),
        (STEADY, times(1.2), ["--threshold", "25"], 0, "1 same"),
        (STEADY, times(1.2), ["--phase", "solve"], 0, "1 same"),
        (STEADY, times(0.5), [], 0, "1 faster"),
        (STEADY, [*STEADY[1:], 1000], [], 0, "1 inconclusive"),
        (NOISY, times(1.2, NOISY), [], 0, "1 inconclusive"),
    ],
)
def test_only_a_significant_slowdown_past_the_threshold_fails(kmbench, old, new, options, status, tally):
    assert compare(kmbench, [row(old)], [row(new)], *options, status=status).stdout.splitlines()[-1] == tally


@pytest.mark.parametrize(
    ("few", "many", "critical"), [(4, 4, 0), (3, 5, 0), (6, 6, 5), (7, 12, 18), (30, 30, 317), (50, 50, 965)]
)
def test_the_interval_follows_the_mann_whitney_table(kmbench, few, many, critical):
    old = [math.exp(3 * math.sin(i)) for i in range(few)]
    new = [math.exp(3 * math.sin(i + 0.4)) for i in range(many)]
    ratios = sorted(b / a for a, b in itertools.product(old, new))
    shown = re.search(
        r"([\d.]+)× \(([\d.]+)–([\d.]+)\)", compare(kmbench, [row(old)], [row(new)], "--threshold", 999).stdout
    )
    middle = math.exp(statistics.median(map(math.log, ratios)))
    expected = [middle, ratios[critical], ratios[-1 - critical]]
    assert list(map(float, shown.groups())) == pytest.approx(expected, rel=0.005)


def test_too_few_samples_give_no_verdict(kmbench):
    few = STEADY[:3]
    assert "enough samples" in compare(kmbench, [row(few)], [row(few)], status=3).stderr
    old = [row(), row(few, n=2)]
    assert "1 untested" in compare(kmbench, old, old).stdout
    assert "1 UNDECIDED" in compare(kmbench, old, [row(), row(times(2, few), n=2)], status=3).stdout


@pytest.mark.parametrize(
    ("now", "word"),
    [
        ([], "VANISHED"),
        ([row(impl="other", status="skipped", verdict=None, reason="no card")], "VANISHED  skipped: no card"),
        ([row(impl="other", status="failed", verdict="wrong", reason="off")], "BROKEN  wrong: off"),
        ([row(impl="other", status="timeout", verdict=None, reason="late")], "BROKEN  timeout: late"),
    ],
)
def test_a_row_that_is_lost_fails(kmbench, now, word):
    old, new = [row(), row(impl="other")], [row(), *now]
    assert word in compare(kmbench, old, new, status=3).stdout
    compare(kmbench, old, new, "--impl", "mine")
    assert "1 new" in compare(kmbench, new, old).stdout
    compare(kmbench, new, new)


def test_a_lost_experiment_fails_between_folders_only(kmbench):
    save(kmbench, "old", [row()], name="second")
    assert "VANISHED" in compare(kmbench, [row()], [row()], status=3).stdout
    kmbench("compare", "old", "new/trial.json")
    kmbench("compare", "old/trial.json", "new/trial.json")


def test_unlike_results_are_not_compared(kmbench):
    assert "nothing in common" in compare(kmbench, [row()], [row(n=7)], status=3).stderr
    save(kmbench, "new", [row()], cpu="6502")
    assert 'was "Z80" and is "6502"' in kmbench("compare", "old", "new", "--markdown", "out.md", status=3).stderr
    assert "hardware differs" in (kmbench.path / "out.md").read_text()
    assert "hardware differs" in kmbench("compare", "old", "new", "--allow-different-hardware").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["old"], "OLD and NEW"),
        (["old", "absent"], "absent"),
        (["old", "tmp"], "no results files"),
        (["old", "zero"], "not positive"),
        (["old", "huge"], '"iterations" is 4294967300'),
        (["old", "cut.json"], "cut.json"),
        (["old", "old", "--threshold", "nan"], "percentage"),
        (["old", "old", "--impl", "mind"], "mine"),
        (["old", "old", "--markdown", "old/trial.json"], "write over"),
        (["old", "--pair", "mine"], "two implementations"),
        (["old", "--pair", "mine,yours"], "yours"),
    ],
)
def test_bad_input_is_named(kmbench, arguments, message):
    save(kmbench, "old", [row()])
    save(kmbench, "zero", [row([0, *STEADY])])
    save(kmbench, "huge", [row(iterations=2**32 + 4)])
    (kmbench.path / "cut.json").write_text('{"schema": 1, "ro')
    assert message in kmbench("compare", *arguments, status=2).stderr


def test_pairing_sees_through_drift(kmbench):
    save(kmbench, "run", [row(NOISY, "a"), row(times(1.2, NOISY), "b"), row(NOISY, "c")])
    assert "1.20× (1.20–1.20)" in kmbench("compare", "run", "--pair", "a,b", status=1).stdout
    assert "1 faster" in kmbench("compare", "run", "--pair", "b,a").stdout
    assert "1 same" in kmbench("compare", "run", "--pair", "a,c").stdout


def test_markdown_keeps_names_as_text(kmbench):
    name = "a|b\\|`<img src=x>*[c](d)"
    old = [row(impl=name), row(impl="@team #1\nnext")]
    compare(kmbench, old, [row(times(2), impl=name), old[1]], "--markdown", "out.md", status=1)
    slower, same = [line for line in (kmbench.path / "out.md").read_text().splitlines() if "`trial`" in line]
    assert slower.count("|") == same.count("|") == 9
    assert html.unescape(re.search(r"\| <code>([\w&#; =()]*)</code> \|", slower)[1]) == name
    assert "SLOWER" in slower
    assert "| `@team #1 next` |" in same


def test_two_commands_are_timed_in_strict_turns(kmbench):
    worker = shlex.join([KMBENCH, "worker", "tuned-cpu"])
    noting = 'while read -r line; do case $line in *runs*) printf {} >>turns;; esac; printf "%s\\n" "$line"; done | '
    sides = [
        f"--external={side}=grep Cpus_allowed_list /proc/self/status >>cpus; {noting.format(side)}{worker}"
        for side in "ab"
    ]
    run = kmbench.experiment()[:-1]
    kmbench(*run, 12, "--paired", "--threads", 1, "--impl", "a,b", *sides, *external("nothing", "lazy"), status=3)
    # The third worker gets a request for each run, so these two do as well.
    assert re.search(r"(a+b+){12}", (kmbench.path / "turns").read_text())
    assert re.fullmatch(r"(\S+\s+\d+\n)\1", (kmbench.path / "cpus").read_text())
    assert "× (" in kmbench("compare", "results/local", "--pair", "a,b", "--threshold", 10000).stdout
    assert "BROKEN" in kmbench("compare", "results/local", "--pair", "a,lazy", status=3).stdout


def test_exports_hold_the_results(kmbench):
    exports = ["--export", "google-benchmark=results/local/g.json", "--export", "github-action-benchmark=h.json"]
    kmbench(*kmbench.experiment()[:-1], 6, *exports, *external("nothing", 'a"b'), status=3)
    total = kmbench.rows("tuned-cpu")[0]["seconds"]["total"]

    runs = json.loads((kmbench.path / "results/local/g.json").read_text())["benchmarks"]
    tuned = [run for run in runs if run["name"].startswith("mine/tuned-cpu/dataset:blobs/n:3000/")]
    assert [run["real_time"] / 1e9 for run in tuned] == pytest.approx(
        [*total["samples"], total["mean"], total["median"]]
    )
    assert [run.get("aggregate_name") for run in tuned] == [None] * 6 + ["mean", "median"]
    assert [run["name"].split("/")[1] for run in runs if run.get("error_occurred")] == ['a"b']

    entries = {entry["name"].split("/")[1]: entry for entry in json.loads((kmbench.path / "h.json").read_text())}
    assert set(entries) == {"tuned-cpu", "serial-onepass"}
    assert (entries["tuned-cpu"]["value"], entries["tuned-cpu"]["unit"]) == (pytest.approx(total["median"] * 1e3), "ms")
    assert "still broken" in kmbench("compare", "results/local", "results/local").stdout


@pytest.mark.parametrize(
    ("export", "message"),
    [
        ("out.json", "FORMAT=FILE"),
        ("gogle-benchmark=out.json", "google-benchmark"),
        ("google-benchmark=absent/out.json", "No such file"),
        ("google-benchmark=./mine.json", "would replace"),
        ("google-benchmark=results/local/mine.json", "would replace"),
    ],
)
def test_a_bad_export_is_refused_before_the_run(kmbench, export, message):
    assert message in kmbench(*kmbench.experiment(), "--export", export, status=2).stderr
    assert not (kmbench.path / "results/local/mine.json").exists()


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ({"verdict": "close"}, {"verdict": "drifted"}, 1),
        ({"verdict": "exact"}, {"verdict": "close"}, 1),
        ({"verdict": "drifted"}, {"verdict": "close"}, 0),
        ({"verdict": "drifted", "inertia": 100}, {"verdict": "drifted", "inertia": 105}, 1),
        ({"verdict": "drifted", "inertia": 100}, {"verdict": "drifted", "inertia": 101}, 0),
    ],
)
def test_a_worse_answer_fails_however_fast(kmbench, old, new, status):
    done = compare(kmbench, [row(**old)], [row(times(0.5), **new)], status=status)
    assert done.stdout.splitlines()[-1] == ("1 WORSE" if status else "1 faster")


def test_the_gate_spans_widths_and_cluster_counts(kmbench):
    kmbench("run", "gate", "--profile", "quick", "--impl", "tuned-cpu", "--repetitions", 1)
    timed = [one["case"] for one in kmbench.rows("tuned-cpu", "gate") if one["status"] == "ok"]
    assert {(case["d"] > 8, case["k"] > 64) for case in timed} == set(itertools.product([False, True], repeat=2))
