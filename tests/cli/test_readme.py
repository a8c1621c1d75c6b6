"""The blocks of the docs that `make readme` fills from results/."""

import json

import made_up_results as made
from reporting import report


def block(name):
    return f"<!-- generated:{name} -->\nold\n<!-- /generated -->\n"


def filled(root, name):
    """The lines that a block gets from the results under `root`, without the table's rule."""
    (root / "README.md").write_text(block(name))
    report("--root", root, module="report.readme")
    return [
        line for line in (root / "README.md").read_text().splitlines()[1:-1] if line and not line.startswith("| --")
    ]


def test_the_scorecard_names_hardware_only_where_it_differs(tmp_path):
    def claiming(name, impl, gpu="Test GPU", **changes):
        one = made.case(1000)
        rows = [made.row(one, "serial"), made.row(one, impl, **changes)]
        return made.results(name, rows, gpu, claims=[made.finding(f"{impl} wins", impl, one, 2, 3, "reproduced")])

    usual = [claiming("a", "cuda-block"), claiming("b", "threads"), claiming("c", "glsl", hardware="software")]
    made.write(tmp_path / "results/h100", *usual)
    made.write(tmp_path / "results/cpu-2core", claiming("d", "cuda-block", "Small GPU"))
    *table, caption = filled(tmp_path, "scorecard")
    assert [line.split("|")[-2].strip() for line in table] == [
        "Hardware",
        "",
        "",
        "Test CPU, 4 threads; glsl (software, no GPU)",
        "Small GPU; Test CPU, 4 threads",
    ]
    assert caption == "Measured on Test GPU; Test CPU, 4 threads, except where a line names its hardware."


def test_the_threads_block(tmp_path):
    small, large = made.case(1000, max_iter=20), made.case(2000, max_iter=20)
    for threads in (1, 2, 16):
        rows = [made.row(small, "tuned-cpu", 1.6 / threads), made.row(small, "serial", 9)]
        rows += [made.row(large, "tuned-cpu", 0.0123, disturbed=["steal"])] * (threads == 2)
        run = made.results("scaling", rows)
        run["machine"]["threads"] = threads
        (made.write(tmp_path / f"results/host/{threads}") / "scaling.json").write_text(json.dumps(run))
    *table, caption = filled(tmp_path, "threads host")
    assert table == [
        "| Case | 1 | 2 | 16 |",
        "| blobs, n=1,000, d=2, k=8, max_iter=20 | 1,600 | 800 | 100 |",
        "| blobs, n=2,000, d=2, k=8, max_iter=20 | – | 12.3‡ | – |",
    ]
    assert caption.endswith("‡ The machine was disturbed. Measured on Test CPU.")


def test_the_ratios_block(tmp_path):
    small, large, untargeted = made.case(1000), made.case(2000), made.case(3000)
    rows = [made.row(one, "torch", 0.5, verdict="drifted") for one in (small, large, untargeted)]
    rows += [made.row(one, "tuned-cuda", 0.1) for one in (small, large, untargeted)]
    del rows[1]["seconds"]["total"]["samples"][5:]
    stated = {"measure": "speedup_per_round", "phase": "solve", "rule": "at least 6", "over": "torch"}
    targets = [made.finding("Fast", "tuned-cuda", one, None, 5, "missed", **stated) for one in (large, small)]
    targets.append(made.finding("Soon", "tuned-cuda", small, None, 0.1, "met", measure="seconds"))
    made.write(tmp_path / "results/host", made.results("peers", rows, targets=targets))
    *table, caption = filled(tmp_path, "ratios host peers tuned-cuda")
    assert table == [
        "| Case | tuned-cuda | Fastest library | Ratio | Target |",
        "| blobs, n=1,000, d=2, k=8 | 6 ms | torch, 30 ms† | 5× | at least 6: missed |",
        "| blobs, n=2,000, d=2, k=8 | 6 ms | torch, 30 ms† | too few samples | at least 6: not measured |",
    ]
    assert caption.startswith("Median solve time per round. † Its")
    assert filled(tmp_path, "targets host")[1:-1] == ["| Soon | 100 ms | met |"]


def test_the_block_of_an_experiments_own_tables(tmp_path):
    tables = [{"title": title, "columns": ["n"], "rows": [[8]], "text": [["8"]]} for title in ("First", "Second")]
    made.write(tmp_path / "results/host", made.two_sweeps() | {"tables": tables})
    lines = filled(tmp_path, "paper host sweeps")
    assert [line.split(".")[0] for line in lines] == ["| n |", "| 8 |", "First", "| n |", "| 8 |", "Second"]


def test_the_targets_block_takes_the_experiments_named(tmp_path):
    one = made.case(1000)
    targets = [made.finding("Fast", "tuned-cpu", one, None, 5, "met")]
    runs = [made.results(name, [made.row(one, "tuned-cpu")], targets=targets) for name in "abc"]
    made.write(tmp_path / "results/host", *runs)
    _, *lines, _ = filled(tmp_path, "targets host c a")
    assert [line.split("|")[1].strip() for line in lines] == ["c", "a"]


def test_the_targets_block_has_no_line_for_one_that_was_not_measured(tmp_path):
    one = made.case(1000)
    unmeasured = made.finding("Faster", "tuned-cuda", one, None, 5, "not measured") | {"measured": None}
    targets = [made.finding("Fast", "tuned-cpu", one, None, 5, "met"), unmeasured]
    made.write(tmp_path / "results/host", made.results("a", [made.row(one, "tuned-cpu")], targets=targets))
    _, line, _ = filled(tmp_path, "targets host")
    assert line.startswith("| Fast |")


def test_generated_blocks(tmp_path):
    unmeasured = made.two_sweeps()
    for claim in unmeasured["claims"]:
        claim |= {"measured": None, "verdict": "not measured"}
    made.write(tmp_path / "results/h100", unmeasured)
    made.write(tmp_path / "results/cpu-2core", made.two_sweeps())
    readme, page = tmp_path / "README.md", tmp_path / "docs/page.md"
    page.parent.mkdir()
    example = f"```\n{block('example')}```\n"
    readme.write_text(f"before\n{block('scorecard')}after\n{example}")
    page.write_text(block("targets h100") + block("targets h100 sweeps"))

    def update(*args, status=0):
        return report("--root", tmp_path, *args, status=status, module="report.readme")

    assert "make readme" in update("--check", status=1).stderr
    assert "old" in page.read_text()
    update()
    update("--check")
    text = readme.read_text()
    assert text.startswith("before\n") and text.endswith(f"<!-- /generated -->\nafter\n{example}")
    assert (
        "| 4× to 12× | 2× to 7× | not reproduced 1/3, reproduced 2/3 |\n\nMeasured on Test GPU; Test CPU, 4 threads.\n"
        in text
    )
    assert text.count("Textures win") == 1
    assert page.read_text().count("| Tuned is quick | 8 ms | met |") == 2

    for bad, message in [
        (block("targets h100 swops"), 'no experiment "swops"'),
        (block("tables"), "is no block"),
        (block("ratios h100 sweeps serial"), "hold nothing for this block"),
        (block("threads nowhere"), "hold nothing for this block"),
        ("<!-- generated:scorecard -->\nprose\n" + block("scorecard"), "has no <!-- /generated -->"),
    ]:
        page.write_text(bad)
        error = update(status=2).stderr
        assert message in error and "page.md:1" in error and page.read_text() == bad


def test_a_figure_in_a_sentence(tmp_path):
    made.write(tmp_path / "results/host", made.two_sweeps())
    readme = tmp_path / "README.md"
    sentence = "They give <!-- measured:host sweeps {} -->{}<!-- /measured --> here.\n"
    readme.write_text(sentence.format("Textures", "9×"))
    report("--root", tmp_path, "--check", status=1, module="report.readme")
    report("--root", tmp_path, module="report.readme")
    assert readme.read_text() == sentence.format("Textures", "2× to 7×")
    readme.write_text(sentence.format("Nothing", ""))
    error = report("--root", tmp_path, status=2, module="report.readme").stderr
    assert 'README.md:1: 0 measured statements of sweeps begin with "Nothing"' in error
