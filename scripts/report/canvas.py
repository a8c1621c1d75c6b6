"""What the figures share: the frame, ratio axes, marks with intervals, and saving.

Frames are laid out here in inches, because matplotlib's layout engines would draw each figure twice more. They are
narrow enough for a phone or one column of a paper, and opaque, so that they can be read on a dark page.
"""

import io
import logging
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from . import style, words
from .model import Estimate

Pen = dict[str, Any]
WIDTH = 5.0
LINE = 0.16  # the height of a line of text
LETTER = 0.068  # and the width of a letter, generously
FOOT = 0.17

matplotlib.rcdefaults()
matplotlib.rcParams.update(
    {
        "font.size": 8.5,
        "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
        "text.parse_math": False,  # a name may hold $
        "text.color": style.INK,
        "svg.fonttype": "none",
        "svg.hashsalt": "kmbench",  # the same results give the same bytes
        "pdf.fonttype": 42,  # publishers refuse the default, Type 3
        "axes.axisbelow": True,
        "axes.edgecolor": style.GREY,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#E6E6E6",
        "xtick.bottom": False,
        "ytick.left": False,
        "xtick.major.pad": 1,
        "ytick.major.pad": 1,
        "lines.markersize": 5,
        "lines.linewidth": 1.3,
        "figure.dpi": 160,
    }
)
logging.getLogger("fontTools").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", "Glyph .* missing")


def pen(impl: str, hollow: bool = False, line: str = "none") -> Pen:
    colour, marker = style.look(impl)
    return {"color": colour, "marker": marker, "linestyle": line, "markerfacecolor": "white" if hollow else colour}


def frame(
    title: str,
    subtitle: str,
    height: float,
    left: float,
    legend: dict[str, Pen],
    width: float = WIDTH,
    key_length: int = 2,
) -> tuple[Figure, Axes]:
    """Axes `height` high, between a wrapped title and a legend."""
    titles = textwrap.wrap(title, int((width - 0.2) / 0.083), max_lines=4)
    subtitles = textwrap.wrap(subtitle, int((width - 0.2) / LETTER), max_lines=4)
    labels = [" " + words.clipped(label, 66) for label in legend]  # matplotlib drops one that begins with _
    columns = max(
        1, min(4, int((width - 0.1) / (0.21 + 0.12 * key_length + LETTER * max(map(len, labels), default=0))))
    )
    top = 0.22 + 0.18 * len(titles) + 0.145 * len(subtitles)
    bottom = FOOT + 0.48 + 0.168 * math.ceil(len(labels) / columns)
    whole = top + height + bottom

    figure = Figure(figsize=(width, whole), facecolor="white")
    figure.text(0.1 / width, 1 - 0.1 / whole, "\n".join(titles), va="top", size=9.5, weight="bold")
    figure.text(0.1 / width, 1 - (0.12 + 0.18 * len(titles)) / whole, "\n".join(subtitles), va="top", c=style.SLATE)
    if legend:
        handles = [Line2D([], [], **one) for one in legend.values()]
        spacing = {"labelspacing": 0.4, "columnspacing": 1, "handletextpad": 0.2, "borderaxespad": 0.2}
        figure.legend(
            handles,
            labels,
            loc="lower center",
            bbox_to_anchor=(0.5, FOOT / whole),
            ncol=columns,
            frameon=False,
            handlelength=key_length,
            **spacing,
        )
    return figure, figure.add_axes((left / width, bottom / whole, (width - left - 0.25) / width, height / whole))


def halves(axes: Axes) -> tuple[Axes, Axes]:
    """Two axes in its place, one above the other, that share their x."""
    left, bottom, width, height = axes.get_position().bounds
    axes.set_position((left, bottom, width, 0.48 * height))
    above = axes.figure.add_axes((left, bottom + 0.52 * height, width, 0.48 * height), sharex=axes)
    above.tick_params(labelbottom=False)
    return above, axes


def sign(figure: Figure, hardware: str) -> None:
    """A figure travels without its page, so each says where it was measured."""
    width, height = figure.get_size_inches()
    marked = any(words.SINGLE in text.get_text() for axes in figure.axes for text in axes.texts)
    key = f"{words.SINGLE} a single sample" * marked
    small = {"y": 0.06 / height, "size": 6.5, "color": style.SLATE}
    figure.text(0.1 / width, s=words.clipped(f"Measured on {hardware}", int(width / 0.052) - len(key)), **small)
    if key:
        figure.text(1 - 0.1 / width, s=key, ha="right", **small)


def list_frame(
    title: str, subtitle: str, labels: Sequence[str], legend: dict[str, Pen], pitch: float = 0.22
) -> tuple[Figure, Axes]:
    """A frame with a line for each label, from the top down at y = 0, 1, ..."""
    wrapped = [textwrap.wrap(label, 30, max_lines=3, placeholder="…") or [""] for label in labels]
    left = 0.25 + LETTER * max(len(line) for lines in wrapped for line in lines)
    pitch = max(pitch, LINE * max(map(len, wrapped)))
    figure, axes = frame(title, subtitle, pitch * (len(labels) + 0.2), left, legend)
    axes.set_yticks(range(len(labels)), ["\n".join(lines) for lines in wrapped])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    return figure, axes


def ends(estimates: Sequence[Estimate]) -> list[float]:
    return [end for one in estimates for end in (one.value, one.low, one.high) if end and end > 0]


def log_axis(axes: Axes, which: str, values: Sequence[float], form: words.Format, name: str, room: float = 0) -> None:
    """A log axis over `values` with plain labels, and a share `room` of it left free at the high end."""
    low, high = math.log10(min(values)), math.log10(max(values))
    margin = max(0.06 * (high - low), (0.7 - (high - low)) / 2)
    low, high = low - margin, high + margin
    high += (high - low) * room / (1 - room)
    most = 9 if which == "y" else int(axes.get_position().width * axes.figure.get_figwidth() / 0.6)
    powers = range(math.floor(low), math.ceil(high) + 1)
    last = high - 0.02 * (high - low)  # the label of a tick at the very end would leave the figure
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = [step * 10.0**power for power in powers for step in steps if low <= math.log10(step) + power <= last]
        if len(ticks) <= most:
            break
    ticks = ticks[:: math.ceil(len(ticks) / most)]
    axes.set(**{f"{which}scale": "log", f"{which}lim": (10**low, 10**high), f"{which}label": f"{name} (log scale)"})
    axis = getattr(axes, f"{which}axis")
    axis.set_ticks(ticks, [form(tick) for tick in ticks])
    axis.set_ticks([], minor=True)
    axis.grid(True)


def size_axis(axes: Axes, places: Sequence[float], name: str) -> None:
    """A log axis of x, whose ticks stand at the measured sizes, as many as fit. `places` are in rising order."""
    ticks = [places[-1]]
    for x in reversed(places[:-1]):
        if math.log(ticks[-1] / x) > math.log(places[-1] / places[0]) / 8.5:
            ticks.append(x)
    axes.set(xscale="log", xlabel=f"{name} (log scale)")
    axes.set_xticks(ticks, [words.count(x) for x in ticks])
    axes.set_xticks([], minor=True)


def marks(axes: Axes, places: Sequence[float], estimates: Sequence[Estimate], look: Pen, along: str = "x") -> None:
    """A mark for each estimate, with its interval as a bar along the axis `along`."""
    order = 1 if along == "x" else -1
    bars: list[float] = []
    at: list[float] = []
    for place, one in zip(places, estimates, strict=True):
        if one.low and one.high:
            bars += [one.low, one.high, math.nan]
            at += [place] * 3
        if one.single:
            where = (one.value, place)[::order]
            axes.annotate(words.SINGLE, where, (2, 0.5), textcoords="offset points", color=look["color"], size=8)
    if bars:
        axes.plot(
            *(bars, at)[::order], color=look["color"], linewidth=1, solid_capstyle="butt", alpha=look.get("alpha")
        )
    axes.plot(*([one.value for one in estimates], places)[::order], **look)


def note(axes: Axes, x: float, y: float, text: str) -> None:
    axes.annotate(text, (x, y), (6, 0), textcoords="offset points", va="center", size=8, annotation_clip=False)


def save(figure: Figure) -> tuple[str, bytes, bytes]:
    """SVG, PNG and PDF. The first two are kept small, since a report has many and its page embeds every SVG."""
    vector = io.StringIO()
    figure.savefig(vector, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = vector.getvalue()
    svg = re.sub(r">\s*\n\s*<", "><", svg[svg.index("<svg") :])
    svg = re.sub(r'<path [^>]*?d="[^"]*"', lambda path: re.sub(r"(\.\d\d)\d+|\s*\n", r"\1", path[0]), svg)

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba(), "raw", "RGBA", 0, 1)
    raster = io.BytesIO()
    pixels.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(raster, "PNG", dpi=(figure.dpi, figure.dpi))

    document = io.BytesIO()
    figure.savefig(document, format="pdf", metadata={"CreationDate": None})
    return svg, raster.getvalue(), document.getvalue()
