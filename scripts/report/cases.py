"""Finds the shape of an experiment in its cases, so that no experiment needs code of its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from . import words
from .model import Case, Fields, Results

SIZES = ("dataset", "n", "d", "k")


@dataclass
class Sweep:
    """Cases that differ in one numeric field, in rising order of it."""

    axis: str
    cases: list[Case]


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


def sweeps(cases: Sequence[Case]) -> tuple[list[Sweep], list[Case]]:
    """A few sweeps that cover the cases (those over n first, then the longest), and the cases that none covers."""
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
