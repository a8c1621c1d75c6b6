"""A table of text, and its four formats. Each escapes every cell, so names stay text."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .model import Scalar

LATEX = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after \\ it would open an optional argument
    "*": "{*}",
    "×": r"$\times$",
    "µ": r"$\mu$",
    "–": "--",
    "†": r"\dag{}",
    "§": r"\S{}",
    "‡": r"\ddag{}",
}
ROWS_ON_A_PAGE = 40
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


def latex_text(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in text)


def latex_column(table: Table, index: int) -> tuple[str, str]:
    """Its alignment, and its heading in lines little wider than its cells."""
    width = max((len(row[index]) for row in table.rows), default=0)
    side = "r" if index in table.numeric else "l"
    lines = textwrap.wrap(table.head[index], max(width, 10), break_long_words=False, break_on_hyphens=False)
    heading = r"\\".join(map(latex_text, lines))
    return "p{6cm}" if width > LONG_TEXT else side, rf"\shortstack[{side}]{{{heading}}}" if len(lines) > 1 else heading


def as_latex(table: Table) -> str:
    laid_out = [latex_column(table, i) for i in range(len(table.head))]
    columns = "".join(alignment for alignment, _ in laid_out)
    head = " & ".join(heading for _, heading in laid_out) + r" \\"
    rows = [" & ".join(map(latex_text, row)) + r" \\" for row in table.rows]
    caption = rf"\caption{{{latex_text(table.caption)}}}"
    if len(rows) > ROWS_ON_A_PAGE:
        opening = ["% Needs booktabs and longtable.", rf"{{\scriptsize\tabcolsep=2pt\begin{{longtable}}{{{columns}}}"]
        opening += [caption + r" \\", r"\toprule", head, r"\midrule\endfirsthead\toprule", head, r"\midrule\endhead"]
        closing = [r"\end{longtable}}"]
    else:
        opening = ["% Needs booktabs and graphicx.", r"\begin{table}\centering", caption]
        opening += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        opening += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule"]
        closing = [r"\end{tabular}}", r"\end{table}"]
    return "\n".join([*opening, *rows, r"\bottomrule", *closing, ""])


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
