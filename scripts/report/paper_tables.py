"""Each paper's own tables, which the harness has filled in, with captions that can stand alone."""

from . import words
from .model import PaperTable, Results
from .row_tables import provenance
from .table import Table


def captioned(results: Results, table: PaperTable) -> Table:
    parts = [f"{table.title}.", table.note]
    if results.paper:
        parts.append(f"Published by {results.paper} (hardware: {results.paper_hardware or 'not stated'}).")
    if any(words.NOTHING in row for row in table.text):
        parts.append(f"{words.NOTHING} marks a cell with no figure.")
    parts += results.notices
    parts.append(f"Measured on {provenance(results)}")
    return Table(table.columns, table.text, " ".join(filter(None, parts)), range(len(table.columns)))


def all_of(results: Results) -> list[Table]:
    return [captioned(results, table) for table in results.tables]
