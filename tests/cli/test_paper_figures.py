"""Each paper's own figure, and what the report says was measured."""

import json
import sys

import made_up_results as made
import pytest
from conftest import ROOT, SANITIZED
from reporting import report, run, words_in

pytest.importorskip("matplotlib")
sys.path.insert(0, str(ROOT / "scripts"))
from report.load import load_file
from report.plot_papers import paper_figures

pytestmark = pytest.mark.skipif(SANITIZED, reason="the report is Python, and the ordinary build tests it")
FIGURES = {"fakhi": 1, "mohammadi": 1, "polotsk": 1, "shalom": 2, "toscano": 2}


def committed(machine, name):
    return json.loads((ROOT / f"results/{machine}/{name}.json").read_text())


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    for machine in ("h100", "cpu-2core"):
        report(made.write(folder / machine, *(committed(machine, name) for name in FIGURES)), bare=False)
    return folder / "h100/report", folder / "cpu-2core/report"


def drawn(name, figure=0):
    """Every point of the H100's figure."""
    axes = paper_figures(load_file(ROOT / f"results/h100/{name}.json"))[figure]().axes
    return [tuple(point) for one in axes for line in one.lines for point in line.get_xydata()]


def seconds(name, impl, phase="total", key="median", ranks=None, **case):
    rows = [row for row in committed("h100", name)["rows"] if (row["impl"], row.get("ranks")) == (impl, ranks)]
    [row] = [row for row in rows if case.items() <= row["case"].items()]
    return row["seconds"][phase][key]


def test_polotsks_figure_has_the_claims_and_the_launch_times():
    results, points = committed("h100", "polotsk"), drawn("polotsk")
    for finding in results["claims"] + results["context"]:
        for value in (finding["published"], finding["measured"]):
            assert pytest.approx((finding["case"]["n"], value)) in points


def test_shaloms_figures_reach_the_best_speedups_of_both_interfaces():
    results = committed("h100", "shalom")
    best = [one for one in results["claims"] + results["context"] if one["reduce"] == "max"]
    assert {one["impl"] for one in best} == {"glsl", "cuda-texture"}
    for one in best:
        assert pytest.approx(one["measured"]) in [y for _, y in drawn("shalom", int("n" in one["case"]))]


def test_the_other_figures_have_the_papers_measures():
    assert (3000, seconds("mohammadi", "threads", key="mean", n=3000)) in drawn("mohammadi")
    ours = seconds("fakhi", "cuda-tiles", n=20006400) / seconds("fakhi", "mpi-agents", ranks=8, n=20006400)
    assert {(20006400, ours), (400000000, 224129.03 / 18083.62)} <= set(drawn("fakhi"))
    ours = seconds("toscano", "cuda-atomic", "solve", n=1990921, k=20, max_iter=10)
    assert {(10, ours), (10, 0.536), (10, 625.291)} <= set(drawn("toscano", 1))


def test_a_section_opens_with_the_papers_own_implementations(reports):
    for folder in reports:
        page = (folder / "index.html").read_text()
        for name, count in FIGURES.items():
            figures = sorted(folder.glob(f"{name}/paper*.svg"))
            assert {path.stem for path in figures} == set(["paper", "paper-2"][:count])
            assert not any("tuned" in words_in(path) for path in figures)
            assert len(list(folder.glob(f"{name}/*.svg"))) <= count + 4
            section = page[page.index(f'<section id="{name}"') :]
            assert section.index(f'<img alt="{name.title()}') == section.index("<img") < section.index("<table")
    assert "FX 5900: 12× to 64× published, 8500 GT: 20× to 140×" in words_in(reports[0] / "shalom/paper-2.svg")


def test_ranks_that_share_a_card_say_so(reports):
    assert "8 ranks (sharing 1 GPU)" in words_in(reports[0] / "fakhi/paper.svg")
    assert "mpi-agents, 8 ranks (sharing 1 GPU)" in (reports[0] / "fakhi/times.md").read_text()
    beside = words_in(reports[0] / "headline.svg").split("ranks (sharing 1 GPU); ")[1].split()
    assert float(beside[0].rstrip("×*")) < 1 and beside[1:3] == ["one", "node"]


def test_the_scorecard_has_shaloms_passes_in_cuda_beside_glsl(reports):
    results = committed("h100", "shalom")
    glsl, cuda = results["claims"][0]["measured"], results["context"][2]["measured"]
    assert f"| {glsl:.3g}×; {cuda:.3g}× as cuda-texture |" in (reports[0] / "scorecard.md").read_text()
    scorecard = (reports[0] / "index.html").read_text().split("<section")[0]
    assert f"in CUDA: best speedup over data sizes: <b>{cuda:.3g}×</b>" in scorecard


def test_only_a_run_with_no_gpu_shows_the_reference_run(reports):
    for folder, shown in zip(reports, (False, True), strict=True):
        for name in ("index.html", "scorecard.csv", *(f"{name}/paper.svg" for name in FIGURES)):
            assert ("H100 reference run" in (folder / name).read_text()) == shown, name
    shared = committed("h100", "mohammadi")["claims"][2]["measured"]
    assert f"| – | not measured | {shared:.3g}×: reproduced |" in (reports[1] / "scorecard.md").read_text()


def test_an_installed_report_finds_the_reference_run(prefix, tmp_path):
    folder = made.write(tmp_path / "r", committed("cpu-2core", "mohammadi"))
    run([prefix / "bin/kmbench", "report", folder])
    assert "H100 reference run" in (folder / "report/scorecard.md").read_text()


@pytest.mark.parametrize("samples", [1, 2])
def test_a_single_sample_marks_all_that_rests_on_it(tmp_path, samples):
    one = made.case(1000)
    rows = [made.row(one, "serial", 1), made.row(one, "tuned-cpu", 0.25)]
    total = rows[0]["seconds"]["total"]
    total |= {"samples": [1] * samples, "low": None, "high": None}
    claims = [made.finding("t", "tuned-cpu", one, 2, 4, "reproduced", over="serial")]
    report(made.write(tmp_path / "r", made.results("a", rows, claims=claims)), bare=False)
    folder, mark = tmp_path / "r/report", "\\*" * (samples == 1)
    assert f"| 1 s{mark} | 250 ms (4×{mark}) |" in (folder / "a/times.md").read_text()
    assert f"| 4×{mark} | reproduced |" in (folder / "scorecard.md").read_text()
    for name in ("a/times.md", "a/findings.md", "scorecard.md", "a/case.svg", "headline.svg"):
        assert ("a single sample" in (folder / name).read_text()) == bool(mark), name
