"""The committed H100 run of the papers, whose figures stand beside the gaps of a run that had no GPU."""

from collections.abc import Sequence
from pathlib import Path

from .load import load_file
from .model import Machine

NAME = "H100 reference run"
# The sources, a build folder and an installed share/kmbench all have it in this place.
FOLDER = Path(__file__).parents[2] / "results" / "h100"


def attach(machines: Sequence[Machine]) -> None:
    files = {path.stem: path for path in FOLDER.glob("*.json")}
    for machine in machines:
        for results in machine.experiments:
            if results.paper and not results.gpu and results.name in files:
                other = load_file(files[results.name])
                results.reference = other if other and other.paper == results.paper else None
