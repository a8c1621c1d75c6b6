"""What the gate's parts share: the build under test, and the ways in which a check can end."""

import json
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


class Status(IntEnum):
    """kmbench's exit statuses."""

    FINE = 0
    REGRESSION = 1
    BAD_INPUT = 2
    FAILURE = 3


class GateError(Exception):
    def __init__(self, message: str, status: Status = Status.FAILURE) -> None:
        super().__init__(message)
        self.status = status


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text())
    except (OSError, ValueError) as error:
        raise GateError(f"cannot read {path}: {error}", Status.BAD_INPUT) from error


def output_of(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise GateError(f"{Path(command[0]).name} failed:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, default=Status.FINE)


@dataclass(frozen=True)
class Build:
    folder: Path

    @property
    def program(self) -> Path:
        return self.folder / "kmbench"

    def settings(self) -> dict[str, str]:
        """CMake's cache."""
        return dict(re.findall(r"^([\w-]+):\w+=(.*)$", (self.folder / "CMakeCache.txt").read_text(), re.MULTILINE))
