"""Runs the report's programs, and reads its figures."""

import os
import subprocess
import sys
from xml.etree import ElementTree

from conftest import ROOT


def run(command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def report(*args, status=0, module="report", bare=True):
    """`bare` hides installed packages, matplotlib among them."""
    command = [sys.executable, "-B", *["-S"] * bare, "-m", module, *args]
    return run(command, status, env=os.environ | {"PYTHONPATH": str(ROOT / "scripts")})


def words_in(svg):
    return " ".join(" ".join(ElementTree.parse(svg).getroot().itertext()).split())
