"""Chooses an experiment's figures from the shape of its results, and draws them on all cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from matplotlib.figure import Figure

from . import canvas, cases, reference
from .history import History, Track
from .model import Machine, Picture, Results
from .plot_cases import phases_figure, ranking_figure, reads_figure, strip_figure
from .plot_headline import headline_figure
from .plot_history import history_figure
from .plot_papers import paper_figures
from .plot_published import comparisons, published_figure
from .plot_quality import LOSSES, contests, quality_figure
from .plot_sweeps import ranks_figure, sweep_figure

Plan = list[tuple[str, Callable[[], Figure | None]]]
FEW_CASES = 2  # up to here each case outside the sweeps has a figure of its own
CASES_IN_A_STRIP = 14
CASES_IN_A_HISTORY = 12


def fullest_of_each_axis(sweeps: Sequence[cases.Sweep]) -> list[cases.Sweep]:
    def merit(sweep: cases.Sweep) -> tuple[bool, int, float]:
        return not sweep.suffix, sum(len(case.times()) for case in sweep.cases), cases.work(sweep.cases[-1])

    return list({sweep.axis: sweep for sweep in sorted(sweeps, key=merit)}.values())


def plan_for(results: Results) -> Plan:
    plan: Plan = [("paper", draw) for draw in paper_figures(results)]
    timed = [case for case in results.cases if case.times(results.metric)]
    if not timed:
        return plan
    if results.ladder:
        return [(name, partial(quality_figure, results, *one, name)) for one in contests(results) for name in LOSSES]
    sweeps, rest = cases.sweeps(timed)
    largest = cases.largest(timed)
    if not plan:
        plan = [("published", partial(published_figure, results, groups)) for groups in comparisons(results)]
    elif sweeps:
        # The paper's figure has the cases. What is left to ask is how the other implementations compare.
        sweeps, rest = fullest_of_each_axis(sweeps), []
    plan += [(f"time-by-{one.axis}{one.suffix}", partial(sweep_figure, results, one)) for one in sweeps]
    if len(rest) <= FEW_CASES:
        plan += [("case", partial(ranking_figure, results, case)) for case in rest]
    else:
        strips = -(-len(rest) // CASES_IN_A_STRIP)
        for i in range(strips):
            shown = rest[i * len(rest) // strips : (i + 1) * len(rest) // strips]
            plan.append(("cases", partial(strip_figure, results, shown)))
    plan.append(("time-by-ranks", partial(ranks_figure, results, largest)))
    plan.append(("reads", partial(reads_figure, results)))
    plan.append(("phases", partial(phases_figure, results, largest)))
    return plan


def picture(hardware: str, name: str, draw: Callable[[], Figure | None]) -> Picture | None:
    figure = draw()
    if figure is None:
        return None
    borrowed = any(reference.NAME in text.get_text() for legend in figure.legends for text in legend.get_texts())
    canvas.sign(figure, hardware + f", except the {reference.NAME}" * borrowed)
    description = ". ".join(text.get_text().replace("\n", " ") for text in figure.texts)
    return Picture(name, description, *canvas.save(figure))


def history_plan(history: History) -> Plan:
    """A figure for each case, those with a step first."""
    by_case: dict[frozenset[object], list[Track]] = {}
    for track in sorted(history.tracks, key=lambda track: not track.steps):
        by_case.setdefault(frozenset(track.case.items()), []).append(track)
    shown = list(by_case.values())[:CASES_IN_A_HISTORY]
    return [("history", partial(history_figure, history.experiment, history.labels, tracks)) for tracks in shown]


def draw_all(machines: Sequence[Machine], histories: Sequence[History]) -> None:
    """Fills in each machine's headline, and the pictures of each experiment and history."""
    # Planning fills the results' cached properties, so it must end before the pool's thread starts to pickle them.
    everything = [results for machine in machines for results in machine.experiments]
    plans: list[tuple[Results | History, Plan]] = [(one, plan_for(one)) for one in everything]
    plans += [(one, history_plan(one)) for one in histories]
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        headlines = [pool.submit(picture, one.hardware, "headline", partial(headline_figure, one)) for one in machines]
        jobs = [(one, [pool.submit(picture, one.hardware, *figure) for figure in plan]) for one, plan in plans]
    for machine, headline in zip(machines, headlines, strict=True):
        machine.headline = headline.result()
    for owner, own in jobs:
        owner.pictures = [drawn for job in own if (drawn := job.result())]
