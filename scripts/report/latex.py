"""A table as LaTeX that pdflatex compiles, in 9 pt type, within the width of a page.

Nothing is scaled. Long cells wrap, and columns that still do not fit go into further blocks below, each of which
repeats the columns that tell the rows apart. The widths come from Computer Modern's, rounded up.
"""

import itertools
import math
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from .table import Table
from .words import BARS

PAGE = 345.0  # points: the text of the article class, which is as narrow as one-column pages come
LINES_ON_A_PAGE = 44
CAPTION = 250.0  # the width of a longtable's caption, in the units of `width_of`
WRAPPED = 85.0  # a column that is wider wraps, and gets at least this
GAP = 7.0  # between columns
ROOM = PAGE + GAP - 5  # for columns with a gap each, less a little for kerning
EM = 9.25  # of the 9 pt font
STYLE = rf"\fontsize{{9}}{{11}}\selectfont\tabcolsep={GAP / 2}pt"

SYMBOLS = (
    {character: "\\" + character for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\`{}",
        "[": "{[}",  # after \\ it would open an optional argument
        "*": "{*}",
        "×": r"$\times$",
        "µ": r"$\mu$",
        "–": "--",
        "—": "---",
        "…": r"\dots{}",
        "·": r"$\cdot$",
        "‘": "`",
        "’": "'",
        "“": "``",
        "”": "''",
        "†": r"$\dagger$",
        "§": r"$\mathsection$",
        "‡": r"$\ddagger$",
        "ß": r"\ss{}",
        "ø": r"\o{}",
        "ł": r"\l{}",
    }
    | {bar: rf"\rule{{2.4pt}}{{{height}pt}}" for height, bar in enumerate(BARS, 1)}
)
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
EMS = {0.28: " .,:;!'|[]il·" + BARS, 0.4: "-()fjtrsI", 0.5: "0123456789*/–aceogz", 0.56: "bdhknpquvxy†‡§", 1.2: "MW—…"}
WIDTHS = {character: EM * ems for ems, characters in EMS.items() for character in characters}


def spelled(character: str) -> str:
    """pdflatex stops at a character that its fonts lack, so such a one is given by its number."""
    if character in SYMBOLS or character.isascii():
        return SYMBOLS.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in ACCENTS:
        return rf"\{ACCENTS[accents[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"


def width_of(text: str) -> float:
    shown = "".join(spelled(one) if spelled(one).startswith("(U+") else one for one in text)
    return sum(WIDTHS.get(character, 0.84 * EM) for character in shown)


def latex_text(text: str, width: float = math.inf) -> str:
    """A word that is wider than `width` may break anywhere."""

    def word(letters: str) -> str:
        joint = r"\hspace{0pt plus 1pt}" if width_of(letters) > width else ""
        # Two hyphens, as in --require, would join into a dash.
        return "-{}".join(joint.join(map(spelled, part)) for part in re.split("-(?=-)", letters))

    return " ".join(map(word, text.split(" ")))


@dataclass
class Column:
    heading: str
    cells: list[str]
    side: str

    def __post_init__(self) -> None:
        """A heading takes lines that are little wider than the cells."""
        letters = max([10, *map(len, self.cells)])
        self.lines = textwrap.wrap(self.heading, letters, break_long_words=False, break_on_hyphens=False)
        self.width = max(map(width_of, [*self.lines, *self.cells]), default=0)
        self.least = min(self.width, WRAPPED) + GAP

    def set_in(self, room: float) -> list[str]:
        """The heading and the cells."""
        if self.width <= room:
            stack = r"\\".join(map(latex_text, self.lines))
            heading = rf"\shortstack[{self.side}]{{{stack}}}" if len(self.lines) > 1 else stack
            return [heading, *map(latex_text, self.cells)]
        ragged = r"\raggedleft" if self.side == "r" else r"\raggedright"
        share = math.floor(1000 * room / PAGE) / 1000
        return [
            rf"\parbox[{'t' if row else 'b'}]{{{share}\linewidth}}{{{ragged} {latex_text(text, room)}\strut}}"
            for row, text in enumerate([self.heading, *self.cells])
        ]


@dataclass
class Block:
    """Columns that stand side by side."""

    columns: list[Column]

    @property
    def rooms(self) -> list[float]:
        """What the page has to spare goes to the columns that wrap, by how much each lacks."""
        spare = ROOM - need(self.columns)
        lacks = [max(column.width - WRAPPED, 0) for column in self.columns]
        share = min(1, spare / sum(lacks)) if any(lacks) else 1
        return [one.width - (1 - share) * lack for one, lack in zip(self.columns, lacks, strict=True)]

    @property
    def height(self) -> int:
        """In lines, generously."""
        lines = [
            [1 if width_of(cell) <= room else math.ceil(1.3 * width_of(cell) / room) for cell in column.cells]
            for column, room in zip(self.columns, self.rooms, strict=True)
        ]
        body: int = sum(map(max, zip(*lines, strict=True)))
        return 2 + max(len(column.lines) for column in self.columns) + body

    def text(self, environment: str, caption: str = "") -> list[str]:
        cells = [column.set_in(room) for column, room in zip(self.columns, self.rooms, strict=True)]
        head, *rows = [" & ".join(row) + r" \\" for row in zip(*cells, strict=True)]
        top = [r"\toprule", head, r"\midrule"]
        if environment == "longtable":
            top = [*filter(None, [caption]), *top, r"\endfirsthead", *top, r"\endhead"]
        opening = rf"\begin{{{environment}}}{{@{{}}{''.join(column.side for column in self.columns)}@{{}}}}"
        return [opening, *top, *rows, r"\bottomrule", rf"\end{{{environment}}}"]


def need(columns: Sequence[Column]) -> float:
    return sum(column.least for column in columns)


def packed(columns: Sequence[Column], room: float) -> list[list[Column]]:
    """Neighbours whose headings begin with the same word, as a published figure's and ours do, stay together."""
    groups: list[list[Column]] = [[]]
    for _, found in itertools.groupby(columns, lambda column: column.heading.split()[:1]):
        alike = list(found)
        for unit in [alike] if need(alike) <= room else [[column] for column in alike]:
            if need(groups[-1] + unit) > room:
                groups.append([])
            groups[-1] += unit
    return groups


def blocks_of(table: Table) -> list[Block]:
    columns = [
        Column(heading, [row[i] for row in table.rows], "r" if i in table.numeric else "l")
        for i, heading in enumerate(table.head)
    ]
    if need(columns) <= ROOM:
        return [Block(columns)]
    telling = (i for i in range(1, len(columns)) if len({tuple(row[:i]) for row in table.rows}) == len(table.rows))
    count = next(telling, len(columns))
    keys, others = columns[:count], columns[count:]
    if need(keys) > PAGE / 2:
        keys, others = [Column("row", [str(i + 1) for i in range(len(table.rows))], "r")], columns
    return [Block(keys + group) for group in packed(others, ROOM - need(keys))]


def as_latex(table: Table, label: str) -> str:
    """A float if it fits on a page, and otherwise a longtable for each block."""
    blocks = blocks_of(table)
    caption = rf"\caption{{{latex_text(table.caption, CAPTION)}}}\label{{{label}}}"
    if sum(block.height for block in blocks) + width_of(table.caption) / CAPTION <= LINES_ON_A_PAGE:
        body = "\n\\par\\medskip\n".join("\n".join(block.text("tabular")) for block in blocks)
        return "\n".join(
            ["% Needs booktabs.", r"\begin{table}\centering", caption, STYLE + r"\medskip", body, "\\end{table}\n"]
        )
    lines = ["% Needs booktabs and longtable.", "{" + STYLE, *blocks[0].text("longtable", caption + r" \\")]
    for block in blocks[1:]:
        lines += [r"\addtocounter{table}{-1}", *block.text("longtable")]
    return "\n".join([*lines, "}\n"])
