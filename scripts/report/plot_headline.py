"""One chart for a machine: each paper's design, the best library, the tuned code and the user's, over the baseline."""

import math

from matplotlib.figure import Figure

from . import canvas, cases, findings, style, words
from .model import Case, Estimate, Machine, Results, Row
from .plot_papers import over_one_node

Bar = tuple[str, Row, Estimate]
YOURS = "yours: "


def bars_for(results: Results, case: Case) -> list[Bar]:
    """The fastest row in each role."""
    designs = findings.designs(results)
    best: dict[tuple[int, str], Bar] = {}
    for row, _ in case.times():
        impl = row.series.impl
        if impl in ("tuned-cpu", "tuned-cuda"):
            place, role = (2, impl), ""
        elif impl in style.PEERS:
            place, role = (1, ""), "best library (GPU): " if row.hardware == "gpu" else "best library: "
        elif row.series.name in designs and not impl.startswith("tuned-") and not row.series.on_cpu:
            place, role = (0, ""), "paper's design: "
        elif impl not in style.LOOKS and impl != results.baseline:
            place, role = (3, impl), YOURS
        else:
            continue
        if row.speedup and (place not in best or row.speedup.value > best[place][2].value):
            best[place] = role, row, row.speedup
    return [best[place] for place in sorted(best)]


def fullest_then_largest(option: tuple[Results, Case, list[Bar]]) -> tuple[int, int, bool, float]:
    """A case that lacks the GPU's libraries would pass off a CPU's as the best."""
    _, case, bars = option
    on_gpu = any(row.series.impl in style.PEERS and row.hardware == "gpu" for row, _ in case.times())
    return sum(role == YOURS for role, _, _ in bars), len(bars), on_gpu, cases.work(case)


def headline_figure(machine: Machine) -> Figure | None:
    blocks = []
    for results in machine.experiments:
        # Whole calls leave out the copies, and no one of them could stand for the rest.
        jobs = [case for case in results.cases if "call" not in case.fields]
        options = [(results, case, bars) for case in jobs if (bars := bars_for(results, case))]
        if options:
            blocks.append(max(options, key=fullest_then_largest))
    # The tuned code alone says little, so such experiments appear only when there are no others.
    blocks = [block for block in blocks if block[0].paper or any(role for role, _, _ in block[2])] or blocks
    if not blocks:
        return None

    heights = [max(len(bars), 3) + 0.8 for _, _, bars in blocks]
    subtitle = (
        "Total time, with any copies to and from a GPU, on the largest case that has every bar. The best library is "
        "the fastest of those that ran. Lines are 95% intervals, where there are six samples or more."
    )
    figure, axes = canvas.frame("Speedup over each experiment's baseline", subtitle, 0.165 * sum(heights), 2.7, {}, 8.8)
    beside = {"xycoords": ("figure fraction", "data"), "va": "center", "annotation_clip": False}
    values = [1.0, *canvas.ends([speedup for _, _, bars in blocks for _, _, speedup in bars])]
    top = room = 0.0
    for (results, case, bars), height in zip(blocks, heights, strict=True):
        names = [*cases.SIZES, *{"max_iter"}.intersection(cases.telling(results))]
        lines = [results.name, cases.without_hash(cases.label(case.fields, names)), f"baseline: {results.baseline}"]
        for i, line in enumerate(lines):
            font = {"size": 7.5, "color": style.SLATE} if i else {"size": 9, "weight": "bold"}
            axes.annotate(words.clipped(line, 46 if i else 26), (0.012, top + height / 2 + i - 1), **beside, **font)
        for i, (role, row, speedup) in enumerate(bars):
            y = top + (height - len(bars) + 1) / 2 + i
            axes.barh(y, speedup.value - 1, 0.78, left=1, color=style.look(row.series.impl)[0])
            if speedup.low and speedup.high:
                axes.plot([speedup.low, speedup.high], [y, y], color=style.INK, lw=0.8)
            label = f"{words.value(speedup, words.times)}  {role}{words.clipped(row.label, 40)}"
            # Over the baseline, ranks that share a card would pass for a gain from several.
            if row.series.shared_gpus and (alike := over_one_node(row.series.name, case)):
                label += f"; {words.value(alike, words.times)} one node"
            end = max(speedup.high or speedup.value, 1)
            canvas.note(axes, end, y, label)
            # Leave as much of the axis free as the labels need.
            reach = math.log(2 * end / min(values)) / math.log(2 * max(values) / min(values))
            room = max(room, 1 - (1 - len(label) * canvas.LETTER / 6.2) / reach)
        axes.axhline(top, color="#D0D0D0", linewidth=0.6)
        top += height
    canvas.log_axis(axes, "x", values, words.times, "speedup", min(room, 0.6))
    axes.axvline(1, color=style.SLATE, linewidth=0.8)
    axes.set(ylim=(top, 0), yticks=[])
    axes.spines["left"].set_visible(False)
    return figure
