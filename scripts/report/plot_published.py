"""A paper's figures beside ours, case by case."""

from matplotlib.figure import Figure

from . import canvas, cases, findings, style, words
from .findings import Group
from .model import Results

PUBLISHED = {"color": style.INK, "marker": "|", "markersize": 11, "markeredgewidth": 2, "linestyle": "none"}


def comparisons(results: Results) -> list[list[Group]]:
    """Statements that are held against the same published figures share a plot."""
    found: dict[object, list[Group]] = {}
    for group in findings.groups(results, results.claims + results.context + results.targets):
        figures = tuple((frozenset(one.case.items()), one.published, one.published_high) for one in group.findings)
        if len(figures) > 1 and any(group.values) and any(one.published for one in group.findings):
            found.setdefault((group.first.measure, group.first.reduce, figures), []).append(group)
    return list(found.values())


def legend_label(group: Group) -> str:
    over = {one.over for one in group.findings if one.over}
    named = len(over) == 1 and group.first.phase != "launch"
    return findings.quantity(group.first) + (f" over {over.pop()}" if named else "")


def published_figure(results: Results, groups: list[Group]) -> Figure:
    first = groups[0].first
    shown = [i for i in range(len(groups[0].findings)) if any(group.findings[i].measured for group in groups)]
    lines = [groups[0].findings[i] for i in shown]
    names = cases.varying([one.case for one in lines]) or cases.telling(results)
    pens = [canvas.pen(findings.impl_of(group.first.impl), group.first.phase == "launch") for group in groups]
    legend = {"published": PUBLISHED}
    legend |= {legend_label(group): pen for group, pen in zip(groups, pens, strict=True)}
    labels = [cases.label(one.case, names) for one in lines]
    shared = cases.label(lines[0].case, [name for name in cases.SIZES if name not in names])
    subtitle = f"{shared}. The paper's hardware: {results.paper_hardware or 'not stated'}".lstrip(". ")
    figure, axes = canvas.list_frame(f"{results.name}: published and measured", subtitle, labels, legend, 0.19)

    values: list[float] = []
    for y, one in enumerate(lines):
        ends = [end for end in (one.published, one.published_high) if end and end > 0]
        axes.plot(ends, [y] * len(ends), **(PUBLISHED | {"linestyle": "-", "linewidth": 0.8}))
        values += ends
    for group, pen in zip(groups, pens, strict=True):
        points = {y: measured for y, i in enumerate(shown) if (measured := group.findings[i].measured)}
        canvas.marks(axes, list(points), list(points.values()), pen)
        values += canvas.ends(list(points.values()))
    axes.yaxis.grid(True)
    canvas.log_axis(axes, "x", values, words.times if first.is_ratio else words.seconds, first.measure_name)
    return figure
