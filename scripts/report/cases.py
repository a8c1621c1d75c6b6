"""Finds the shape of an experiment in its cases, so that no experiment needs code of its own."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from . import words
from .model import Case, Fields, Results

SIZES = ("dataset", "n", "d", "k")
GRID = ("n", "k", "d")
LINES_FOR_AN_AXIS = 6  # beyond this a grid is drawn only through its largest and smallest sizes


@dataclass
class Sweep:
    """Cases that differ in one numeric field, in rising order of it."""

    axis: str
    cases: list[Case]
    suffix: str = ""  # of its figures' names


def own_fields(fields: Fields) -> Fields:
    """Without `clusters` where it merely follows k."""
    return {name: value for name, value in fields.items() if name != "clusters" or value != fields.get("k")}


def varying(cases: Sequence[Fields]) -> list[str]:
    own = [own_fields(case) for case in cases]
    names = dict.fromkeys(name for case in own for name in case)
    return [name for name in names if len({case.get(name) for case in own}) > 1]


def label(case: Fields, names: Sequence[str]) -> str:
    own = own_fields(case)
    bare = ("dataset", "type")
    return ", ".join(("" if name in bare else f"{name}=") + words.scalar(own[name]) for name in names if name in own)


def without_hash(text: str) -> str:
    """A user's table is named with a hash of its values, which a summary has no room for."""
    return re.sub(r"#[0-9a-f]{8}\b", "", text)


def telling(results: Results) -> list[str]:
    """The fields that tell an experiment's cases apart."""
    return varying([case.fields for case in results.cases]) or list(SIZES)


def full_label(results: Results, case: Fields, without: str = "") -> str:
    return label(case, [name for name in dict.fromkeys([*SIZES, *telling(results)]) if name != without])


def work(case: Case) -> float:
    sizes = (case.fields.get(name) for name in ("n", "d", "k", "max_iter"))
    return math.prod(max(size, 1) for size in sizes if isinstance(size, int | float))


def largest(cases: Sequence[Case]) -> Case:
    """The largest case among those that the most implementations finished."""
    return max(cases, key=lambda case: (len(case.times()), work(case)))


def grid_sweeps(cases: Sequence[Case]) -> list[Sweep]:
    """If the cases are a full grid of two or more of n, k and d, its lines along each. Otherwise nothing."""
    differing = set(varying([case.fields for case in cases]))
    axes = [axis for axis in GRID if axis in differing]
    # `clusters` and `start` can go with k, and are no axes of their own.
    if len(axes) < 2 or differing - {*axes, "clusters", "start"}:
        return []
    if not all(isinstance(size := case.fields.get(axis), int) and size > 0 for case in cases for axis in axes):
        return []
    cells = {tuple(int(case.fields[axis]) for axis in axes): case for case in cases}
    sizes = [sorted(set(column)) for column in zip(*cells, strict=True)]
    if not len(cases) == len(cells) == math.prod(map(len, sizes)):
        return []
    found = []
    for i, axis in enumerate(axes):
        held = list(itertools.product(*(values[::-1] for values in sizes[:i] + sizes[i + 1 :])))
        # The line through the largest of the other sizes comes first, and has the plain name.
        for place in held if len(held) <= LINES_FOR_AN_AXIS else (held[0], held[-1]):
            where = "".join(f"-{name}{size}" for name, size in zip(axes[:i] + axes[i + 1 :], place, strict=True))
            line = [cells[(*place[:i], size, *place[i:])] for size in sizes[i]]
            found.append(Sweep(axis, line, "" if place == held[0] else f"-at{where}"))
    return found


def sweeps(cases: Sequence[Case]) -> tuple[list[Sweep], list[Case]]:
    """A few sweeps that cover the cases (those over n first, then the longest), and the cases that none covers."""
    if grid := grid_sweeps(cases):
        return grid, []
    lines: dict[object, Sweep] = {}
    for axis in varying([case.fields for case in cases]):
        for case in cases:
            others = own_fields(case.fields)
            position = others.pop(axis, None)
            if axis != "seed" and isinstance(position, int | float) and position > 0:
                lines.setdefault((axis, frozenset(others.items())), Sweep(axis, [])).cases.append(case)

    covered: set[int] = set()
    chosen = []
    for sweep in sorted(lines.values(), key=lambda sweep: (sweep.axis != "n", -len(sweep.cases))):
        new = {id(case) for case in sweep.cases} - covered
        if len(sweep.cases) >= 3 and len(new) >= 2:
            covered |= new
            chosen.append(sweep)
    for sweep in chosen:
        sweep.cases.sort(key=lambda case: float(case.fields[sweep.axis]))
    place = {id(case): index for index, case in enumerate(cases)}
    chosen.sort(key=lambda sweep: sum(place[id(case)] for case in sweep.cases) / len(sweep.cases))
    return chosen, [case for case in cases if id(case) not in covered]
