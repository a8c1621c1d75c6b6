"""The docs' tables of the tuned code: against its peers, in whole calls, and on more and more threads."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import cases, words
from .findings import is_over_a_library, publishable
from .model import TOTAL, Finding, Metric, Results, Row, Series
from .row_tables import provenance, time_text, with_footnotes
from .table import Table

TUNED_CPU = Series("tuned-cpu")


@dataclass
class Race:
    """A target on one case, with our row and the fastest library's."""

    target: Finding
    own: Row
    peer: Row

    @property
    def metric(self) -> Metric:
        return Metric(self.target.phase, self.target.measure.endswith("per_round"))


def races(results: Results, impl: str) -> list[Race]:
    """In the order of the cases. A ratio that rests on too few samples is left without its figure."""
    found = []
    for case in results.cases:
        rows = {series.name: row for series, row in case.rows.items()}
        for target in results.targets:
            if target.impl == impl and target.case == case.fields and target.measured and is_over_a_library(target):
                found.append(Race(publishable(results, target), rows[impl], rows[target.over]))
    return found


def ratios(results: Results, impl: str) -> Table:
    found = races(results, impl)
    names = [
        *cases.SIZES,
        *(name for name in ("start", "fit") if name in cases.varying([one.own.case for one in found])),
    ]
    lines = [
        [
            cases.without_hash(cases.label(race.own.case, [*names, "batch", "queries"])),
            time_text(race.own, race.metric),
            f"{race.peer.series.label}, {time_text(race.peer, race.metric)}",
            words.value(race.target.measured, words.times) if race.target.measured else "too few samples",
            f"{race.target.rule}: {race.target.verdict}",
        ]
        for race in found
    ]
    measures = " or ".join(dict.fromkeys(race.metric.name for race in found))
    caption = f"{with_footnotes(f'Median {measures}.', lines)} Measured on {provenance(results)}"
    return Table(["Case", impl, "Fastest library", "Ratio", "Target"], lines, caption, range(1, 4))


def calls(runs: Sequence[Results]) -> Table:
    """A line for each call, and a column for each machine's CPU and GPU. A range covers every size that was run."""
    columns: dict[str, dict[str, list[float]]] = {}
    rivals: dict[str, None] = {}
    for run in runs:
        for table in run.tables:
            if "fastest rival" not in table.columns:
                continue
            on_gpu = "kmbench-cuda" in table.columns
            place = next(row.device for row in run.rows if row.hardware == "gpu") if on_gpu else run.processor
            ratios = columns.setdefault(place if on_gpu else f"{place}, {run.threads} threads", {})
            for cells in (dict(zip(table.columns, row, strict=True)) for row in table.rows):
                if isinstance(ratio := cells["ratio"], int | float):
                    ratios.setdefault(str(cells["call"]), []).append(ratio)
                    rivals[str(cells["fastest rival"])] = None
    lines = [
        [call, *(words.span(ratios.get(call, []), words.times) for ratios in columns.values())]
        for call in dict.fromkeys(call for ratios in columns.values() for call in ratios)
    ]
    caption = (
        "The fastest rival's time over ours for a whole Python call, from the least to the greatest over all sizes. "
        f"Below 1× we lose. The fastest rivals were {', '.join(rivals)}."
    )
    return Table(["Call", *columns], lines, caption, range(1, len(columns) + 1))


def threads(runs: Sequence[Results]) -> Table:
    """`runs` are of one experiment, each on another number of threads."""
    runs = sorted(runs, key=lambda run: run.threads)
    lines: dict[str, list[str]] = {}
    for column, run in enumerate(runs, 1):
        for row in run.rows:
            if row.series == TUNED_CPU and row.status != "skipped":
                label = cases.label(row.case, [*cases.SIZES, "max_iter"])
                time = row.time()
                cell = words.number(1000 * time.value) + row.flags if time else time_text(row, TOTAL)
                lines.setdefault(label, [label] + [words.NOTHING] * len(runs))[column] = cell
    head = ["Case", *(str(run.threads) for run in runs)]
    caption = "Median total time of tuned-cpu in milliseconds, by number of threads."
    caption = with_footnotes(caption, lines.values())
    machine = f"Measured on {' and '.join(dict.fromkeys(run.processor for run in runs))}."
    return Table(head, list(lines.values()), f"{caption} {machine}", range(1, len(head)))
