import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
KMBENCH = os.environ.get("KMBENCH", str(ROOT / "build/kmbench"))
SCHEMA = json.loads((ROOT / "docs/results.schema.json").read_text())
SANITIZED = os.environ.get("KMBENCH_SANITIZED") == "ON"


class Project:
    """A user's folder, with its own cache and temporary files."""

    def __init__(self, path):
        self.path = path
        (path / "tmp").mkdir()
        self.env = os.environ | {
            "TMPDIR": str(path / "tmp"),
            "KMBENCH_CACHE_DIR": str(path / "cache"),
            "KMBENCH_OFFLINE": "1",
        }

    def share_the_cache(self):
        """Under CTest, the conformance tests have left the reference's answers for `check` there."""
        self.env["KMBENCH_CACHE_DIR"] = os.environ.get("KMBENCH_CACHE_DIR", self.env["KMBENCH_CACHE_DIR"])

    def start(self, *args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return subprocess.Popen([KMBENCH, *map(str, args)], cwd=self.path, env=self.env, **options)

    def __call__(self, *args, status=0, **options):
        process = self.start(*args, **options)
        out, err = process.communicate(timeout=300)
        assert process.returncode == status, f"{out}\n{err}"
        return subprocess.CompletedProcess(args, status, out, err)

    def experiment(self, **changes):
        experiment = {
            "name": "mine",
            "implementations": ["tuned-cpu"],
            "baseline": "serial-onepass",
            "defaults": {"dataset": "blobs", "d": 2, "k": 6, "max_iter": 8, "profile": "quick"},
            "cases": [{"n": 3000}],
        }
        (self.path / "mine.json").write_text(json.dumps(experiment | changes))
        return ["run", "mine.json", "--profile", "quick", "--repetitions", "2"]

    def would_run(self, *args):
        """The words of a dry run, without its list of skips."""
        lines = self("run", *args, "--dry-run").stdout.splitlines()
        return {word.strip(",") for line in lines if not line.startswith("  skips") for word in line.split()}

    def results(self, name="mine", folder="results/local"):
        results = json.loads((self.path / folder / f"{name}.json").read_text())
        jsonschema.validate(results, SCHEMA)
        return results

    def rows(self, impl, name="mine"):
        return [row for row in self.results(name)["rows"] if row["impl"] == impl]

    def processes(self):
        """The living processes that a run in this folder started."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if f"TMPDIR={self.path}/tmp".encode() in (entry / "environ").read_bytes():
                    found.append(int(entry.name))
            except OSError:
                continue
        return found


@pytest.fixture
def kmbench(tmp_path):
    return Project(tmp_path)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", Path(KMBENCH).parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def external(fault, name="mine"):
    return ["--external", f"{name}={shlex.join([sys.executable, str(ROOT / 'tests/cli/faulty_worker.py'), fault])}"]


def from_gallery(name):
    kits = f"PYTHONPATH={ROOT / 'scripts/peers'}:{ROOT / 'examples/worker'}"
    return [
        "--external",
        "mine=" + shlex.join(["env", kits, sys.executable, "-B", str(ROOT / "tests/cli/gallery.py"), name]),
    ]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def data_file(name):
    """A table that `kmbench fetch` downloads. .ci/run puts those that it can reach in the build folder."""
    downloads = Path(KMBENCH).parent / "downloads"
    for folder in [os.environ.get("KMBENCH_DATA_DIR", "/none"), downloads]:
        if (path := Path(folder, name)).exists():
            return path.resolve()
    pytest.skip(f"neither KMBENCH_DATA_DIR nor {downloads} holds {name}")
