"""The tables of an experiment's rows."""

from collections.abc import Iterable, Sequence

from . import cases, words
from .model import Case, Metric, Results, Row, Scalar, Series
from .table import Table

PHASES = ("load", "solve", "fetch")
LAUNCH = Metric("launch")
FOOTNOTES = {
    words.SINGLE: "From a single sample.",
    "†": "Its inertia is more than 1% from the reference's, or its distances more than 1e-5.",
    "§": "Approximate: it is not held to the contract, and has no speedup of its own.",
    "‡": "The machine was disturbed.",
}


def footnotes(text: str) -> list[str]:
    """For the flags that occur in `text`."""
    return [f"{flag} {meaning}" for flag, meaning in FOOTNOTES.items() if flag in text]


def with_footnotes(caption: str, lines: Iterable[Iterable[str]]) -> str:
    """For the flags in these cells."""
    return " ".join(filter(None, [caption, *footnotes("".join(cell for line in lines for cell in line))]))


def gaps(runs: Sequence[Results]) -> list[str]:
    """A sentence for each run that did not finish."""
    return [f"Rows are missing from {run.name} on {run.hardware}." for run in runs if not run.complete]


def provenance(results: Results) -> str:
    origin = f"{results.hardware}; {results.profile} profile, commit {results.build.get('commit')}, {results.date}."
    return " ".join([origin, *gaps([results])])


def method(results: Results) -> str:
    """A caption that can stand alone in a paper."""
    timed = [row for row in results.rows if row.time()]
    varying = cases.varying([case.fields for case in results.cases])
    shared = [name for name in (*cases.SIZES, "type", "start", "max_iter") if name not in varying]
    setting = cases.label(results.cases[0].fields, shared) if results.cases else ""
    scope = "Total covers load, solve and fetch, from host memory to the answer in host memory"
    if results.metric.phase == "solve":
        scope = "Solve leaves out allocation and the copies to and from the device"
    speedups = f", with the speedup over {results.baseline} in brackets" if any(row.speedup for row in timed) else ""
    checked = dict.fromkeys(words.scalar(row.details["checked"]) for row in timed if "checked" in row.details)
    samples = words.span([len(row.samples) for row in timed], words.scalar)
    parts = [
        f"{results.name}: {results.title}" + (f" ({setting})." if setting else "."),
        f"Median {results.metric.name} of {samples} samples after a warm-up{speedups}. {scope}.",
        (
            "Each answer's inertia was worked out afresh"
            if results.ladder
            else "Every answer was checked against a reference"
        )
        + (f" (on large cases: {'; '.join(checked)})." if checked else "."),
    ]
    parts += footnotes("".join(row.flags for row in timed))
    if any(row.time(LAUNCH) for row in timed):
        parts.append("Launch time ends before the GPU has done the work, so it is no speedup that a user can get.")
    if any(row.published for row in timed):
        parts.append(f"Published figures: {results.paper} (hardware: {results.paper_hardware or 'not stated'}).")
    return " ".join([*parts, f"Measured on {provenance(results)}"])


def time_text(row: Row | None, metric: Metric) -> str:
    """The time with its flags, or what went wrong."""
    if row is None or row.status == "skipped":
        return words.NOTHING
    if time := row.time(metric):
        return words.seconds(time.value) + row.flags
    return words.NOTHING if row.outcome == "ok" else row.outcome


def time_cell(results: Results, case: Case, series: Series) -> str:
    row = case.rows.get(series)
    text = time_text(row, results.metric)
    if row is None or not row.time(results.metric):
        return text
    speedup = case.speedup(row, results.baseline, results.metric)
    if speedup and speedup.value != 1:
        text += f" ({words.value(speedup, words.times)})"
    return text + (f", mean {words.seconds(row.mean)}" if results.problem == "nearest" and row.mean else "")


def summary(results: Results) -> Table:
    """As a paper would print it: a line for each case, the published figures beside ours."""
    shown = [case for case in results.cases if any(row.status != "skipped" for row in case.rows.values())]
    names = cases.telling(results)
    published = list(dict.fromkeys(name for row in results.rows for name in row.published))
    tried = list(dict.fromkeys(row.series for row in results.rows if row.status != "skipped"))
    launched = list(dict.fromkeys(row.series for row in results.rows if row.time(LAUNCH)))
    lines = []
    for case in shown:
        own = cases.own_fields(case.fields)
        launches = {row.series: time for row, time in case.times(LAUNCH)}
        lines.append(
            [words.scalar(own.get(name, "")) for name in names]
            + [words.scalar(case.published.get(name, words.NOTHING)) for name in published]
            + [time_cell(results, case, series) for series in tried]
            + [words.value(launches.get(series), words.seconds) for series in launched]
        )
    head = names + [f"published {name}" for name in published] + [series.label for series in tried]
    head += [f"{series.label}, launch calls only" for series in launched]
    numeric = range(1 if names[0] == "dataset" else 0, len(head))
    return Table(head, lines, method(results), numeric).without_empty_columns()


def remarks(row: Row) -> str:
    details = []
    for name, value in row.details.items():
        is_time = name.endswith("seconds") and isinstance(value, float)
        details.append(f"{name} {words.seconds(float(value)) if is_time else words.scalar(value)}")
    differ = [f"{words.number(100 * row.labels_differ)}% of labels differ"] if row.labels_differ else []
    details += [f"{name} {words.scalar(value)}" for name, value in row.counters.items()]
    if row.approximate and row.inertia is not None:
        ratio = row.inertia_ratio
        differ.append(f"{ratio:.4f} of the reference's inertia" if ratio else f"inertia {row.inertia:.6g}")
    if row.held_out_loss is not None:
        differ.append(f"held-out loss {row.held_out_loss:.6g}")
    if row.imbalance and row.largest_over_mean:
        differ.append(f"imbalance {row.imbalance:.3f}, largest cluster {words.times(row.largest_over_mean)} the mean")
    return "; ".join(differ + details + row.disturbed)


def detail(results: Results) -> Table:
    names = cases.telling(results)
    lines = [
        [
            cases.label(row.case, names),
            row.series.label,
            words.value(time, words.seconds),
            words.interval(time, words.seconds),
            words.seconds(row.mean) if row.mean else "",
            *(words.value(row.seconds.get(phase), words.seconds) for phase in PHASES),
            "" if row.iterations is None else str(row.iterations),
            words.value(row.time(Metric("solve", True)), words.seconds),
            words.value(row.speedup, words.times),
            words.interval(row.speedup, words.times),
            row.verdict,
            {"gpu": "GPU", "cpu": "CPU", "software": "CPU"}.get(row.hardware, "") + (row.device and f" ({row.device})"),
            remarks(row),
        ]
        for row in results.rows
        if (time := row.time())
    ]
    head = ["case", "implementation", "total", "95% interval", "mean", *PHASES, "rounds", "solve per round"]
    head += ["speedup", "95% interval", "answer", "ran on", "remarks"]
    caption = "Medians. An interval needs six samples. Speedups are of total time."
    caption = with_footnotes(caption, [line[2:3] for line in lines])
    return Table(head, lines, caption, range(2, 12)).without_empty_columns()


def omissions(results: Results) -> Table:
    """What has no time, and why: failures first, and one line for each reason."""
    names = cases.telling(results)
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in sorted(results.rows, key=lambda row: row.status == "skipped"):
        if row.status != "ok":
            groups.setdefault((row.outcome, row.reason), []).append(row)
    lines = []
    for (status, reason), rows in groups.items():
        where = dict.fromkeys(cases.label(row.case, names) for row in rows)
        who = "; ".join(dict.fromkeys(row.series.label for row in rows))
        lines.append([status, who, "; ".join(where) if len(where) <= 2 else f"{len(where)} cases", reason])
    return Table(["status", "implementation", "case", "why"], lines)


def records(results: Results) -> list[dict[str, Scalar | None]]:
    """Every row in plain numbers, for CSV."""
    names = dict.fromkeys(name for case in results.cases for name in case.fields)
    found = []
    for row in results.rows:
        record: dict[str, Scalar | None] = {name: row.case.get(name) for name in names}
        record |= {"impl": row.series.impl, "ranks": row.series.ranks, "hardware": row.hardware, "status": row.status}
        record |= {
            "verdict": row.verdict,
            "reason": row.reason,
            "iterations": row.iterations,
            "samples": len(row.samples),
        }
        if row.time():
            estimates = {f"{phase}_seconds": time for phase, time in sorted(row.seconds.items(), reverse=True)}
            for name, one in (estimates | ({"speedup": row.speedup} if row.speedup else {})).items():
                record |= {name: one.value, f"{name}_low": one.low, f"{name}_high": one.high}
            record["total_seconds_mean"] = row.mean
            record |= {f"{phase}_seconds_per_round": time for phase, time in row.per_round.items()}
        record |= {"inertia": row.inertia, "inertia_ratio": row.inertia_ratio, "self_timed": row.series.self_timed}
        if results.ladder:
            record |= {name: getattr(row, name) for name in ("held_out_loss", "imbalance", "largest_over_mean")}
        record |= {f"counter_{name}": value for name, value in row.counters.items()}
        record |= {f"published_{name}": value for name, value in row.published.items()}
        found.append(record | {f"details_{name}": value for name, value in row.details.items()})
    return found
