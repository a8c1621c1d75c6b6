"""A table of text, as Markdown, HTML and CSV. Each escapes every cell, so names stay text."""

import csv
import html
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .model import Scalar

LONG_TEXT = 40  # a cell of more characters is wrapped


@dataclass
class Table:
    head: list[str]
    rows: list[list[str]]
    caption: str = ""
    numeric: range = range(0)  # the columns set flush right

    def without_empty_columns(self) -> "Table":
        keep = [i for i in range(len(self.head)) if any(row[i] not in ("", "–") for row in self.rows)]
        numeric = range(sum(i < self.numeric.start for i in keep), sum(i < self.numeric.stop for i in keep))
        return Table([self.head[i] for i in keep], [[row[i] for i in keep] for row in self.rows], self.caption, numeric)


def markdown_text(text: str) -> str:
    return html.escape(re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text), quote=False)


def as_markdown(table: Table) -> str:
    rule = ["--:" if i in table.numeric else "---" for i in range(len(table.head))]
    head, *rows = [[markdown_text(cell) for cell in row] for row in [table.head, *table.rows]]
    text = "".join(f"| {' | '.join(row)} |\n" for row in [head, rule, *rows])
    return text + (f"\n{markdown_text(table.caption)}\n" if table.caption else "")


def as_html(table: Table) -> str:
    def line(tag: str, row: list[str]) -> str:
        cells = []
        for i, cell in enumerate(row):
            kind = " class=n" if i in table.numeric else " class=long" if len(cell) > LONG_TEXT else ""
            cells.append(f"<{tag}{kind}>{html.escape(cell)}")
        return "<tr>" + "".join(cells) + "\n"

    body = "".join(line("td", row) for row in table.rows)
    caption = f"<p class=note>{html.escape(table.caption)}</p>" if table.caption else ""
    return f"<div class=scroll tabindex=0><table><thead>{line('th', table.head)}<tbody>{body}</table></div>{caption}"


def rows_as_csv(rows: Iterable[Iterable[Scalar | None]]) -> str:
    def cell(value: Scalar | None) -> Scalar | None:
        # A spreadsheet would run such text as a formula.
        return "'" + value if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return out.getvalue()


def as_csv(records: Sequence[dict[str, Scalar | None]]) -> str:
    names = list(dict.fromkeys(name for record in records for name in record))
    return rows_as_csv([names, *([record.get(name) for name in names] for record in records)])
