"""Shows each row's time over a series of runs, and names the run at which a step began."""

import argparse
import json
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import quantiles

from . import cases, words
from .load import InputError, load_runs
from .model import Estimate, Fields, Machine, Picture, Results, Row, Scalar, Series
from .row_tables import with_footnotes
from .steps import find_steps
from .table import Table

THRESHOLD = 10.0  # per cent


@dataclass
class Step:
    place: int
    label: str
    ratio: float | None  # of the times; None where the outcome changed
    outcome: str = "ok"  # from this run on: or wrong, failed or timeout

    @property
    def change(self) -> str:
        return words.times(self.ratio) if self.ratio else "right again" if self.outcome == "ok" else self.outcome


@dataclass
class Track:
    """One row, over the runs of its history."""

    case: Fields
    name: str  # of the case
    series: Series
    rows: dict[int, Row] = field(default_factory=dict)  # by the run's place, where it was not skipped
    steps: list[Step] = field(default_factory=list)

    @property
    def times(self) -> dict[int, Estimate]:
        return {place: time for place, row in self.rows.items() if (time := row.time())}


@dataclass
class History:
    """One experiment on one kind of machine."""

    experiment: str
    hardware: str
    labels: list[str]
    tracks: list[Track]
    pictures: list[Picture] = field(default_factory=list)


def quiet_time(row: Row) -> float:
    """The lower quartile, since whatever else the machine does can only add to a time."""
    samples = [sample for sample in row.samples if sample > 0]
    return quantiles(samples, method="inclusive")[0] if len(samples) > 1 else row.seconds["total"].value


def steps_in(rows: dict[int, Row], labels: Sequence[str], threshold: float) -> list[Step]:
    """A time needs several runs at its new level, but one wrong answer or crash is a step."""
    times = {place: quiet_time(row) for place, row in rows.items() if row.time()}
    places = list(times)
    found = find_steps(list(times.values()), threshold / 100)
    steps = [Step(places[at], labels[places[at]], ratio) for at, ratio in found]
    before = "ok"
    for place, row in rows.items():
        if row.outcome != before:
            steps.append(Step(place, labels[place], None, row.outcome))
        before = row.outcome
    return sorted(steps, key=lambda step: step.place)


def history_of(runs: Sequence[tuple[str, Results]], threshold: float) -> History:
    labels = [label for label, _ in runs]
    tracks: dict[tuple[frozenset[object], str], Track] = {}
    for place, (_, results) in enumerate(runs):
        for row in results.rows:
            if row.status != "skipped":
                key = frozenset(row.case.items()), row.series.name
                if key not in tracks:
                    tracks[key] = Track(row.case, cases.full_label(results, row.case), row.series)
                tracks[key].series, tracks[key].rows[place] = row.series, row
    for track in tracks.values():
        track.steps = steps_in(track.rows, labels, threshold)
    return History(runs[0][1].name, runs[0][1].hardware, labels, list(tracks.values()))


def histories(machines: Sequence[Machine], threshold: float = THRESHOLD) -> list[History]:
    """Runs go by their dates, and then as given. One with no label goes by its folder's name."""
    groups: dict[tuple[str, str], list[tuple[str, Results]]] = {}
    runs = [(results.label or machine.name, results) for machine in machines for results in machine.experiments]
    for label, results in sorted(runs, key=lambda run: run[1].began):
        groups.setdefault((results.name, results.hardware), []).append((label, results))
    found = [history_of(group, threshold) for group in groups.values() if len(group) > 1]
    return [history for history in found if history.tracks]


def sparkline(track: Track, runs: int) -> str:
    """Of the last 40 runs, on a log scale that spans at least a factor of 1.5. A failed run is a cross."""
    logs = {place: math.log(time.value) for place, time in track.times.items()}
    low = min(logs.values(), default=0)
    span = max(max(logs.values(), default=0) - low, math.log(1.5))
    marks = dict.fromkeys(track.rows, "×") | {at: words.BARS[round(7 * (log - low) / span)] for at, log in logs.items()}
    return "".join(marks.get(place, "·") for place in range(max(0, runs - 40), runs))


def table(history: History) -> Table:
    lines = []
    for track in history.tracks:
        times = [words.value(row.time(), words.seconds) if row.time() else row.outcome for row in track.rows.values()]
        steps = "; ".join(f"{step.change} from {step.label}" for step in track.steps)
        lines.append(
            [track.name, track.series.label, times[0], times[-1], sparkline(track, len(history.labels)), steps]
        )
    caption = f"{history.experiment}: total time in {len(history.labels)} runs, from {history.labels[0]} to "
    caption += f"{history.labels[-1]}, on {history.hardware}."
    caption = with_footnotes(caption, [line[2:4] for line in lines])
    return Table(["case", "implementation", "first", "last", "runs", "steps"], lines, caption, range(2, 4))


def records(history: History) -> list[dict[str, Scalar | None]]:
    """Every run in plain numbers, for CSV."""
    found: list[dict[str, Scalar | None]] = []
    for track in history.tracks:
        steps = {step.place: step.ratio for step in track.steps if step.ratio}
        for place, row in track.rows.items():
            seconds = time.value if (time := row.time()) else None
            run: dict[str, Scalar | None] = {"impl": track.series.name, "run": history.labels[place]}
            found.append(
                {**track.case, **run, "total_seconds": seconds, "step": steps.get(place), "outcome": row.outcome}
            )
    return found


def as_text(shown: Table) -> str:
    widths = [max(map(len, column)) for column in zip(shown.head, *shown.rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in [shown.head, *shown.rows]]
    return "\n  ".join([shown.caption, *lines]) + "\n"


def as_json(found: Sequence[History]) -> str:
    steps, rows = [], []
    for history in found:
        for track in history.tracks:
            place = {"experiment": history.experiment, "case": track.case, "impl": track.series.name}
            steps += [
                {**place, "label": step.label, "ratio": step.ratio, "outcome": step.outcome} for step in track.steps
            ]
            runs = [{"label": history.labels[at], "seconds": time.value} for at, time in track.times.items()]
            rows.append({**place, "hardware": history.hardware, "self_timed": track.series.self_timed, "runs": runs})
    return json.dumps({"steps": steps, "rows": rows})


def main() -> int:
    parser = argparse.ArgumentParser(prog="kmbench history", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--threshold", type=float, default=THRESHOLD)
    options = parser.parse_args()
    try:
        if not options.threshold > 0:
            raise InputError("--threshold must be above 0")
        machines = load_runs(options.results)
        if not (found := histories(machines, options.threshold)):
            raise InputError("no experiment was timed twice on the same hardware; give a folder for each run")
        kinds = {results.hardware for machine in machines for results in machine.experiments}
        if len(kinds) > 1:
            print(f"history: the runs are from {len(kinds)} kinds of machine, which are kept apart", file=sys.stderr)
        if short := [history.experiment for history in found if len(history.labels) < 6]:
            print(f"history: it takes six runs to find a step in time, and {short[0]} has fewer", file=sys.stderr)
        print(as_json(found) if options.json else "\n".join(as_text(table(one)) for one in found), flush=True)
    except (InputError, OSError) as error:
        print(f"history: {error}", file=sys.stderr)
        return 2
    return 0
