"""The `kmbench` command, which starts the harness's program from inside the package."""

import importlib
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from . import _engine

FOLDER = Path(_engine.__file__).parent


def program() -> Path:
    """Raises RuntimeError, with the packages to install, if the package was built without the harness."""
    path, why_not = FOLDER / "bin" / "kmbench", FOLDER / "why-no-harness.txt"
    if not path.exists() and why_not.exists():
        raise RuntimeError(f"this installation has the engine alone, since {why_not.read_text()}")
    return path


def environment() -> dict[str, str]:
    """With it, the report and the peers run in this Python."""
    return dict(os.environ, KMBENCH_PACKAGE_PYTHON=sys.executable)


def optional_module(name: str, needed_by: str) -> Any:
    """Imports a module of the extra `harness`."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(f"{needed_by} needs {name}: pip install {name}") from error


def main() -> NoReturn:
    try:
        os.execve(program(), ["kmbench", *sys.argv[1:]], environment())
    except (RuntimeError, OSError) as error:
        print(f"kmbench: {error}", file=sys.stderr)
        sys.exit(2)
