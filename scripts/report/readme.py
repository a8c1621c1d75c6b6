"""Regenerates the marked blocks of README.md and docs/*.md from the committed results.

A table stands between `<!-- generated:BLOCK -->` and `<!-- /generated -->`. One figure in a sentence stands between
`<!-- measured:MACHINE EXPERIMENT First words of a claim -->` and `<!-- /measured -->`.
"""

import argparse
import re
import sys
from functools import cache
from pathlib import Path

from . import findings, tuned_tables
from .load import InputError, load_machine
from .model import Machine, Results
from .table import Table, as_markdown, markdown_text

MACHINES = ("h100", "cpu-2core")  # the scorecard prefers the first
BLOCKS = (
    "scorecard",
    "calls MACHINE...",
    "quality MACHINE...",
    "ratios MACHINE EXPERIMENT IMPL",
    "targets MACHINE...",
)
OPENING = re.compile(r"<!-- generated:(.*?)-->")
CLOSING = "<!-- /generated -->"
FIGURE = re.compile(r"(?<=<!-- measured:)(\S+) (\S+) (.*?) -->.*?(?=<!-- /measured -->)")


@cache
def machine_named(root: Path, name: str) -> Machine:
    return load_machine(root / "results" / name)


def experiment_named(machine: Machine, name: str) -> Results:
    for results in machine.experiments:
        if results.name == name:
            return results
    known = ", ".join(results.name for results in machine.experiments)
    raise InputError(f'results/{machine.name} has no experiment "{name}"; it has {known}')


def table_for(root: Path, name: str) -> Table:
    match name.split():
        case ["scorecard"]:
            present = [machine for machine in MACHINES if (root / "results" / machine).is_dir()]
            return findings.scorecard([machine_named(root, machine) for machine in present or MACHINES])
        case ["calls", *machines]:
            return tuned_tables.calls([experiment_named(machine_named(root, one), "calls") for one in machines])
        case ["quality", *machines]:
            return tuned_tables.quality([experiment_named(machine_named(root, one), "quality") for one in machines])
        case ["ratios", machine, experiment, impl]:
            return tuned_tables.ratios(experiment_named(machine_named(root, machine), experiment), impl)
        case ["targets", *machines]:
            return tuned_tables.targets([machine_named(root, one) for one in machines])
    raise InputError(f'"{name}" is no block; use one of: {", ".join(BLOCKS)}')


def with_figures(root: Path, line: str) -> str:
    """Fills in each figure of a sentence, from the one claim or piece of context whose text begins as it says."""

    def filled(marker: re.Match[str]) -> str:
        machine, experiment, opening = marker.groups()
        results = experiment_named(machine_named(root, machine), experiment)
        stated = findings.groups(results, results.claims + results.context)
        found = [group for group in stated if group.values and group.first.text.startswith(opening)]
        if len(found) != 1:
            raise InputError(f'{len(found)} measured statements of {experiment} begin with "{opening}", and one must')
        return f"{machine} {experiment} {opening} -->{markdown_text(found[0].measured)}"

    return FIGURE.sub(filled, line)


def regenerated(root: Path, path: Path) -> str:
    """No marker counts in fenced code, so that the docs can show one. A block's must have a line to itself."""
    out = []
    fenced = False
    opened = 0  # the line of the block that is open
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(keepends=True), 1):
        opening = None if fenced else OPENING.fullmatch(line.rstrip())
        if opened and opening:
            break
        if line.rstrip() == CLOSING:
            opened = 0
        if opened:
            continue
        fenced ^= line.startswith("```")
        try:
            out.append(line if fenced else with_figures(root, line))
            if opening:
                opened = number
                table = table_for(root, opening[1].strip())
                if not table.rows:
                    raise InputError("the results hold nothing for this block")
                out.append(f"\n{as_markdown(table)}\n")
        except InputError as error:
            raise InputError(f"{path}:{number}: {error}") from error
    if opened:
        raise InputError(f"{path}:{opened}: this block has no {CLOSING}")
    return "".join(out)


def main() -> int:
    parser = argparse.ArgumentParser(prog="report.readme", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and exit 1 if a block is stale")
    parser.add_argument("--root", type=Path, default=Path(), help="the project's folder")
    options = parser.parse_args()
    root = options.root
    try:
        pages = {path: regenerated(root, path) for path in [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]}
        stale = {path: text for path, text in pages.items() if text != path.read_text(encoding="utf-8")}
        for path, text in stale.items():
            if options.check:
                print(f"{path} does not match results/; run `make readme`", file=sys.stderr)
            else:
                path.write_text(text, encoding="utf-8")
                print(f"Updated {path}")
    except (InputError, OSError) as error:
        print(f"readme: {error}", file=sys.stderr)
        return 2
    return 1 if options.check and stale else 0


if __name__ == "__main__":
    sys.exit(main())
