"""The docs' tables of the engine: against its peers, in whole calls, in quality against time, and on its targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from . import cases, words
from .findings import is_over_a_library, publishable
from .model import Finding, Machine, Metric, PaperTable, Results, Row
from .row_tables import gaps, provenance, time_text, with_footnotes
from .table import Table

ENGINE = {"gpu": "tuned-cuda", "cpu": "tuned-cpu"}  # by the hardware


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


def device_of(run: Results, hardware: str) -> str:
    return next(row.device for row in run.rows if row.hardware == "gpu") if hardware == "gpu" else run.cpu


def provenance_of(runs: Sequence[Results]) -> str:
    """The runs' commits, and which of the runs did not finish."""
    commits = list(dict.fromkeys(str(run.build.get("commit")) for run in runs))
    return " ".join([*gaps(runs), f"Measured at commit{'s' * (len(commits) > 1)} {', '.join(commits)}."])


def calls(runs: Sequence[Results]) -> Table:
    """A line for each call, and a column for each machine's CPU and GPU. A range covers every size that was run."""
    columns: dict[str, dict[str, list[float]]] = {}
    rivals: dict[str, None] = {}
    for run in runs:
        for table in run.tables:
            if "fastest rival" not in table.columns:
                continue
            on_gpu = "kmbench-cuda" in table.columns
            ratios = columns.setdefault(device_of(run, "gpu" if on_gpu else "cpu"), {})
            for cells in (dict(zip(table.columns, row, strict=True)) for row in table.rows):
                if isinstance(ratio := cells["ratio"], int | float):
                    ratios.setdefault(str(cells["call"]), []).append(ratio)
                    rivals[str(cells["fastest rival"])] = None
    by_method: dict[str, list[str]] = {}  # "fit" has "fit, 1 round" and "fit, defaults"
    for call in dict.fromkeys(call for ratios in columns.values() for call in ratios):
        by_method.setdefault(call.partition(",")[0], []).append(call)
    lines = [
        [call, *(words.span(ratios.get(call, []), words.times) for ratios in columns.values())]
        for method in by_method.values()
        for call in method
    ]
    caption = (
        "The fastest rival's time over ours for a whole Python call, from the least to the greatest over all sizes. "
        f"Below 1× we lose. The fastest rivals were {', '.join(rivals)}. {provenance_of(runs)}"
    )
    return Table(["Call", *columns], lines, caption, range(1, len(columns) + 1))


def best_of(table: PaperTable, column: str, names: Sequence[str]) -> tuple[str, str]:
    """Of those implementations, the one with the least figure in the column, and the text of that figure."""
    at = table.columns.index(column)
    lines = [(cells, text) for cells, text in zip(table.rows, table.text, strict=True) if text[0] in names]
    _, text = min(lines, key=lambda line: figure if isinstance(figure := line[0][at], int | float) else inf)
    return text[0], text[at]


def quality(runs: Sequence[Results]) -> Table:
    """A line for each problem and device, with the engine beside the best rival on that device."""
    lines = []
    for run in runs:
        for hardware, engine in ENGINE.items():
            rivals = [row.series.name for row in run.rows if row.hardware == hardware and row.series.name != engine]
            for table in run.tables:
                names = {text[0] for text in table.text}
                if engine not in names or names.isdisjoint(rivals):
                    continue
                fields = cases.without_hash(table.title.partition(": ")[2]).split(" ")
                problem = " ".join(one for one in fields if one not in ("type=float32", "on=cpu", "on=gpu"))
                lines.append([device_of(run, hardware), problem])
                for column in ("within 1%", "least inertia, over the best"):
                    rival, figure = best_of(table, column, rivals)
                    named = f"{figure} ({rival})" if figure[0].isdigit() else figure
                    lines[-1] += [best_of(table, column, [engine])[1], named]
    head = ["Device", "Problem", "Our time", "Quickest rival", "Our inertia", "Lowest rival"]
    caption = (
        "The time from host memory to labels that comes within 1% of the best inertia found, "
        f"and the least inertia at any setting, over that best. {provenance_of(runs)}"
    )
    return Table(head, lines, caption, range(2, 6))


def targets(machines: Sequence[Machine]) -> Table:
    """A line for each experiment and implementation that has targets. A target counts once for each of its cases."""
    lines = []
    for machine in machines:
        for results in machine.experiments:
            found = [one for one in (publishable(results, one) for one in results.targets) if one.measured]
            for impl in dict.fromkeys(one.impl for one in found):
                own = [one for one in found if one.impl == impl]
                over = [one.measured.value for one in own if one.measured and is_over_a_library(one)]
                met = f"{sum(one.verdict == 'met' for one in own)} of {len(own)}"
                lines.append([machine.name, results.name, impl, words.span(over, words.times), met])
    head = ["Machine", "Experiment", "Implementation", "Speedup over libraries", "Targets met"]
    runs = [results for machine in machines for results in machine.experiments if results.targets]
    caption = f"A speedup is over the fastest library that its target names. {provenance_of(runs)}"
    return Table(head, lines, caption, range(3, 5))
