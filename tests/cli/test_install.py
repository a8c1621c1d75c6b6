"""The installed programs and library, away from the checkout."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import KMBENCH, ROOT, SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized library links only into sanitized programs")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", Path(KMBENCH).parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_installed_program_has_all_that_the_built_one_has(prefix, kmbench):
    here = {"cwd": kmbench.path, "env": kmbench.env}
    fit = run(prefix / "bin/kmbench", "fit", "-", "-k", "1", "--json", input="1\n2\n", **here)
    assert json.loads(fit)["centroids"] == [[1.5]]
    built = {path.name for path in Path(KMBENCH).parent.glob("kmbench-*") if path.stat().st_mode & 0o100}
    assert built - {"kmbench-tests"} <= {path.name for path in (prefix / "bin").iterdir()}
    assert run(prefix / "bin/kmbench", "run", "--profile", "quick", "--dry-run", "--impl", "tuned-cpu", **here)


def test_the_installed_program_writes_a_report_of_released_results(prefix, tmp_path):
    (tmp_path / "report.py").write_text("raise SystemExit('the user has a report.py too')")
    (tmp_path / "-old").mkdir()
    shutil.copy(ROOT / "results/cpu-2core/covtype.json", tmp_path / "-old")
    said = run(prefix / "bin/kmbench", "report", "--out", "my page", "--", "-old", cwd=tmp_path)
    assert said == f"Report: {tmp_path}/my page/index.html\n"
    assert "serial-onepass" in (tmp_path / "my page/covtype/times.md").read_text()


def test_the_example_builds_against_the_package(prefix, tmp_path):
    assert not [path for path in prefix.rglob("*.cmake") if str(ROOT) in path.read_text()]
    run("cmake", "-S", ROOT / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    centres = [line.partition(" to ")[2] for line in run(tmp_path / "cluster").splitlines()]
    assert centres == ["(0.5, 10.5)"] * 2 + ["(50.5, 70.5)"] * 2
