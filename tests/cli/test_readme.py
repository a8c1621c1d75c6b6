"""The blocks of the docs that `make readme` fills from results/."""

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
    _, *lines, caption = filled(tmp_path, "targets host")
    assert lines == ["| host | peers | tuned-cuda | 5× | 1 of 2 |"]
    assert caption.endswith(f"Measured at commit {made.results('peers', rows)['build']['commit']}.")


def test_the_quality_block_sets_the_engine_beside_the_best_rival_on_its_device(tmp_path):
    lines = {
        "tuned-cuda": (0.1, 1.0),
        "tuned-cpu": (None, 1.02),
        "torch": (0.3, 1.003),
        "cuvs": (None, 1.001),
        "sklearn": (None, 1.05),
    }
    on_gpu = {"hardware": "gpu", "device": "Test GPU"}
    rows = [made.row(made.case(1000), name, **({} if name in ("tuned-cpu", "sklearn") else on_gpu)) for name in lines]
    table = {
        "title": "Time: on=gpu blobs k=8 type=float32 pieces=2",
        "columns": ["implementation", "within 1%", "least inertia, over the best"],
        "rows": [[name, *figures] for name, figures in lines.items()],
        "text": [[name, f"{time} s" if time else "not reached", str(loss)] for name, (time, loss) in lines.items()],
    }
    made.write(tmp_path / "results/host", made.results("quality", rows) | {"tables": [table]})
    assert filled(tmp_path, "quality host")[1:-1] == [
        "| Test GPU | blobs k=8 pieces=2 | 0.1 s | 0.3 s (torch) | 1.0 | 1.001 (cuvs) |",
        "| Test CPU, 4 threads | blobs k=8 pieces=2 | not reached | not reached | 1.02 | 1.05 (sklearn) |",
    ]


def test_a_caption_names_a_run_that_did_not_finish(tmp_path):
    one = made.case(1000)
    rows = [made.row(one, "torch"), made.row(one, "tuned-cpu")]
    target = made.finding("Fast", "tuned-cpu", one, None, 1, "met", measure="speedup", over="torch")
    whole, cut = (made.results(name, rows, targets=[target]) for name in ("whole", "cut"))
    unfinished = [run | {"complete": False} for run in (cut, made.results("untargeted", rows))]
    made.write(tmp_path / "results/host", whole, *unfinished)
    for name in ("targets host", "ratios host cut tuned-cpu"):
        caption = filled(tmp_path, name)[-1]
        assert "Rows are missing from cut on Test GPU; Test CPU, 4 threads." in caption
        assert caption.count("missing") == 1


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
    page.write_text(block("targets h100") + block("targets h100 cpu-2core"))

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
    assert page.read_text().count("| sweeps | tuned-cuda | – | 1 of 1 |") == 3

    for bad, message in [
        (block("ratios h100 swops serial"), 'no experiment "swops"'),
        (block("tables"), "is no block"),
        (block("ratios h100 sweeps serial"), "hold nothing for this block"),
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
