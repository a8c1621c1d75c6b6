"""Reads results folders. Everything that a file says is treated as a user's text."""

import json
import math
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .model import Case, Estimate, Fields, Finding, Machine, PaperTable, Results, Row, Scalar, Series

# Neither XML, LaTeX nor a table's cell can hold these.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class InputError(Exception):
    pass


def text(value: Any) -> str:
    return "" if value is None else UNPRINTABLE.sub(" ", str(value))


def figure(value: Any) -> float | None:
    if value is not None and (isinstance(value, str) or not math.isfinite(value)):
        raise ValueError(f"{value!r} stands where a number should")
    return None if value is None else float(value)


def scalar(value: Any) -> Scalar:
    return value if isinstance(value, int | float) else text(value)


def fields(source: Any) -> Fields:
    return {text(key): scalar(value) for key, value in source.items()}


def estimate(source: Any, value: str, low: str = "low", high: str = "high") -> Estimate | None:
    middle, single = figure(source.get(value)), len(source.get("samples", [])) == 1
    return None if middle is None else Estimate(middle, figure(source.get(low)), figure(source.get(high)), single)


def read_row(source: Any, on_cpu: dict[str, str], self_timed: set[str], shared_gpus: int) -> Row:
    phases = source["seconds"]
    total = phases.get("total", {})
    return Row(
        case=fields(source["case"]),
        series=Series(
            text(source["impl"]),
            int(source["ranks"]) if "ranks" in source else None,
            on_cpu.get(source["impl"], ""),
            source["impl"] in self_timed,
            shared_gpus,
        ),
        status=text(source["status"]),
        reason=text(source.get("reason")),
        verdict=text(source.get("verdict")),
        iterations=None if source.get("iterations") is None else int(source["iterations"]),
        seconds={text(name): time for name, phase in phases.items() if (time := estimate(phase, "median"))},
        per_round={name: figure(time) or 0 for name, time in source.get("seconds_per_round", {}).items()},
        mean=figure(total.get("mean")),
        samples=[figure(sample) or 0 for sample in total.get("samples", [])],
        speedup=estimate(source.get("speedup") or {}, "total", "total_low", "total_high"),
        labels_differ=figure(source.get("labels_differ")),
        hardware=text(source.get("hardware")),
        device=text(source.get("device")),
        inertia=figure(source.get("inertia")),
        inertia_ratio=figure(source.get("inertia_ratio")),
        held_out_loss=figure(source.get("held_out", {}).get("loss")),
        imbalance=figure(source.get("imbalance")),
        largest_over_mean=figure(source.get("largest_over_mean")),
        counters={text(name): figure(one["median"]) or 0 for name, one in source.get("counters", {}).items()},
        disturbed=[text(cause) for cause in source.get("disturbed", [])],
        details=fields(source.get("details", {})),
        published=fields(source.get("published", {})),
    )


def read_cases(rows: Any) -> list[Case]:
    on_cpu = {}
    for row in rows:
        if row.get("hardware") == "software":
            on_cpu[row["impl"]] = "software, no GPU"
        elif row.get("hardware") == "cpu" and row["impl"] == "mpi-agents":
            on_cpu[row["impl"]] = "no GPU"
    self_timed = {row["impl"] for row in rows if row.get("self_timed")}
    shared_gpus = {
        (row["impl"], row["ranks"]): int(gpus)
        for row in rows
        if 0 < (gpus := row.get("details", {}).get("gpus", 0) if "ranks" in row else 0) < row["ranks"]
    }
    cases: dict[frozenset[Any], Case] = {}
    for source in rows:
        row = read_row(source, on_cpu, self_timed, shared_gpus.get((source["impl"], source.get("ranks")), 0))
        cases.setdefault(frozenset(row.case.items()), Case(row.case, {})).rows[row.series] = row
    return list(cases.values())


def read_finding(source: Any) -> Finding:
    return Finding(
        text=text(source["text"]),
        impl=text(source.get("impl")),
        case=fields(source["case"]),
        measure=text(source.get("measure", "speedup")),
        reduce=text(source.get("reduce", "each")),
        phase=text(source.get("phase", "total")),
        over=text(source.get("over")),
        published=figure(source["published"]),
        published_high=figure(source.get("published_high")),
        measured=estimate(source, "measured"),
        rule=text(source.get("rule")),
        verdict=text(source["verdict"]),
        reason=text(source.get("reason")),
        why=text(source.get("why")),
    )


def read_table(source: Any) -> PaperTable:
    table = PaperTable(
        title=text(source["title"]),
        columns=[text(column) for column in source["columns"]],
        rows=[[None if cell is None else scalar(cell) for cell in row] for row in source["rows"]],
        text=[[text(cell) for cell in row] for row in source.get("text", source["rows"])],
        note=text(source.get("note")),
    )
    if {*map(len, table.rows), *map(len, table.text)} - {len(table.columns)}:
        raise ValueError(f'a row of the table "{table.title}" does not have {len(table.columns)} cells')
    return table


def mark_single_samples(results: Results) -> Results:
    """A speedup or a finding with no interval rests on a single sample if one of the rows behind it has no more."""
    for case in results.cases:
        single = {row.series.name for row in case.rows.values() if len(row.samples) == 1}
        for row in case.rows.values():
            if row.speedup and row.series.name != results.baseline and {row.series.name, results.baseline} & single:
                row.speedup = replace(row.speedup, single=True)
    for one in results.claims + results.targets + results.context:
        if one.measured and one.measured.low is None and any(len(row.samples) == 1 for row in results.rows_behind(one)):
            one.measured = replace(one.measured, single=True)
    return results


def read_results(source: Any) -> Results:
    if source["schema"] != 1:
        raise ValueError(f"its schema is {source['schema']}, and this report reads 1; update kmbench")
    machine = source["machine"]
    return Results(
        name=text(source["experiment"]),
        title=text(source.get("title")),
        paper=text(source.get("paper")),
        paper_hardware=text(source.get("paper_hardware")),
        problem=text(source.get("problem", "kmeans")),
        profile=text(source.get("profile")),
        baseline=text(source.get("baseline")),
        label=text(source.get("label")),
        ladder=[text(name) for name in source.get("ladder", [])],
        began=text(source.get("date")),
        complete=bool(source.get("complete", True)),
        processor=text(machine["cpu"]),
        threads=int(machine["threads"]),
        gpu=text(machine["gpu"]),
        build=fields(source["build"]),
        notices=[text(notice) for notice in source.get("notices", [])],
        cases=read_cases(source["rows"]),
        claims=[read_finding(one) for one in source["claims"]],
        targets=[read_finding(one) for one in source.get("targets", [])],
        context=[read_finding(one) for one in source.get("context", [])],
        tables=[read_table(one) for one in source.get("tables", [])],
    )


def load_file(path: Path) -> Results | None:
    try:
        source = json.loads(path.read_bytes())
        if not isinstance(source, dict) or not {"rows", "experiment"} & source.keys():
            print(f"report: passing over {path}, which is not a results file", file=sys.stderr)
            return None
        return mark_single_samples(read_results(source))
    except KeyError as error:
        raise InputError(f"{path}: the field {error} is missing; see results.schema.json") from error
    except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as results: {error}") from error


def load_machine(folder: Path) -> Machine:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; name one that `kmbench run --out` wrote")
    experiments = [results for path in sorted(folder.glob("*.json")) if (results := load_file(path))]
    if not experiments:
        raise InputError(f"{folder} holds no results; `kmbench run --out` writes some")
    experiments.sort(key=lambda results: not results.paper)
    return Machine(text(folder.resolve().name), experiments)


def parts_of(folder: Path) -> list[Path]:
    """The folder if it has a JSON file, or else its subfolders that have one, with 2 before 16."""
    parts = {path.parent for path in [*folder.glob("*.json")] or folder.glob("*/*.json")}
    return sorted(parts, key=lambda part: (len(part.name), part.name))


def load_runs(folders: Sequence[Path]) -> list[Machine]:
    return [load_machine(part) for folder in folders for part in parts_of(folder) or [folder]]
