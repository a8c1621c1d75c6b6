"""Single cases: who is fastest, where the time goes, and how near a round comes to one read of the data."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from . import canvas, cases, style, words
from .model import Case, Estimate, Metric, Results, Row

# Greys, since colours stand for implementations.
PHASES = {"load": "#A9B4C2", "solve": "#36404D", "fetch": "#DDE2E8"}


def ranking_figure(results: Results, case: Case) -> Figure:
    ranked = case.ranking(results.metric)
    title = f"{results.name}: {results.metric.name}, fastest first"
    title += ", then the approximate" if ranked[-1][0].approximate and not ranked[0][0].approximate else ""
    labels = [row.label for row, _ in ranked]
    figure, axes = canvas.list_frame(title, cases.full_label(results, case.fields), labels, {})
    for y, (row, time) in enumerate(ranked):
        canvas.marks(axes, [y], [time], canvas.pen(row.series.impl, bool(row.series.on_cpu)))
        canvas.note(axes, time.high or time.value, y, words.seconds(time.value))
    canvas.log_axis(axes, "x", canvas.ends([time for _, time in ranked]), words.seconds, results.metric.name, 0.17)
    return figure


def strip_figure(results: Results, shown: Sequence[Case]) -> Figure:
    """A line for each case, where there are too many for a figure each."""
    names = cases.varying([case.fields for case in shown]) or cases.telling(results)
    shared = cases.label(shown[0].fields, [name for name in cases.SIZES if name not in names])
    rows = [(y, row, time) for y, case in enumerate(shown) for row, time in case.times(results.metric)]
    legend = {
        row.label: canvas.pen(row.series.impl, row.drifted or row.approximate or bool(row.series.on_cpu))
        for _, row, _ in rows
    }
    labels = [cases.label(case.fields, names) for case in shown]
    figure, axes = canvas.list_frame(f"{results.name}: {results.metric.name} by case", shared, labels, legend)
    for label, pen in legend.items():
        own = [(y, time) for y, row, time in rows if row.label == label]
        canvas.marks(axes, [y for y, _ in own], [time for _, time in own], pen)
    axes.yaxis.grid(True)
    canvas.log_axis(axes, "x", canvas.ends([time for _, _, time in rows]), words.seconds, results.metric.name)
    return figure


def phases_figure(results: Results, case: Case) -> Figure | None:
    """None where it all goes to solve, as when no data is copied."""
    ranked = case.ranking()
    if all(row.seconds.get("solve", total).value > 0.99 * total.value for row, total in ranked):
        return None
    legend = {name: {"color": grey, "marker": "s", "markersize": 8, "ls": "none"} for name, grey in PHASES.items()}
    title, labels = f"{results.name}: where the time goes", [row.label for row, _ in ranked]
    figure, axes = canvas.list_frame(title, cases.full_label(results, case.fields), labels, legend)
    for y, (row, total) in enumerate(ranked):
        parts = [row.seconds.get(phase, Estimate(0)).value for phase in PHASES]
        shares = [100 * part / (sum(parts) or 1) for part in parts]
        spans = [(sum(shares[:i]), share) for i, share in enumerate(shares)]
        axes.broken_barh(spans, (y - 0.35, 0.7), facecolors=list(PHASES.values()))
        canvas.note(axes, 100, y, words.seconds(total.value))
    axes.set(xlim=(0, 122), xlabel="share of total time")
    axes.set_xticks([0, 50, 100], ["0%", "50%", "100%"])
    return figure


def reads_figure(results: Results) -> Figure | None:
    """A round that visits every point can hardly beat one read of the data; one that skips points can."""
    found: dict[str, list[tuple[Row, Estimate]]] = {}
    for case in results.cases:
        for row, time in case.times(Metric("solve", per_round=True)):
            if isinstance(read := row.details.get("read_seconds"), float) and read > 0:
                found.setdefault(cases.full_label(results, case.fields), []).append((row, time.scaled(1 / read)))
    if not found or len(found) > 16:
        return None
    legend = {row.series.label: canvas.pen(row.series.impl) for pairs in found.values() for row, _ in pairs}
    title = f"{results.name}: a round against one read of the data"
    subtitle = "Solve time per round over the measured time to read the points once on the same device."
    figure, axes = canvas.list_frame(title, subtitle, list(found), legend, pitch=0.06 + 0.15 * len(legend))
    for y, pairs in enumerate(found.values()):
        for i, (row, ratio) in enumerate(pairs):
            place = y + 0.75 * (i - (len(pairs) - 1) / 2) / len(pairs)
            canvas.marks(axes, [place], [ratio], legend[row.series.label])
            canvas.note(axes, ratio.high or ratio.value, place, words.times(ratio.value))
        axes.axhline(y + 0.5, color="#E6E6E6", linewidth=0.8)
    axes.axvline(1, color=style.SLATE, linewidth=0.8, zorder=1)
    values = canvas.ends([ratio for pairs in found.values() for _, ratio in pairs])
    canvas.log_axis(axes, "x", [*values, 1], words.times, "reads per round", 0.17)
    return figure
