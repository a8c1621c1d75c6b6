"""Lines: time against one field of the case, and time against ranks."""

from dataclasses import replace

from matplotlib.figure import Figure

from . import canvas, cases, words
from .model import Case, Estimate, Results, Series

AXES = {"n": "points, n", "d": "dimensions, d", "k": "clusters, k", "max_iter": "round limit"}
Line = tuple[canvas.Pen, dict[float, Estimate]]


def lines_figure(title: str, subtitle: str, lines: dict[str, Line], x_name: str, y_name: str) -> Figure:
    figure, axes = canvas.frame(title, subtitle, 2.5, 0.85, {label: pen for label, (pen, _) in lines.items()})
    for pen, points in lines.values():
        canvas.marks(axes, list(points), list(points.values()), pen, along="y")
    values = canvas.ends([one for _, points in lines.values() for one in points.values()])
    canvas.log_axis(axes, "y", values, words.seconds, y_name)
    canvas.size_axis(axes, sorted({x for _, points in lines.values() for x in points}), x_name)
    return figure


def sweep_figure(results: Results, sweep: cases.Sweep) -> Figure | None:
    def reading(case: Case, series: Series) -> Estimate | None:
        return case.rows[series].time(results.metric) if series in case.rows else None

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
    title = f"{results.name}: {results.metric.name} against {sweep.axis}"
    subtitle = cases.full_label(results, sweep.cases[0].fields, without=sweep.axis)
    axes = AXES | ({"k": "neighbours, k"} if results.problem == "nearest" else {})
    return lines_figure(title, subtitle, lines, axes.get(sweep.axis, sweep.axis), results.metric.name)


def ranks_figure(results: Results, case: Case) -> Figure | None:
    lines: dict[str, Line] = {}
    gpus = []
    for row, time in case.times(results.metric):
        if row.series.ranks:
            label = replace(row.series, ranks=None, shared_gpus=0).label
            pen = canvas.pen(row.series.impl, bool(row.series.on_cpu), "-")
            lines.setdefault(label, (pen, {}))[1][row.series.ranks] = time
            gpus += [count for count in [row.details.get("gpus")] if isinstance(count, int | float)]
    if not any(len(points) > 1 for _, points in lines.values()):
        return None
    # Ranks that share one card are not a cluster, and the figure must not pass for one.
    subtitle = cases.full_label(results, case.fields) + (f"; GPUs in use: {words.span(gpus, words.count)}" * bool(gpus))
    title = f"{results.name}: {results.metric.name} against ranks"
    return lines_figure(title, subtitle, lines, "worker ranks", results.metric.name)
