"""The script of examples/perf-gate.yml, run as GitHub runs it."""

import re
import shlex
import subprocess
import textwrap
from pathlib import Path

import pytest
from conftest import KMBENCH, ROOT, external

WORKFLOW = (ROOT / "examples/perf-gate.yml").read_text()
RIGHT = shlex.join([KMBENCH, "worker", "tuned-cpu"])
WRONG = external("nothing")[1].removeprefix("mine=")


def gate(kmbench, workers, experiment):
    """A side with no worker is from before the gate, and is empty."""
    for side, worker in zip(("old", "new"), workers, strict=True):
        (kmbench.path / side / ".github/workflows").mkdir(parents=True)
        if worker:
            (kmbench.path / side / ".github/workflows/gate.yml").write_text(WORKFLOW)
            (kmbench.path / side / "source").write_text(f"exec {worker}")
    (kmbench.path / "kmbench").mkdir()
    (kmbench.path / "kmbench/build").symlink_to(Path(KMBENCH).parent)
    script = textwrap.dedent(re.search(r"run: \|\n(.*?)\n      - ", WORKFLOW, re.DOTALL)[1])
    env = kmbench.env | {
        "BUILD_YOURS": "cp source worker",
        "WORKER": "sh worker",
        "EXPERIMENT": experiment,
        "GITHUB_REPOSITORY": "me/mine",
        "GITHUB_WORKFLOW_REF": "me/mine/.github/workflows/gate.yml@refs/pull/1/merge",
        "GITHUB_STEP_SUMMARY": "summary.md",
    }
    # No test may rest on a time.
    script = script.replace("--threshold 10 ", "--threshold 10000 ")
    status = subprocess.run(["bash", "-ec", script], cwd=kmbench.path, env=env, check=False).returncode
    return status, (kmbench.path / "summary.md").read_text()


@pytest.mark.parametrize(
    ("workers", "status", "words"),
    [
        ((None, WRONG), 3, "no gate yet"),
        ((RIGHT, RIGHT), 0, "× ("),
        ((RIGHT, WRONG), 3, "BROKEN"),
    ],
)
def test_it_passes_only_right_answers(kmbench, workers, status, words):
    kmbench.experiment()
    found, summary = gate(kmbench, workers, "mine.json")
    assert found == status and words in summary
    assert kmbench.results(folder="results")["complete"]


def test_it_passes_the_pull_request_that_adds_it(kmbench):
    status, summary = gate(kmbench, (None, RIGHT), re.search(r"EXPERIMENT: (\S+)", WORKFLOW)[1])
    assert status == 0 and "no gate yet" in summary
