"""Writes a page, figures and tables from folders of kmbench results."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from . import folder, reference
from .history import History, histories
from .load import InputError, load_runs
from .model import Machine

SIDE_BY_SIDE = 3  # of more labelled runs than this, only the last is shown in full
NO_FIGURES = (
    "This report has no figures: they need matplotlib 3.6 or later. Install it (pip install matplotlib, or for "
    "the system's Python apt-get install python3-matplotlib), then write the report again."
)


def draw(machines: list[Machine], past: Sequence[History] = ()) -> bool:
    try:
        import matplotlib
    except ImportError:
        return False
    if "text.parse_math" not in matplotlib.rcParams:
        return False
    from .figures import draw_all

    draw_all(machines, past)
    return True


def without_superseded(machines: Sequence[Machine], labelled: Sequence[Machine]) -> list[Machine]:
    """A labelled folder stays only if it has the last run of some experiment on its hardware."""
    runs = sorted(((results, one) for one in labelled for results in one.experiments), key=lambda run: run[0].began)
    last = {(results.name, results.hardware): id(one) for results, one in runs}
    superseded = set(map(id, labelled)) - set(last.values())
    return [machine for machine in machines if id(machine) not in superseded]


def main() -> int:
    parser = argparse.ArgumentParser(prog="kmbench report", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="DIR", help="a results folder for each machine or run")
    parser.add_argument("--out", type=Path, help="where to write (default: report/ in the first folder)")
    options = parser.parse_args()
    out = options.out or options.results[0] / "report"
    try:
        machines = load_runs(options.results)
        labelled = [machine for machine in machines if any(results.label for results in machine.experiments)]
        past = histories(labelled)
        if len(labelled) > SIDE_BY_SIDE:
            machines = without_superseded(machines, labelled)
        reference.attach(machines)
        notice = "" if draw(machines, past) else NO_FIGURES
        folder.write(out, folder.report_files(machines, notice, past))
    except (InputError, OSError) as error:
        print(f"report: {error}", file=sys.stderr)
        return 2
    if notice:
        print(f"report: {notice}", file=sys.stderr)
    print(f"Report: {(out / 'index.html').resolve()}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
