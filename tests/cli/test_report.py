import csv
import html
import json
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import jsonschema
import made_up_results as made
import pytest
from conftest import KMBENCH, ROOT, SANITIZED, SCHEMA
from reporting import report, run, words_in

pytestmark = pytest.mark.skipif(SANITIZED, reason="the report is Python, and the ordinary build tests it")
needs_matplotlib = pytest.mark.skipif(not find_spec("matplotlib"), reason="matplotlib is not installed")

# Opens the page in frames of two widths, since headless Chromium's own window is never as narrow as a phone.
PROBE = """<pre id=found></pre><iframe width=360 src=index.html></iframe><iframe width=1400 src=index.html></iframe>
<script>onload = () => found.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  all("details").forEach(one => one.open = true);
  return {overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
          images: page.images.length, broken: all("img").filter(one => !one.naturalWidth).length,
          planted: all("#planted, script").length, first: all("h2")[0].textContent, text: page.body.textContent,
          lost: all("a").filter(one => !page.getElementById(one.getAttribute("href").slice(1))).length,
          columns: new Set(all("#sweeps .machines > div").map(one => one.offsetLeft)).size};
}))</script>"""


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    files = [made.two_sweeps(), made.ranks(), made.nearest(), made.unrelated(), made.hostile()]
    for one in files:
        jsonschema.validate(one, SCHEMA)
    other = made.results("sweeps", [made.row(made.case(1000), "serial")], gpu="")
    done = report(made.write(folder / "big", *files), made.write(folder / "small", other), bare=False)
    assert done.stdout == f"Report: {folder}/big/report/index.html\n"
    return folder / "big/report"


@needs_matplotlib
def test_figures_follow_the_shape_of_the_results(drawn):
    def figures(name):
        png, svg, pdf = ({path.stem for path in drawn.glob(f"{name}/*.{kind}")} for kind in ("png", "svg", "pdf"))
        assert png == svg == pdf
        return png

    assert figures("sweeps") == {"published", "time-by-n", "time-by-k", "phases"}
    assert figures("ranks") == {"time-by-n", "time-by-ranks", "phases"}
    assert figures("unrelated") == {"case", "case-2", "reads", "phases"}
    assert figures("small/sweeps") == {"case"}
    assert "total time per round (log scale)" in words_in(drawn / "sweeps/time-by-k.svg")
    assert "GPUs in use: 1" in words_in(drawn / "ranks/time-by-ranks.svg")


@needs_matplotlib
def test_figures_do_not_mislead(drawn):
    assert "glsl (software, no GPU)" in words_in(drawn / "sweeps/time-by-n.svg")
    assert "launch calls only, not a speedup a user can get" in words_in(drawn / "sweeps/published.svg")
    ranking = words_in(drawn / "unrelated/case.svg")
    assert "torch (drifted)" in ranking and "cheat" not in ranking and "Measured on Test GPU" in ranking
    headline = words_in(drawn / "headline.svg")
    assert "5× paper's design: cuda-texture" in headline and "100× tuned-cuda" in headline
    assert "n=100,000, d=2, k=32" in headline and "glsl" not in headline


@needs_matplotlib
def test_the_headline_names_the_best_library_and_the_whole_case(tmp_path):
    short, long = made.case(1000, max_iter=1), made.case(1000, max_iter=10)
    cpu = [made.row(one, "sklearn", 1) for one in (short, long)] + [made.row(long, "sklearn-histogram", 0.5)]
    gpu = [made.row(short, "sklearn", 1), made.row(short, "torch", 0.25), *(dict(row) for row in cpu[1:])]
    report(made.write(tmp_path / "r", made.results("a", cpu), made.results("b", gpu)), bare=False)
    headline = words_in(tmp_path / "r/report/headline.svg")
    assert "max_iter=10 baseline: sklearn 2× best library: sklearn-histogram" in headline
    assert "max_iter=1 baseline: sklearn 4× best library (GPU): torch" in headline


@needs_matplotlib
def test_the_headline_has_the_users_code_and_the_scorecards_design(tmp_path):
    one = made.case(1000)
    rows = [made.row(one, *row) for row in [("serial", 1), ("glsl", 0.5), ("cuda-texture", 0.1), ("mine", 0.25)]]
    claims, context = ([made.finding("t", impl, one, 4, 2, None)] for impl in ("glsl", "cuda-texture"))
    report(made.write(tmp_path / "r", made.results("a", rows, paper="A", claims=claims, context=context)), bare=False)
    headline = words_in(tmp_path / "r/report/headline.svg")
    assert "2× paper's design: glsl" in headline and "4× yours: mine" in headline and "cuda-texture" not in headline
    page = (tmp_path / "r/report/index.html").read_text()
    assert page.index("<img") < page.index("<h2>Scorecard") < page.index("<section")


@needs_matplotlib
def test_a_grid_has_a_figure_against_each_axis(tmp_path):
    grid = [made.case(n, k, clusters=4) for n in (100, 1000, 10000) for k in (4, 8)]
    report(made.write(tmp_path / "r", made.results("a", [made.row(one, "serial") for one in grid])), bare=False)
    names = {path.stem for path in (tmp_path / "r/report/a").glob("*.svg")}
    assert names == {"time-by-n", "time-by-n-at-k4", "time-by-k", "time-by-k-at-n100", "time-by-k-at-n1000"}
    assert "total time against k blobs, n=10,000" in words_in(tmp_path / "r/report/a/time-by-k.svg")


def test_a_papers_table_in_every_format(tmp_path):
    table = {"title": "Times", "columns": ["n", "GPU, published (µs)"], "rows": [[8, 1.2345], [9, None]]}
    table |= {"text": [["8", "1.23"], ["9", "–"]], "note": "Launches."}
    results = made.two_sweeps() | {"tables": [table, table]}
    results["claims"][0]["why"] = "Too few bytes."
    report(made.write(tmp_path / "r", results))
    folder = tmp_path / "r/report/sweeps"
    assert (folder / "paper.csv").read_text() == 'n,"GPU, published (µs)"\n8,1.2345\n9,\n'
    assert (folder / "paper-2.csv").exists()
    assert "| 8 | 1.23 |\n| 9 | – |\n\nTimes. Launches. Published by A. Author" in (folder / "paper.md").read_text()
    assert r"n & \shortstack[r]{GPU,\\published\\($\mu$s)} \\" in (folder / "paper.tex").read_text()
    assert "<h4>Times</h4>" in (folder / "../index.html").read_text()
    for name in ("index.html", "scorecard.md", "sweeps/findings.csv"):
        assert "Too few bytes." in (folder.parent / name).read_text()


def test_only_a_known_gpu_design_is_said_to_lack_a_gpu(tmp_path):
    """A user's worker that does not state its hardware is recorded as "cpu"."""
    rows = [made.row(made.case(1000), impl, hardware="cpu") for impl in ("mpi-agents", "cuda-mine")]
    report(made.write(tmp_path / "r", made.results("mine", rows)))
    assert "| mpi-agents (no GPU) | cuda-mine |" in (tmp_path / "r/report/mine/times.md").read_text()


def test_tables(drawn):
    times = (drawn / "sweeps/times.md").read_text()
    assert "| 1,000 | 8 | 800 µs | 1.6 ms (0.5×) | 160 µs (5×) | 8 µs (100×) | 10 µs |" in times
    assert "cuda-texture, launch calls only" in times and "Median total time per round of 6 samples" in times
    assert r"& 160 $\mu$s (5$\times$) &" in (drawn / "sweeps/times.tex").read_text()
    assert re.search(r"s \([\d.]+×\), mean [\d.]+ .s \|", (drawn / "near/times.md").read_text())
    assert "| 14,863 | 781.3 |" in (drawn / "ranks/times.md").read_text()
    assert "| wrong |" in (drawn / "unrelated/times.md").read_text()
    rows = list(csv.DictReader((drawn / "unrelated/times.csv").open()))
    assert [row["total_seconds"] for row in rows if row["impl"] == "cheat"] == ["", ""]
    rows = list(csv.DictReader((drawn / "ranks/times.csv").open()))
    assert [row["ranks"] for row in rows if row["impl"] == "tuned-mpi"] == ["1", "4", "6", "8"] * 3


def test_names_stay_text(drawn):
    (folder,) = drawn.glob("1-1-td*")
    for name in ("times.csv", "findings.csv", "paper.csv"):
        cells = [cell for row in csv.reader((folder / name).open()) for cell in row]
        assert any(cell.startswith("'=1+1") for cell in cells) and not any(cell.startswith("=") for cell in cells)
    assert r"\&\$\textbackslash{}frac\{\$ \%\_\textbar{}" in (folder / "times.tex").read_text()
    markdown = (folder / "times.md").read_text()
    assert "<" not in markdown and "[a]" not in markdown
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines()[:3]}) == 1
    assert "<img src=x" not in (drawn / "index.html").read_text()


@needs_matplotlib
@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium; scripts/setup.sh browser installs it")
def test_page_on_a_phone_and_a_desktop(drawn, tmp_path):
    shutil.copy(drawn / "index.html", tmp_path)  # alone: it must need no other file
    (tmp_path / "probe.html").write_text(PROBE)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--allow-file-access-from-files"]
    flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    dom = run(["chromium", *flags, f"--user-data-dir={tmp_path}/user", "--dump-dom", f"file://{tmp_path}/probe.html"])
    phone, desktop = json.loads(html.unescape(re.search('<pre id="found">(.*?)</pre>', dom.stdout, re.S)[1]))
    for view in (phone, desktop):
        assert (view["overflow"], view["broken"], view["planted"], view["lost"]) == (0, 0, 0, 0)
        assert view["images"] == len(list(drawn.rglob("*.svg")))
        assert view["first"] == "Scorecard"
        assert made.HOSTILE[:60] in view["text"] and "its labels are all zero" in view["text"]
    assert (phone["columns"], desktop["columns"]) == (1, 2)


def test_without_matplotlib_there_is_a_page_and_a_hint(tmp_path):
    done = report(made.write(tmp_path / "r", made.two_sweeps()), "--out", tmp_path / "out")
    assert "python3-matplotlib" in done.stderr
    page = (tmp_path / "out/index.html").read_text()
    assert "Textures win<p>speedup per round of cuda-texture; needs at least 4<" in page


def test_a_report_replaces_only_its_own_files(tmp_path):
    results = made.write(tmp_path / "r", made.two_sweeps(), made.ranks())
    report(results)
    (results / "report/ranks/notes.txt").write_text("mine")
    (results / "1.json").write_text('{"benchmarks": []}')
    assert "not a results file" in report(results).stderr
    assert [path.name for path in (results / "report/ranks").iterdir()] == ["notes.txt"]
    (tmp_path / "index.html").write_text("mine")
    assert "not from an earlier report" in report(results, "--out", tmp_path, status=2).stderr
    assert (tmp_path / "index.html").read_text() == "mine"


@needs_matplotlib
def test_a_fresh_checkout_can_write_the_report_whose_picture_is_committed(tmp_path):
    [(machine, picture)] = re.findall(r"\]\(results/([^/]+)/(report/[^)]+)\)", (ROOT / "README.md").read_text())
    shutil.copytree(ROOT / "results" / machine, tmp_path / machine)
    (tmp_path / machine / picture).write_text("stale")
    report(tmp_path / machine, bare=False)
    assert "<svg" in (tmp_path / machine / picture).read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "holds no results"),
        ('{"rows": [', "0.json cannot be read"),
        ('{"rows": [], "schema": 1}', "'machine' is missing"),
        (json.dumps(made.ranks() | {"schema": 2}), "its schema is 2"),
        (json.dumps(made.ranks() | {"rows": [7]}), "0.json cannot be read"),
    ],
    ids=["empty", "cut", "field", "schema", "row"],
)
def test_bad_input(tmp_path, content, message):
    if content:
        (tmp_path / "0.json").write_text(content)
    assert message in report(tmp_path, status=2).stderr
    assert not (tmp_path / "report").exists()


@pytest.mark.parametrize(("args", "error"), [("", None), ("--external broken=false", "Error 3"), ("--dry-run", None)])
def test_make_bench_ends_with_the_report(kmbench, args, error):
    kmbench.experiment()
    # The Makefile runs in the user's folder, with a set-up script that installs nothing.
    shutil.copytree(ROOT / "scripts", kmbench.path / "scripts")
    (kmbench.path / "scripts/setup.sh").write_text("#!/bin/sh\n")
    command = ["make", "-f", ROOT / "Makefile", "-o", "all", "bench", f"BUILD={Path(KMBENCH).parent}"]
    command += ["PROFILE=quick", f"ARGS=mine.json --repetitions 2 {args}"]
    done = run(
        command,
        2 if error else 0,
        cwd=kmbench.path,
        env=kmbench.env | {"MAKEFLAGS": "", "MAKELEVEL": "0", "LC_ALL": "C.UTF-8"},
    )
    page = kmbench.path / "results/local/report/index.html"
    assert done.stdout.endswith(f"Report: {page}\n") == page.exists() == (args != "--dry-run")
    assert not error or error in done.stderr


@needs_matplotlib
def test_the_site_links_to_each_reference_run(tmp_path):
    results, site = tmp_path / "results", tmp_path / "site"
    results.mkdir()
    (results / "README.md").write_text("")
    assert "holds no folder of results" in report(results, site, module="report.pages", status=2).stderr
    for name in ("host", "local", "local/old/1", "host/threads/16", "host/threads/2"):
        made.write(results / name, made.results("a", [made.row(made.case(1000), "serial")]))
    assert "python3-matplotlib" in report(results, site, module="report.pages", status=2).stderr
    assert not site.exists()
    report(results, site, module="report.pages", bare=False)
    links = re.findall('href="(.*?)"', (site / "index.html").read_text())
    assert links == ["host/index.html", "host-threads/index.html"]
    host, threads = ((site / link).read_text() for link in links)
    assert "<img" in host and "<title>kmbench: 2, 16</title>" in threads
