"""A case's times over the runs of a history."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure

from . import canvas, words
from .history import Track

MOST_TICKS = 6


def history_figure(experiment: str, labels: Sequence[str], tracks: Sequence[Track]) -> Figure | None:
    everything = [time for track in tracks for time in track.times.values()]
    if not everything:
        return None
    pens = {track.series.label: canvas.pen(track.series.impl, line="-") | {"markersize": 3.5} for track in tracks}
    figure, axes = canvas.frame(f"{experiment}: total time over {len(labels)} runs", tracks[0].name, 2.2, 0.85, pens)
    for track in tracks:
        pen = pens[track.series.label]
        canvas.marks(axes, list(track.times), list(track.times.values()), pen, along="y")
        for number, step in enumerate(track.steps):
            axes.axvline(step.place - 0.5, color=pen["color"], linewidth=0.8, linestyle=":")
            late = step.place > len(labels) / 2
            axes.annotate(
                f"{step.change} from {words.clipped(step.label, 16)}",
                (step.place - 0.5, max(time.value for time in track.times.values() or everything)),
                (-3 if late else 3, 7 + 9 * (number % 2)),
                textcoords="offset points",
                ha="right" if late else "left",
                size=8,
            )
    canvas.log_axis(axes, "y", canvas.ends(everything), words.seconds, "total time", room=0.08)
    ticks = range(0, len(labels), math.ceil(len(labels) / MOST_TICKS))
    axes.set_xticks(ticks, [words.clipped(labels[place], 8) for place in ticks])
    axes.set(xlabel="run", xlim=(-0.7, len(labels) - 0.3))
    return figure
