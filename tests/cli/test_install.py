"""The installed programs and library, away from the checkout."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from conftest import KMBENCH, ROOT, SANITIZED, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized library links only into sanitized programs")


def test_the_installed_program_has_all_that_the_built_one_has(prefix, kmbench):
    here = {"cwd": kmbench.path, "env": kmbench.env}
    fit = run(prefix / "bin/kmbench", "fit", "-", "-k", "1", "--json", input="1\n2\n", **here)
    assert json.loads(fit)["centroids"] == [[1.5]]
    built = {path.name for path in Path(KMBENCH).parent.glob("kmbench-*") if path.stat().st_mode & 0o100}
    assert built - {"kmbench-tests"} <= {path.name for path in (prefix / "bin").iterdir()}
    assert run(prefix / "bin/kmbench", "run", "--profile", "quick", "--dry-run", "--impl", "tuned-cpu", **here)


def test_the_installed_program_writes_a_report(prefix, tmp_path):
    (tmp_path / "report.py").write_text("raise SystemExit('the user has a report.py too')")
    (tmp_path / "-old").mkdir()
    shutil.copy(ROOT / "results/cpu-2core/covtype.json", tmp_path / "-old")
    said = run(prefix / "bin/kmbench", "report", "--out", "my page", "--", "-old", cwd=tmp_path)
    assert said == f"Report: {tmp_path}/my page/index.html\n"
    assert "serial-onepass" in (tmp_path / "my page/covtype/times.md").read_text()


def test_the_examples_build_against_the_package(prefix, tmp_path):
    assert not [path for path in prefix.rglob("*.cmake") if str(ROOT) in path.read_text()]
    run("cmake", "-S", ROOT / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    centres = [line.partition(" to ")[2] for line in run(tmp_path / "cluster").splitlines()]
    assert centres == ["(0.5, 10.5)"] * 2 + ["(50.5, 70.5)"] * 2
    assert run(tmp_path / "reuse") == "k = 1: inertia 6102, by cells\nk = 2: inertia 2, by cells\n"


def test_the_library_exports_only_what_its_headers_declare(prefix):
    (library,) = prefix.glob("lib*/**/libkmbench.so")
    headers = "".join(path.read_text() for path in (prefix / "include/kmbench").iterdir())
    public = set(re.findall(r"KMBENCH_API (\w+) [:{]|KMBENCH_API [^(;{]*?(\w+)\(", headers))
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", library).splitlines()
    exported = {
        re.match(r"(?:(?:typeinfo|typeinfo name|vtable) for )?(?:kmbench::)?(\w*)", name)[1] for name in symbols
    }
    assert {"fit", "Context", "InputError"} <= exported <= {name for pair in public for name in pair}


def test_the_engine_includes_nothing_of_the_harness():
    allowed = re.compile(r"library/|kmbench/(?!registry|worker|embedded)|\w+\.hpp")
    included = {
        (path.name, header)
        for path in (ROOT / "library").rglob("*.*")
        for header in re.findall(r'#include "(.*)"', path.read_text())
    }
    assert included
    assert [pair for pair in included if not allowed.match(pair[1])] == []


def quick_settings():
    """Where ccache holds the main build's objects, its own settings compile nothing. Elsewhere, these compile least."""
    if os.environ.get("CCACHE_BASEDIR") != str(ROOT) or Path(KMBENCH).parent.parent != ROOT:
        return ["-DKMBENCH_CUDA=OFF", "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC"]
    compilers = r"CMAKE_(?:CXX|CUDA)_(?:FLAGS\w*|COMPILER|HOST_COMPILER|ARCHITECTURES)"
    names = rf"CMAKE_BUILD_TYPE|{compilers}|KMBENCH_(?:CUDA\w*|UNITY|WERROR)"
    cache = (Path(KMBENCH).parent / "CMakeCache.txt").read_text()
    return [f"-D{setting}" for setting in re.findall(rf"^(?:{names}):\w+=.*", cache, re.MULTILINE)]


def test_a_project_that_fetches_this_one_installs_a_program_that_runs(tmp_path):
    # ccache compares relative paths, so the copy has its build folder where the checkout has.
    source = tmp_path / "kmbench"
    unneeded = {".git", "results", *(path.parent.name for path in ROOT.glob("*/CMakeCache.txt"))}
    shutil.copytree(ROOT, source, symlinks=True, ignore=lambda folder, _: unneeded if Path(folder) == ROOT else ())
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.22)
        project(user LANGUAGES CXX)
        include(FetchContent)
        FetchContent_Declare(kmbench SOURCE_DIR "{source}" BINARY_DIR "{source}/build")
        FetchContent_MakeAvailable(kmbench)
        add_executable(cluster "{ROOT}/examples/cluster.cpp")
        target_link_libraries(cluster PRIVATE kmbench::kmbench)
        install(TARGETS cluster kmbench_library EXPORT user)
        install(EXPORT user DESTINATION share)""")
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", *quick_settings())
    run("cmake", "--build", tmp_path / "build", "--parallel", "2", env=os.environ | {"CCACHE_BASEDIR": str(source)})
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "first")
    assert str(tmp_path) not in (tmp_path / "first/share/user.cmake").read_text()
    shutil.rmtree(tmp_path / "build")
    shutil.rmtree(source)
    assert "(50.5, 70.5)" in run((tmp_path / "first").rename(tmp_path / "moved") / "bin/cluster")
