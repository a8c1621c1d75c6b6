"""The report's files, and putting them in a folder that may hold other things."""

from collections.abc import Sequence
from pathlib import Path

from . import findings, history, paper_tables, row_tables, words
from .history import History
from .latex import as_latex
from .load import InputError
from .model import Machine, Picture, Results
from .page import page
from .table import Table, as_csv, as_markdown, rows_as_csv

Files = dict[str, str | bytes]
MANIFEST = ".report-files"


def picture_files(stem: str, picture: Picture) -> Files:
    return {f"{stem}.svg": picture.svg, f"{stem}.png": picture.png, f"{stem}.pdf": picture.pdf}


def table_files(stem: str, tables: Sequence[Table]) -> Files:
    tables = [table for table in tables if table.rows]
    label = "tab:" + stem.replace("/", ":")
    latex = [as_latex(table, label + (f"-{i}" if i > 1 else "")) for i, table in enumerate(tables, 1)]
    return {f"{stem}.md": "\n".join(map(as_markdown, tables)), f"{stem}.tex": "\n".join(latex)} if tables else {}


def experiment_files(folder: str, results: Results) -> Files:
    files = table_files(f"{folder}/times", [row_tables.summary(results)])
    files[f"{folder}/times.csv"] = as_csv(row_tables.records(results))
    if groups := findings.groups(results, results.claims + results.targets + results.context):
        files |= table_files(f"{folder}/findings", [findings.listing(group) for group in groups])
        files[f"{folder}/findings.csv"] = as_csv(findings.records(results))
    files |= table_files(f"{folder}/paper", paper_tables.all_of(results))
    tables: set[str] = set()
    for table in results.tables:
        files[f"{folder}/{words.slug('paper', tables)}.csv"] = rows_as_csv([table.columns, *table.rows])
    pictures: set[str] = set()
    for picture in results.pictures:
        files |= picture_files(f"{folder}/{words.slug(picture.name, pictures)}", picture)
    return files


def report_files(machines: Sequence[Machine], notice: str, past: Sequence[History] = ()) -> Files:
    """The first machine's files lie at the top, so that links to them hold when others are added."""
    scorecard = findings.scorecard(machines)
    files = table_files("scorecard", [scorecard])
    if scorecard.rows:
        files["scorecard.csv"] = rows_as_csv([scorecard.head, *scorecard.rows])
    files["index.html"] = page(machines, notice, past)
    names: set[str] = set()
    for one in past:
        stem = "history/" + words.slug(one.experiment, names)
        files |= table_files(stem, [history.table(one)]) | {f"{stem}.csv": as_csv(history.records(one))}
        for picture in one.pictures:
            files |= picture_files("history/" + words.slug(one.experiment + "-case", names), picture)
    taken = {"history"} if past else set()
    for machine in machines:
        prefix = "" if machine is machines[0] else words.slug(machine.name, taken) + "/"
        own = set() if prefix else taken
        if machine.headline:
            files |= picture_files(prefix + "headline", machine.headline)
        for results in machine.experiments:
            files |= experiment_files(prefix + words.slug(results.name, own), results)
    return files


def write(folder: Path, files: Files) -> None:
    """Replaces the last report, by its manifest, and touches nothing else."""
    manifest = folder / MANIFEST
    before = set(manifest.read_text().splitlines()) if manifest.exists() else set()
    for name in sorted(files.keys() - before):
        if (folder / name).exists():
            raise InputError(f"{folder / name} is not from an earlier report; move it, or write the report elsewhere")
    folder.mkdir(parents=True, exist_ok=True)
    for name in before - files.keys():
        if (stale := folder / name).is_file() and stale.resolve().is_relative_to(folder.resolve()):
            stale.unlink()
    manifest.write_text("".join(f"{name}\n" for name in sorted(files)))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
