"""Lines: time or speedup against one field of the case, and time against ranks."""

import math
from dataclasses import replace

from matplotlib.figure import Figure

from . import canvas, cases, style, words
from .model import Case, Estimate, Results, Series

AXES = {"n": "points, n", "d": "dimensions, d", "k": "clusters, k", "max_iter": "round limit"}
Line = tuple[canvas.Pen, dict[float, Estimate]]


def lines_figure(title: str, subtitle: str, lines: dict[str, Line], x_name: str, y_name: str, ratio: bool) -> Figure:
    figure, axes = canvas.frame(title, subtitle, 2.5, 0.85, {label: pen for label, (pen, _) in lines.items()})
    for pen, points in lines.values():
        canvas.marks(axes, list(points), list(points.values()), pen, along="y")
    values = canvas.ends([one for _, points in lines.values() for one in points.values()])
    if ratio:
        axes.axhline(1, color=style.GREY, linewidth=0.8, zorder=1)
    canvas.log_axis(axes, "y", [*values, 1] if ratio else values, words.times if ratio else words.seconds, y_name)

    # Ticks stand at the measured sizes, as many as fit.
    places = sorted({x for _, points in lines.values() for x in points})
    ticks = places[-1:]
    for x in reversed(places[:-1]):
        if math.log(ticks[-1] / x) > math.log(places[-1] / places[0]) / 8.5:
            ticks.append(x)
    axes.set(xscale="log", xlabel=f"{x_name} (log scale)")
    axes.set_xticks(ticks, [words.count(x) for x in ticks])
    axes.set_xticks([], minor=True)
    return figure


def sweep_figure(results: Results, sweep: cases.Sweep, speedup: bool) -> Figure | None:
    def reading(case: Case, series: Series) -> Estimate | None:
        row = case.rows.get(series)
        if row is None or (speedup and series.impl == results.baseline):
            return None
        return case.speedup(row, results.baseline, results.metric) if speedup else row.time(results.metric)

    lines: dict[str, Line] = {}
    for series in results.series:
        # Of an implementation's rank counts, the fewest and the most; ranks_figure has them all.
        ranks = [other.ranks or 0 for other in results.series if other.impl == series.impl]
        points = {float(case.fields[sweep.axis]): one for case in sweep.cases if (one := reading(case, series))}
        if points and (series.ranks or 0) in (min(ranks), max(ranks)):
            fewest = (series.ranks or 0) < max(ranks)
            pen = canvas.pen(series.impl, fewest or bool(series.on_cpu), "--" if fewest else "-")
            lines[max((case.rows[series].label for case in sweep.cases if series in case.rows), key=len)] = pen, points
    if not lines:
        return None
    name = f"speedup over {words.clipped(results.baseline, 20)}" if speedup else results.metric.name
    title = f"{results.name}: {'speedup in ' if speedup else ''}{results.metric.name} against {sweep.axis}"
    subtitle = cases.full_label(results, sweep.cases[0].fields, without=sweep.axis)
    axes = AXES | ({"k": "neighbours, k"} if results.problem == "nearest" else {})
    return lines_figure(title, subtitle, lines, axes.get(sweep.axis, sweep.axis), name, speedup)


def ranks_figure(results: Results, case: Case) -> Figure | None:
    lines: dict[str, Line] = {}
    gpus = []
    for row, time in case.times(results.metric):
        if row.series.ranks:
            label = replace(row.series, ranks=None).label
            pen = canvas.pen(row.series.impl, bool(row.series.on_cpu), "-")
            lines.setdefault(label, (pen, {}))[1][row.series.ranks] = time
            gpus += [count for count in [row.details.get("gpus")] if isinstance(count, int | float)]
    if not any(len(points) > 1 for _, points in lines.values()):
        return None
    # Ranks that share one card are not a cluster, and the figure must not pass for one.
    subtitle = cases.full_label(results, case.fields) + (f"; GPUs in use: {words.span(gpus, words.count)}" * bool(gpus))
    title = f"{results.name}: {results.metric.name} against ranks"
    return lines_figure(title, subtitle, lines, "worker ranks", results.metric.name, ratio=False)
