"""Every table of a report compiles with pdflatex, fits the page, and can be read."""

import re
import shutil

import made_up_results as made
import pytest
from conftest import ROOT, SANITIZED
from reporting import report, run

pytestmark = [
    pytest.mark.skipif(SANITIZED, reason="the report is Python, and the ordinary build tests it"),
    pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex; scripts/setup.sh latex installs it"),
]


def compiled(tables, folder):
    """What a reader of the PDF gets: its sizes of type, and for each label the table's number."""
    body = "".join(f"\\input{{{table}}}\\clearpage\n" for table in tables)
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\pdfcompresslevel=0"
    (folder / "all.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}\n")
    for _ in range(2):  # a longtable knows its widths the second time
        log = run(
            ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all"], cwd=folder, errors="replace"
        ).stdout
    assert not re.findall("Overfull.*|Float too large.*|Label.*multiply.*", log)
    pdf = (folder / "all.pdf").read_bytes()
    assert min(map(float, re.findall(rb"/F\d+ ([\d.]+) Tf", pdf))) >= 8
    numbers = dict(re.findall(r"\\newlabel\{(.*?)\}\{\{(\d+)\}", (folder / "all.aux").read_text()))
    sources = "".join(table.read_text() for table in tables)
    assert "resizebox" not in sources and "scalebox" not in sources
    assert sorted(map(int, numbers.values())) == list(range(1, sources.count(r"\caption{") + 1))
    return numbers


def test_the_tables_of_the_reference_runs(tmp_path):
    report(ROOT / "results/h100", ROOT / "results/cpu-2core", "--out", tmp_path / "report")
    tables = sorted((tmp_path / "report").rglob("*.tex"))
    labels = compiled(tables, tmp_path)
    assert {"tab:scorecard", "tab:shalom:paper", "tab:shalom:paper-2", "tab:cpu-2core:cliffs:times"} <= labels.keys()
    assert all(table.with_suffix(".csv").exists() for table in tables)


def test_a_history_with_its_sparklines(tmp_path):
    for i in range(40):
        rows = [made.row(made.case(1000), "mine", 1 + i // 5), made.row(made.case(1000), "other")]
        one = made.results("trial", rows[: 1 if i == 4 else 2], label=f"v{i}", date=f"20{i:02}-01-01T00:00:00Z")
        made.write(tmp_path / "runs" / str(i), one)
    report(tmp_path / "runs", "--out", tmp_path / "report")
    table = tmp_path / "report/history/trial.tex"
    assert list(compiled([table], tmp_path)) == ["tab:history:trial"]
    assert len(set(re.findall(r"\\rule\{.*?\}\{(.*?)\}", table.read_text()))) > 5
    assert table.with_suffix(".csv").read_text().splitlines()[6].endswith(",mine,v5,2.0,2.0,ok")


def test_any_name(tmp_path):
    rows = [made.row(made.case(100, dataset="größe 中文 ☃"), "--Dvořák`")]
    report(made.write(tmp_path / "r", made.hostile(), made.results("names", rows)))
    compiled(sorted((tmp_path / "r/report").rglob("*.tex")), tmp_path)
    text = (tmp_path / "r/report/names/times.tex").read_text()
    assert r"gr\"{o}\ss{}e (U+4E2D)(U+6587)" in text and r"-{}-Dvo\v{r}\'{a}k" in text


@pytest.mark.parametrize("rows", [3, 60])
def test_a_wide_table_keeps_every_cell_beside_its_key(tmp_path, rows):
    text = [[f"key{row}", *(f"{row}.{column:03}" for column in range(30))] for row in range(rows)]
    table = {"title": "Wide", "columns": ["Key", *(f"c{column}" for column in range(30))], "rows": text}
    report(made.write(tmp_path / "r", made.nearest() | {"tables": [table]}))
    path = tmp_path / "r/report/near/paper.tex"
    compiled([path], tmp_path)
    lines = [line.removesuffix(r" \\").split(" & ") for line in path.read_text().splitlines()]
    for key, *cells in text:
        blocks = [line[1:] for line in lines if line[0] == key]
        assert len(blocks) > 1 and [cell for block in blocks for cell in block] == cells
