"""Inertia and held-out loss against time, for an experiment with a ladder of efforts."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from matplotlib.figure import Figure

from . import canvas, cases, style, words
from .model import Estimate, Fields, Results, Row, Series

Point = tuple[Estimate, float]  # a time, and how far its loss is above the best
AT_THE_BEST = 1e-4  # the axis is logarithmic, so anything nearer is drawn here
# For each figure's name, what it plots.
LOSSES: dict[str, tuple[str, Callable[[Row], float | None]]] = {
    "quality": ("inertia", attrgetter("inertia")),
    "held-out": ("held-out loss", attrgetter("held_out_loss")),
}


def contests(results: Results) -> list[tuple[Fields, list[Row]]]:
    """The timed rows of each problem: of cases that differ only in effort."""
    found: dict[frozenset[object], tuple[Fields, list[Row]]] = {}
    for row in results.rows:
        if row.time() and row.inertia:
            problem = {name: value for name, value in row.case.items() if name not in results.ladder}
            found.setdefault(frozenset(problem.items()), (problem, []))[1].append(row)
    return list(found.values())


def pareto_front(points: Sequence[Point]) -> list[Point]:
    """Those that no other beats in both time and loss, quickest first."""
    front: list[Point] = []
    for point in sorted(points, key=lambda point: (point[0].value, point[1])):
        if not front or point[1] < front[-1][1]:
            front.append(point)
    return front


def percent(share: float) -> str:
    return f"{'≤' * (share < 1.01 * AT_THE_BEST)}{100 * share:g}%"


def quality_figure(results: Results, problem: Fields, rows: Sequence[Row], name: str) -> Figure | None:
    """None unless some row has the loss that `name` chooses."""
    what, loss_of = LOSSES[name]
    best = min(filter(None, map(loss_of, rows)), default=None)
    if best is None:
        return None
    ladders: dict[Series, list[Point]] = {}
    for row in rows:
        if (time := row.time()) and (loss := loss_of(row)):
            ladders.setdefault(row.series, []).append((time, max(loss / best - 1, AT_THE_BEST)))
    everything = [point for points in ladders.values() for point in points]
    front_pen = {"color": style.GREY, "linewidth": 5, "alpha": 0.35, "solid_capstyle": "butt"}
    legend = {series.label: canvas.pen(series.impl, line="-") for series in ladders} | {"Pareto front": front_pen}
    subtitle = (
        f"{cases.label(problem, cases.SIZES)}. Each mark is one effort, and hollow if another of its own beats it."
    )
    figure, axes = canvas.frame(f"{results.name}: {what} against time", subtitle, 3.2, 0.8, legend)

    front = pareto_front(everything)
    axes.step([time.value for time, _ in front], [excess for _, excess in front], where="post", **front_pen)
    for series, points in ladders.items():
        own = pareto_front(points)
        beaten = [point for point in points if point not in own]
        for shown, pen in ((beaten, canvas.pen(series.impl, hollow=True)), (own, legend[series.label])):
            canvas.marks(axes, [excess for _, excess in shown], [time for time, _ in shown], pen)
    for margin in (0.01, 0.001):
        axes.axhline(margin, color=style.SLATE, linewidth=0.7, linestyle=":", zorder=1)
    canvas.log_axis(axes, "x", canvas.ends([time for time, _ in everything]), words.seconds, "total time")
    canvas.log_axis(axes, "y", [0.01, *(excess for _, excess in everything)], percent, f"{what} above the best found")
    return figure
