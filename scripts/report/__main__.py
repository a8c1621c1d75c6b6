"""Writes a page, figures and tables from folders of kmbench results."""

import argparse
import sys
from pathlib import Path

from . import folder
from .load import InputError, load_machine
from .model import Machine

NO_FIGURES = (
    "This report has no figures: they need matplotlib 3.6 or later. Install it (apt-get install python3-matplotlib, "
    "or pip install matplotlib), then write the report again."
)


def draw(machines: list[Machine]) -> bool:
    try:
        import matplotlib
    except ImportError:
        return False
    if "text.parse_math" not in matplotlib.rcParams:
        return False
    from .figures import draw_all

    draw_all(machines)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="kmbench report", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="DIR", help="a results folder for each machine")
    parser.add_argument("--out", type=Path, help="where to write (default: report/ in the first folder)")
    options = parser.parse_args()
    out = options.out or options.results[0] / "report"
    try:
        machines = [load_machine(path) for path in options.results]
        notice = "" if draw(machines) else NO_FIGURES
        folder.write(out, folder.report_files(machines, notice))
    except (InputError, OSError) as error:
        print(f"report: {error}", file=sys.stderr)
        return 2
    if notice:
        print(f"report: {notice}", file=sys.stderr)
    print(f"Report: {(out / 'index.html').resolve()}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
