"""Writes the report of each reference run, and an index of them, for GitHub Pages."""

import argparse
import sys
from html import escape
from pathlib import Path

from . import folder, reference, words
from .__main__ import NO_FIGURES, draw
from .load import InputError, load_runs, parts_of
from .page import about, document


def runs_in(results: Path) -> list[Path]:
    """Each machine's folder, and any series of runs within it."""
    machines = [path for path in results.iterdir() if path.name != "local"]
    series = [path for machine in machines for path in machine.glob("*") if not any(path.glob("*.json"))]
    return sorted(run for run in machines + series if parts_of(run))


def write(results: Path, out: Path) -> None:
    files: folder.Files = {}
    entries = ""
    taken: set[str] = set()
    for run in runs_in(results):
        title, machines = run.relative_to(results).as_posix(), load_runs([run])
        reference.attach(machines)
        if not draw(machines):
            raise InputError(NO_FIGURES)
        name = words.slug(title, taken)
        files |= {f"{name}/{path}": content for path, content in folder.report_files(machines, "").items()}
        experiments = ", ".join(dict.fromkeys(one.name for machine in machines for one in machine.experiments))
        entries += f'<h2><a href="{name}/index.html">{escape(title)}</a> <small>{escape(experiments)}</small></h2>'
        entries += "".join(map(about, machines)) + "\n"
    if not entries:
        raise InputError(f"{results} holds no folder of results")
    folder.write(out, files | {"index.html": document("reference runs", f"<h1>kmbench reference runs</h1>\n{entries}")})


def main() -> int:
    parser = argparse.ArgumentParser(prog="report.pages", description=__doc__)
    parser.add_argument("results", type=Path, help="holds a folder for each run; `local` is left out")
    parser.add_argument("out", type=Path, help="where to write")
    options = parser.parse_args()
    try:
        write(options.results, options.out)
    except (InputError, OSError) as error:
        print(f"site: {error}", file=sys.stderr)
        return 2
    print(f"Site: {(options.out / 'index.html').resolve()}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
