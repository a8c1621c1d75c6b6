"""Each paper's own figure: its axes, its implementations and no others, and its published values beside ours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import canvas, reference, style, words
from .canvas import Pen
from .model import TOTAL, Case, Estimate, Fields, Metric, Results, Row

Points = dict[float, Estimate]
Reading = Callable[[Case], Estimate | None]
SHADES = (style.BLUE, style.GREEN, style.VERMILION)
SOLVE, PER_ROUND, LAUNCH = Metric("solve"), Metric("total", per_round=True), Metric("launch")


def pen(colour: str, marker: str, line: str, hollow: bool = False) -> Pen:
    return {"color": colour, "marker": marker, "linestyle": line, "markerfacecolor": "white" if hollow else colour}


def swatch(colour: str) -> Pen:
    return {"color": colour, "linewidth": 6, "solid_capstyle": "butt"}


def row_of(case: Case, name: str) -> Row | None:
    return next((row for row in case.rows.values() if row.series.name == name and row.time()), None)


def time_of(name: str, metric: Metric, case: Case) -> Estimate | None:
    row = row_of(case, name)
    return row.time(metric) if row else None


def mean_of(name: str, case: Case) -> Estimate | None:
    row = row_of(case, name)
    return Estimate(row.mean, single=len(row.samples) == 1) if row and row.mean else None


def ratio_of(top: Reading, bottom: Reading, case: Case) -> Estimate | None:
    above, below = top(case), bottom(case)
    return above.over(below) if above and below else None


def published(name: str, case: Case) -> Estimate | None:
    value = case.published.get(name)
    return Estimate(value) if isinstance(value, int | float) and value > 0 else None


def over_one_node(name: str, case: Case) -> Estimate | None:
    """Fakhi's speedup, whose baseline is the same design in one process."""
    return ratio_of(partial(time_of, "cuda-tiles", TOTAL), partial(time_of, name, TOTAL), case)


@dataclass
class Plot:
    """Lines against one field of the cases, gathered before the frame is made, since the legend sets its height."""

    results: Results
    axis: str
    legend: dict[str, Pen] = field(default_factory=dict)
    lines: list[tuple[Pen, Points]] = field(default_factory=list)
    borrowed: bool = False  # whether a line is the reference run's

    def points(self, cases: Sequence[Case], read: Reading) -> Points:
        found = {
            float(case.fields[self.axis]): one for case in cases if self.axis in case.fields and (one := read(case))
        }
        return dict(sorted(found.items()))

    def add(self, label: str, look: Pen, points: Points, key: Pen | None = None) -> None:
        """`key` stands for the line in the legend, where several lines share an entry."""
        if points:
            self.lines.append((look, points))
            self.legend.setdefault(label, key or look)

    def add_ours(
        self,
        label: str,
        name: str,
        look: Pen,
        read: Reading,
        among: Callable[[Results], list[Case]],
        key: Pen | None = None,
    ) -> None:
        """The line of the implementation `name`. If it lacked a GPU here, the reference run's follows."""
        for results in filter(None, [self.results, self.results.reference]):
            cases = among(results)
            points = self.points(cases, read)
            row = next(filter(None, (row_of(case, name) for case in cases)), None)
            borrowed = results is not self.results
            if row is None or not points or (borrowed and row.hardware != "gpu"):
                continue
            on_cpu = bool(row.series.on_cpu)
            notes = "; ".join(filter(None, [row.series.notes, reference.NAME * borrowed]))
            faint = {"alpha": 0.4} if on_cpu else {}
            self.add(label + (notes and f" ({notes})"), look | faint, points, key and key | faint)
            self.borrowed |= borrowed
            if not on_cpu:
                return

    def frame(self, title: str, subtitle: str, height: float = 2.9) -> tuple[Figure, Axes]:
        if self.borrowed:
            subtitle += f" This run had no GPU, so the committed {reference.NAME} fills the gaps."
        return canvas.frame(title, subtitle, height, 0.85, self.legend, key_length=3)

    def draw(self, axes: Axes, form: words.Format, name: str, also: Sequence[float] = ()) -> None:
        for look, points in self.lines:
            canvas.marks(axes, list(points), list(points.values()), look, along="y")
        values = canvas.ends([one for _, points in self.lines for one in points.values()])
        if form is words.times:
            axes.axhline(1, color=style.GREY, linewidth=0.8, zorder=1)
            values.append(1)
        canvas.log_axis(axes, "y", [*values, *also], form, name)

    @property
    def places(self) -> list[float]:
        return sorted({x for _, points in self.lines for x in points})


def having(results: Results, wanted: Fields) -> list[Case]:
    return [case for case in results.cases if wanted.items() <= case.fields.items()]


def polotsk(results: Results) -> Figure | None:
    plot = Plot(results, "n")
    cpu = partial(time_of, "serial", TOTAL)
    readings = [
        ("ours, launch calls only", "^", ":", partial(ratio_of, cpu, partial(time_of, "cuda-block", LAUNCH))),
        ("ours, to completion", "o", "-", partial(ratio_of, cpu, partial(time_of, "cuda-block", TOTAL))),
    ]
    shades = dict(zip((4, 8, 16), SHADES, strict=True))
    for k, shade in shades.items():
        among = partial(having, wanted={"k": k})
        theirs = plot.points(among(results), partial(published, "speedup"))
        plot.add("published", pen(shade, "s", "--", True), theirs, pen(style.INK, "s", "--", True))
        for label, marker, line, read in readings:
            plot.add_ours(label, "cuda-block", pen(shade, marker, line), read, among, pen(style.INK, marker, line))
    if not plot.lines:
        return None
    plot.legend |= {f"k = {k}": swatch(shade) for k, shade in shades.items()}
    subtitle = (
        "Ours is cuda-block over serial. The launch calls return before the work is done, so their line is not a "
    )
    figure, axes = plot.frame("Polotsk: speedup against the number of elements", subtitle + "speedup a user can get.")
    plot.draw(axes, words.times, "speedup")
    canvas.size_axis(axes, plot.places, "elements, n")
    return figure


def shalom(results: Results, axis: str) -> Figure | None:
    """Time per iteration as the paper plots it, above the speedups whose ranges its text gives."""
    title, x_name, held, size = {
        "n": ("Fig. 5: by data size", "points, n", "k", 8),
        "k": ("Fig. 6: by number of clusters", "clusters, k", "n", 262144),
    }[axis]
    among = partial(having, wanted={held: size})
    times, speedups = Plot(results, axis), Plot(results, axis)
    cpu = partial(time_of, "serial-onepass", PER_ROUND)
    times.add_ours("CPU: serial-onepass", "serial-onepass", canvas.pen("serial-onepass", line="-"), cpu, among)
    for label, name in (("shaders: glsl", "glsl"), ("the same passes in CUDA", "cuda-texture")):
        gpu, look = partial(time_of, name, PER_ROUND), canvas.pen(name, line="-")
        times.add_ours(label, name, look, gpu, among)
        speedups.add_ours(label, name, look, partial(ratio_of, cpu, gpu), among)
    if not times.lines:
        return None
    bands = {
        (card, shade): [claim.published, claim.published_high]
        for card, shade in (("FX 5900", style.ORANGE), ("8500 GT", style.TEAL))
        for claim in results.claims
        if card in claim.text and axis not in claim.case and claim.published and claim.published_high
    }
    for (card, shade), band in bands.items():
        times.legend[f"published, {card}: {words.span(band, words.times)}"] = swatch(shade) | {"alpha": 0.3}
    data = "; ".join(dict.fromkeys(str(case.fields["dataset"]) for case in results.cases))
    subtitle = f"{data}, {held}={size:,}, with upload and read-back. The paper's text gives ranges, not points."
    figure, whole = times.frame(f"Shalom, {title}", subtitle, 4.2)
    above, below = canvas.halves(whole)
    times.draw(above, words.seconds, "time per iteration")
    speedups.draw(below, words.times, "speedup", [end for band in bands.values() for end in band])
    for (_, shade), band in bands.items():
        below.axhspan(*band, color=shade, alpha=0.3, linewidth=0)
    canvas.size_axis(below, times.places, x_name)
    return figure


def mohammadi(results: Results) -> Figure | None:
    plot = Plot(results, "n")
    for label, name in (("CPU, a thread per point", "threads"), ("GPU, shared memory", "cuda-tiled")):
        plot.add_ours(
            f"{label}: {name}", name, canvas.pen(name, line="-"), partial(mean_of, name), lambda run: run.cases
        )
    if not plot.lines:
        return None
    subtitle = "Means, with transfers. The paper's text gives no figures, and says that the GPU's lead grows with n."
    figure, axes = plot.frame("Mohammadi, Fig. 3: run time against the number of points", subtitle)
    plot.draw(axes, words.seconds, "mean run time")
    axes.set(xlabel="points, n", xlim=(0, None))
    return figure


def fakhi(results: Results) -> Figure | None:
    def images(run: Results) -> list[Case]:
        """The paper's, unless the profile has only smaller ones."""
        papers = [case for case in run.cases if case.published]
        return papers if any(case.times() for case in papers) else run.cases

    plot = Plot(results, "n")
    for gpus, shade, marker in zip((4, 6, 8), SHADES, "o^D", strict=True):
        theirs = partial(ratio_of, partial(published, "one_node"), partial(published, f"gpus_{gpus}"))
        plot.add(f"published, {gpus} GPUs", pen(shade, marker, "--", True), plot.points(results.cases, theirs))
    for gpus, shade, marker in zip((4, 6, 8), SHADES, "o^D", strict=True):
        name = f"mpi-agents@{gpus}"
        plot.add_ours(f"ours, {gpus} ranks", name, pen(shade, marker, "-"), partial(over_one_node, name), images)
    if not plot.lines:
        return None
    subtitle = "Ours is mpi-agents over cuda-tiles, with transfers."
    if any(row.series.shared_gpus for run in filter(None, [results, results.reference]) for row in run.rows):
        subtitle += " Ranks that share a GPU do not show scaling."
    figure, axes = plot.frame("Fakhi, Table II: speedup against image size", subtitle)
    plot.draw(axes, words.times, "speedup over one node")
    canvas.size_axis(axes, plot.places, "pixels")
    return figure


def toscano(results: Results, image: str, theirs: str) -> Figure | None:
    def among(k: int, run: Results) -> list[Case]:
        return [case for case in having(run, {"dataset": image, "k": k}) if case.published]

    plot = Plot(results, "max_iter")
    lines = {10: "-", 20: "--"}
    for k, line in lines.items():
        for label, name, figures, shade in (
            ("Python", "serial-onepass", "python_seconds", style.SLATE),
            ("CUDA", "cuda-atomic", "cuda_seconds", style.BLUE),
        ):
            points = plot.points(among(k, results), partial(published, figures))
            plot.add(f"published, {label}", pen(shade, "s", line, True), points, pen(shade, "s", "none", True))
            read, look = partial(time_of, name, SOLVE), pen(shade, "o", line)
            plot.add_ours(f"ours, {name}", name, look, read, partial(among, k), pen(shade, "o", "none"))
    if not plot.lines:
        return None
    plot.legend |= {f"k = {k}": {"color": style.INK, "linestyle": line} for k, line in lines.items()}
    subtitle = f"Without transfers. The published times are for the author's {theirs} image, whose size is not stated."
    figure, axes = plot.frame(f"Toscano: time against rounds, on {image}", subtitle, 3.3)
    plot.draw(axes, words.seconds, "time")
    axes.set(xlabel="rounds", xticks=plot.places)
    return figure


FIGURES: dict[str, list[Callable[[Results], Figure | None]]] = {
    "polotsk": [polotsk],
    "shalom": [partial(shalom, axis="n"), partial(shalom, axis="k")],
    "mohammadi": [mohammadi],
    "fakhi": [fakhi],
    "toscano": [partial(toscano, image="coffee", theirs="smaller"), partial(toscano, image="retina", theirs="larger")],
}


def paper_figures(results: Results) -> list[Callable[[], Figure | None]]:
    """None for a paper's experiment on the user's own data, which names no paper."""
    return [partial(draw, results) for draw in FIGURES.get(results.name, []) if results.paper]
