"""A paper's own tables, the reasons for its verdicts, and how a run's output ends."""

import fcntl
import json
import os
import pty
import struct
import termios

import pytest
from conftest import ROOT, external

ROWS_IN_QUICK = {"fakhi": [1], "mohammadi": [2], "polotsk": [5], "shalom": [2, 2], "toscano": [2]}
COLUMNS = [
    {"title": "Points", "field": "n"},
    {"title": "Theirs", "published": "ms"},
    {"title": "Range", "values": "2 to 3"},
    {"title": "Ours", "impl": "serial-onepass", "measure": "seconds"},
    {"title": "Mean", "impl": "serial-onepass", "measure": "seconds", "mean": True},
    {"title": "Gain", "impl": "tuned-cpu"},
]


def paper(kmbench, cases, **changes):
    return kmbench.experiment(cases=cases, tables=[{"title": "T", "unit": "ms", "columns": COLUMNS}], **changes)


def test_a_table_has_the_papers_rows_in_one_unit(kmbench):
    cases = [{"n": 500}, {"n": 3000, "published": {"ms": 14862.64}}]
    done = kmbench(*paper(kmbench, [*cases, {"n": 4000, "published": {"ms": 7}, "profile": "full"}]))
    [table] = kmbench.results()["tables"]
    time = kmbench.rows("serial-onepass")[1]["seconds"]["total"]
    gain = kmbench.rows("tuned-cpu")[1]["speedup"]["total"]
    assert table["columns"] == ["Points", "Theirs", "Range", "Ours (ms)", "Mean (ms)", "Gain"]
    assert table["rows"] == [
        [3000, 14862.64, "2 to 3", pytest.approx(1e3 * time["median"]), pytest.approx(1e3 * time["mean"]), gain],
    ]
    assert "This run has 1 of the table's 2 rows." in table["note"]
    assert " ".join(table["text"][0]) in " ".join(done.stdout.split())


def test_smaller_cases_stand_in_when_none_of_the_papers_ran(kmbench):
    kmbench(*paper(kmbench, [{"n": 500}, {"n": 3000, "published": {"ms": 1}, "profile": "full"}]))
    [table] = kmbench.results()["tables"]
    assert [row[:2] for row in table["text"]] == [["500", "n/a"]] and "others stand in" in table["note"]


def test_fixed_values_keep_to_their_cases_and_published_figures_divide(kmbench):
    cases = [{"n": 500, "published": {"cpu": 9, "gpu": 2}, "profile": "full"}]
    cases += [{"n": 600, "published": {"cpu": 9, "gpu": 4}}, {"n": 700, "published": {"cpu": 9}}]
    columns = [{"title": "Name", "values": ["a", "b", "c"]}, {"title": "Gain", "published": "cpu", "per": ["gpu"]}]
    kmbench(*kmbench.experiment(cases=cases, tables=[{"title": "T", "columns": columns}]))
    assert kmbench.results()["tables"][0]["rows"] == [["b", 2.25], ["c", None]]


def test_no_cell_is_skipped_as_over_budget(kmbench):
    cases = [{"n": 50000, "published": {"ms": 1}}, {"n": 60000, "published": {"ms": 2}}, {"n": 70000}]
    tables = [{"title": "T", "columns": [{"title": "Gain", "impl": "serial", "over": ["serial-onepass"]}]}]
    names = ["serial", "threads"]
    kmbench(*kmbench.experiment(cases=cases, tables=tables, implementations=names, exempt=[], budget={"quick": 1e-9}))
    for name in ("serial", "serial-onepass"):
        assert [row["status"] for row in kmbench.rows(name)] == ["ok", "ok", "skipped"]
    assert all(row[0] > 0 for row in kmbench.results()["tables"][0]["rows"])


@pytest.mark.parametrize("name", ROWS_IN_QUICK)
def test_a_paper_drops_nothing_and_each_table_has_a_speedup(name):
    text = (ROOT / f"bench/experiments/{name}.json").read_text()
    assert '"dropped"' not in text
    for table in json.loads(text)["tables"]:
        assert any("impl" in one and one["title"].startswith("Speedup") for one in table["columns"])


@pytest.mark.parametrize("samples", [1, 2])
def test_a_figure_from_a_single_sample_is_marked(kmbench, samples):
    claims = [{"text": "t", "impl": "tuned-cpu", "rule": {"at_least": 0}}]
    done = kmbench(*paper(kmbench, [{"n": 3000, "published": {"ms": 1}}], claims=claims)[:-1], samples)
    results, single = kmbench.results(), samples == 1
    [table] = results["tables"]
    assert ["*" in cell for cell in table["text"][0]] == [False] * 3 + [single] * 3
    assert ("* From a single sample." in table["note"]) == single
    assert ("from a single sample" in results["claims"][0]["why"]) == single
    assert ("×*" in done.stdout[done.stdout.index("Found on") :]) == single


def test_a_figure_can_be_the_best_of_its_cases(kmbench):
    same = {"impl": "tuned-cpu", "over": ["tuned-cpu"], "per": ["gain"]}
    claim = {"text": "t", "impl": "tuned-cpu", "rule": {"at_least": 0}, "why": {"reproduced": "{best} of {all}"}}
    cases = [{"n": 300, "published": {"gain": 2}}, {"n": 400, "published": {"gain": 4}}]
    kmbench(*kmbench.experiment(cases=cases, figures={"all": same, "best": same | {"reduce": "max"}}, claims=[claim]))
    assert kmbench.results()["claims"][0]["why"] == "0.500× of 0.250× to 0.500×"


def test_a_profile_is_the_remedy_only_for_what_can_run_here(kmbench):
    kmbench.env["CUDA_VISIBLE_DEVICES"] = ""
    claim = {"text": "t", "case": {"n": 400}, "rule": {"at_least": 0}}
    claims = [claim | {"impl": "tuned-cpu"}, claim | {"impl": "tuned-cuda"}, claim | {"impl": "tuned-cpu", "gpus": 4}]
    cases = [{"n": 300}, {"n": 400, "profile": "full"}]
    kmbench(*kmbench.experiment(cases=cases, implementations=["tuned-cpu", "tuned-cuda"], claims=claims))
    runs_here, no_card, too_few = (one["reason"] for one in kmbench.results()["claims"])
    assert runs_here.endswith("--profile full runs it")
    assert no_card == "tuned-cuda: " + kmbench.rows("tuned-cuda")[0]["reason"]
    assert too_few == "the claim is about 4 GPUs, and 0 took part"


def test_with_no_gpu_the_reference_run_stands_beside_the_gaps(kmbench):
    kmbench.env["CUDA_VISIBLE_DEVICES"] = ""
    done = kmbench("run", "mohammadi", "--n", 3000, "--impl", "serial,cuda-global,cuda-tiled", "--repetitions", 2)
    committed = json.loads((ROOT / "results/h100/mohammadi.json").read_text())["claims"][2]["measured"]
    results = kmbench.results("mohammadi")
    cells = dict(zip(results["tables"][0]["columns"], results["tables"][0]["rows"][0], strict=True))
    # The column and the claim are one computation, so the table has the figure of the committed claim.
    assert cells["Shared over global (H100 reference run)"] == pytest.approx(committed)
    assert cells["Shared over global"] is None and results["claims"][2]["verdict"] == "not measured"
    beside = f"global memory: not measured here. In the H100 reference run: reproduced ({committed:.2f}×)"
    assert beside in " ".join(done.stdout.split())


def test_a_table_with_nothing_of_ours_is_not_printed(kmbench):
    assert "Theirs" not in kmbench(*paper(kmbench, [{"n": 3000, "published": {"ms": 1}}]), "--n", 500).stdout


def test_a_wrong_answer_has_no_figure_in_a_table(kmbench):
    tables = [{"title": "T", "columns": [{"title": "Mine", "impl": "mine"}]}]
    kmbench(*kmbench.experiment(implementations=["mine"], tables=tables), *external("nothing"), status=3)
    [table] = kmbench.results()["tables"]
    assert (table["rows"], table["text"]) == ([[None]], [["wrong"]])


def test_a_wide_table_is_cut_to_the_terminal(kmbench):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    process = kmbench.start("run", "fakhi", "--profile", "quick", "--impl", "tuned-cpu", stdout=terminal)
    process.communicate(timeout=100)
    os.close(terminal)
    text = b""
    while b"Saved in" not in text:
        text += os.read(reader, 1 << 16)
    rows = [line for line in text.decode().splitlines() if line.split()[:2] == ["n/a", "100000"]]
    assert len(rows) > 1 and max(map(len, rows)) <= 80
    assert sum(len(row.split()) - 2 for row in rows) == len(kmbench.results("fakhi")["tables"][0]["columns"]) - 2


def test_every_verdict_says_why(kmbench):
    figures = {
        "each": {"impl": "serial-onepass", "measure": "seconds", "per": ["n"]},
        "same": {"impl": "tuned-cpu", "over": ["tuned-cpu"], "per": ["gain"]},
        "absent": {"impl": "tuned-cpu", "phase": "launch"},
    }
    why = {"not reproduced": ["{absent}", "{same} and {each}"], "not measured": "Still {same}."}
    claim = {"text": "t", "impl": "tuned-cpu", "why": why}
    claims = [claim | {"rule": {"at_least": least}} for least in (1e9, 0)]
    claims.append(claim | {"phase": "launch", "rule": {"at_least": 0}})
    done = kmbench(*kmbench.experiment(cases=[{"n": 3000, "published": {"gain": 4}}], figures=figures, claims=claims))
    failed, held, unknown = (one["why"] for one in kmbench.results()["claims"])
    ratio, _, time, unit = failed.split()
    each = kmbench.rows("serial-onepass")[0]["seconds"]["total"]["median"] / 3000
    assert (ratio, float(time) * {"ns": 1e-9, "µs": 1e-6}[unit]) == ("0.250×", pytest.approx(each, rel=0.01))
    assert held.startswith("Measured ") and held.endswith("×, and the rule is at least 0.")
    assert unknown == "tuned-cpu has no launch time. Still 0.250×."
    assert done.stdout.count(failed) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tables": [{"title": "T", "columns": [{"title": "c"}]}]}, "needs one of"),
        ({"tables": [{"title": "T", "columns": [{"title": "c", "field": "m"}]}]}, "case field"),
        (
            {
                "cases": [{"n": 9, "published": {"a": 1}}],
                "tables": [{"title": "T", "columns": [{"title": "c", "published": "a", "per": ["b"]}]}],
            },
            "published figure",
        ),
        ({"tables": [{"title": "T", "unit": "hours", "columns": COLUMNS[:1]}]}, "s, ms, us"),
        ({"claims": [{"text": "t", "impl": "tuned-cpu", "why": {"reproduced": "{x}"}}]}, "figure"),
    ],
)
def test_a_bad_table_or_reason_is_named(kmbench, changes, message):
    assert message in kmbench(*kmbench.experiment(**changes), status=2).stderr


def test_a_run_of_the_papers_ends_in_their_tables_and_one_screen(kmbench):
    kmbench.env["CUDA_VISIBLE_DEVICES"] = ""
    narrowed = ["--profile", "quick", "--impl", "tuned-cpu,tuned-cuda", "--repetitions", 1]
    out = kmbench("run", *ROWS_IN_QUICK, *narrowed).stdout
    for name, lengths in ROWS_IN_QUICK.items():
        results = kmbench.results(name)
        experiment = json.loads((ROOT / f"bench/experiments/{name}.json").read_text())
        assert [len(table["rows"]) for table in results["tables"]] == lengths
        assert len(results["claims"]) >= len(experiment.get("claims", []))
        assert all(claim["why"] for claim in results["claims"])
        for table in results["tables"]:
            assert table["title"] in out
            tuned = [column.split()[0] for column in table["columns"]].index("tuned-cpu")
            assert all(row[tuned] for row in table["rows"])
            quick = [case for case in experiment["cases"] if case.get("profile") == "quick"]
            published = {figure for case in quick for figure in case.get("published", {}).values()}
            assert published <= {cell for row in table["rows"] for cell in row}
    assert " ".join(out.split()).count(kmbench.rows("tuned-cuda", "polotsk")[0]["reason"]) == 1
    assert len(out[out.index("Found on") :].splitlines()) <= 24
