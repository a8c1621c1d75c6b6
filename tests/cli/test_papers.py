"""A paper's own tables, the reasons for its verdicts, and how a run's output ends."""

import fcntl
import json
import os
import pty
import struct
import termios

import pytest
from conftest import ROOT, external

PAPERS = {"fakhi": [5], "mohammadi": [7], "polotsk": [13], "shalom": [6, 6], "toscano": [16]}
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
        [4000, 7, "2 to 3", None, None, None],
    ]
    assert " ".join(table["text"][0]) in " ".join(done.stdout.split())


def test_smaller_cases_stand_in_when_none_of_the_papers_ran(kmbench):
    kmbench(*paper(kmbench, [{"n": 500}, {"n": 3000, "published": {"ms": 1}, "profile": "full"}]))
    assert [row[:2] for row in kmbench.results()["tables"][0]["rows"]] == [[3000, 1], [500, None]]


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
    rows = [line for line in text.decode().splitlines() if line.split()[:2] == ["I5", "400000000"]]
    assert len(rows) > 1 and max(map(len, rows)) <= 80
    assert sum(len(row.split()) - 2 for row in rows) == 11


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
        ({"tables": [{"title": "T", "unit": "hours", "columns": COLUMNS[:1]}]}, "s, ms, us"),
        ({"claims": [{"text": "t", "impl": "tuned-cpu", "why": {"reproduced": "{x}"}}]}, "figure"),
    ],
)
def test_a_bad_table_or_reason_is_named(kmbench, changes, message):
    assert message in kmbench(*kmbench.experiment(**changes), status=2).stderr


def test_a_run_of_the_papers_ends_in_their_tables_and_one_screen(kmbench):
    kmbench.env["CUDA_VISIBLE_DEVICES"] = ""
    out = kmbench("run", *PAPERS, "--profile", "quick", "--impl", "tuned-cpu,tuned-cuda", "--repetitions", 1).stdout
    for name, lengths in PAPERS.items():
        results = kmbench.results(name)
        cases = json.loads((ROOT / f"bench/experiments/{name}.json").read_text())["cases"]
        assert [len(table["rows"]) - (name == "fakhi") for table in results["tables"]] == lengths
        assert all(claim["why"] for claim in results["claims"])
        for table in results["tables"]:
            assert table["title"] in out
            tuned = [column.split()[0] for column in table["columns"]].index("tuned-cpu")
            assert any(row[tuned] for row in table["rows"])
            if name != "shalom":
                published = {figure for case in cases for figure in case.get("published", {}).values()}
                assert published <= {cell for row in table["rows"] for cell in row}
    assert " ".join(out.split()).count(kmbench.rows("tuned-cuda", "polotsk")[0]["reason"]) == 1
    assert len(out[out.index("Found on") :].splitlines()) <= 24
