"""What was written against the release, or written by it, still works."""

import json
import re
import subprocess
import sys

import jsonschema
import pytest
from conftest import ROOT, SANITIZED, SCHEMA, run
from reporting import report

RELEASE = "6f4afc7"

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized library links only into sanitized programs")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    if subprocess.run(["git", "-C", ROOT, "cat-file", "-e", RELEASE], capture_output=True).returncode != 0:
        pytest.skip(f"this copy's history does not go back to {RELEASE}")
    folder = tmp_path_factory.mktemp("released")
    run("git", "-C", ROOT, "archive", "--output", folder / "all.tar", RELEASE)
    run("tar", "-C", folder, "-xf", folder / "all.tar")
    return folder


def test_its_example_builds_against_the_package(released, prefix, tmp_path):
    run("cmake", "-S", released / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "cluster").count("(50.5, 70.5)") == 2


def test_each_of_its_headers_and_functions_is_still_there(released, prefix, tmp_path):
    headers = {path.name for path in (released / "include/kmbench").iterdir()} - {"embedded.hpp"}
    assert headers <= {path.name for path in (prefix / "include/kmbench").iterdir()}
    program = ROOT / "tests/cli/released_calls.cpp"
    run("c++", "-std=c++20", "-fsyntax-only", "-I", released / "include", program)
    (library,) = prefix.glob("lib*/**/libkmbench.so")
    strict = ["-std=c++20", "-Wall", "-Wextra", "-Werror", f"-Wl,-rpath,{library.parent}"]
    run("c++", *strict, "-I", prefix / "include", program, library, "-o", tmp_path / "calls")
    assert run(tmp_path / "calls").split() == [
        "tuned-cpu",
        "2",
        "1",
        "2",
        "0",
        "mine",
        "tuned-cpu",
        "1",
        "1",
        "refused",
    ]


def test_its_workers_race_in_its_experiment_format(released, prefix, kmbench):
    worker = released / "examples/worker"
    run("c++", "-std=c++20", "-I", prefix / "include", worker / "lloyd.cpp", "-o", kmbench.path / "lloyd")
    python = f"PYTHONPATH='{released}/scripts/peers' '{sys.executable}' '{worker}/lloyd.py'"
    kmbench(*kmbench.experiment(), "--external", "cpp=./lloyd", "--external", f"python={python}")
    assert [row["status"] for name in ("cpp", "python") for row in kmbench.rows(name)] == ["ok", "ok"]


def test_its_experiments_load(released, kmbench):
    for path in [
        *released.glob("bench/**/*s/*.json"),
        *released.glob("bench/*/gate/*.json"),
        released / "examples/scaling.json",
    ]:
        assert "tuned-cpu" in kmbench.would_run(path, "--impl", "tuned-cpu")


def test_the_built_in_experiments_still_have_its_cases(released, kmbench):
    def cases(experiment):
        """Each as the set of its fields."""
        plan = kmbench("run", experiment, "--dry-run", "--profile", "full", "--impl", "serial").stdout.splitlines()
        heading, *others = [frozenset(re.findall(r"\S+=\S+", line)) for line in plan]
        return {heading | fields for fields in others if fields}

    paths = list(released.glob("bench/experiments/*.json"))
    assert len(paths) == 10
    for path in paths:
        assert set() < cases(path) <= cases(path.stem), path.stem


def test_its_results_open_whole(released, kmbench):
    paths = [path for path in (released / "results").rglob("*.json") if "report" not in path.parts]
    assert len(paths) > 20
    for path in paths:
        jsonschema.validate(json.loads(path.read_text()), SCHEMA)
    for folder in {path.parent for path in paths}:
        rows = [row for path in folder.glob("*.json") for row in json.loads(path.read_text())["rows"]]
        # It exits 3 on a folder of single samples, so only its table is read.
        table, _ = kmbench.start("compare", folder, folder).communicate()
        assert table.count(" 1.00×") == sum(row["status"] == "ok" for row in rows)
    report(released / "results/h100", "--out", kmbench.path / "report")
    assert "cuda-block" in (kmbench.path / "report/polotsk/times.md").read_text()
