"""The docs' tables of the tuned code: against its peers, and on more and more threads."""

from collections.abc import Sequence

from . import cases, words
from .findings import SAMPLES_TO_PUBLISH
from .model import TOTAL, Case, Metric, Results, Series
from .row_tables import footnotes, provenance, time_text
from .table import Table

TUNED_CPU = Series("tuned-cpu")
DEVICES = {"gpu": (Series("tuned-cuda"), Metric("solve", True)), "cpu": (TUNED_CPU, Metric("total", True))}


def against_peers(results: Results, case: Case, device: str) -> list[str]:
    """The tuned code's time, the fastest peer on the same device, the ratio of their times, and its target."""
    tuned, metric = DEVICES[device]
    row = case.rows.get(tuned)
    own = row.time(metric) if row else None
    rivals = [
        (other, time)
        for other, time in case.times(metric)
        if other.hardware == device and not other.approximate and not other.series.impl.startswith("tuned-")
    ]
    name = ratio = words.NOTHING
    if rivals:
        peer, time = min(rivals, key=lambda pair: pair[1].value)
        name, ratio = peer.series.label + peer.flags, words.value(own and time.over(own), words.times)
        if len(peer.samples) < SAMPLES_TO_PUBLISH:
            return [time_text(row, metric), name, "too few samples", words.NOTHING]
    targets = [
        f"{one.rule}: {one.verdict}"
        for one in results.targets
        if (one.impl, one.case, one.measure, one.phase) == (tuned.impl, case.fields, "speedup_per_round", metric.phase)
    ]
    return [time_text(row, metric), name, ratio, "; ".join(targets) or words.NOTHING]


def peers(results: Results, only: str | None = None) -> Table:
    tried = [row for row in results.rows if row.status != "skipped"]
    wanted = [only] if only else list(DEVICES)
    devices = [device for device in wanted if any(row.series == DEVICES[device][0] for row in tried)]
    head, measures = ["Case"], []
    for device in devices:
        tuned, metric = DEVICES[device]
        head += [tuned.label, f"Fastest {device.upper()} peer", "Ratio", "Target"]
        measures.append(f"{metric.name} on the {device.upper()}")
    lines = [
        [cases.full_label(results, case.fields)]
        + [cell for device in devices for cell in against_peers(results, case, device)]
        for case in results.cases
        if devices and any(row.case == case.fields for row in tried)
    ]
    caption = f"Median {', and '.join(measures)}. The ratio is the time of the fastest peer that ran over ours."
    notes = footnotes("".join(cell for line in lines for cell in line))
    return Table(head, lines, " ".join([caption, *notes, f"Measured on {provenance(results)}"]))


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
    notes = footnotes("".join(cell for line in lines.values() for cell in line))
    machine = f"Measured on {' and '.join(dict.fromkeys(run.processor for run in runs))}."
    return Table(head, list(lines.values()), " ".join([caption, *notes, machine]), range(1, len(head)))
