"""The example that opens each page of the manual, and the links between the pages."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import KMBENCH, ROOT

PAGES = sorted((ROOT / "docs").glob("*.md"))
CODE = re.compile(r"^```.*?^```\n", re.M | re.S)
# The tests of the Python package run these, since they need it.
IN_PYTHON = {"python.md", "peers.md", "ranks.md"}


def opening_example(page):
    """Its language and its code, which nothing but headings may come before."""
    return re.match(r"(?:#+ [^\n]*\n\n)+```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S).groups()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_opens_with_an_example_that_runs(kmbench, page):
    language, code = opening_example(page)
    if page.name in IN_PYTHON:
        assert language == "python"
        return
    if language == "cpp":  # test_install.py builds and runs the file
        assert code == (ROOT / "examples/cluster.cpp").read_text()
        return
    for folder in ("datasets", "examples", "scripts"):
        (kmbench.path / folder).symlink_to(ROOT / folder)
    kmbench.share_the_cache()
    path = os.pathsep.join([str(Path(KMBENCH).parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", code],
        cwd=kmbench.path,
        env=kmbench.env | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    # On a busy machine, the second of two runs may really be the slower.
    assert done.returncode in ((0, 1) if "kmbench compare" in code else (0,)), done.stdout + done.stderr
    assert done.stdout


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", CODE.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_within_the_project_leads_somewhere():
    links = [
        (page, link)
        for page in [*ROOT.glob("*.md"), *PAGES, ROOT / "results/README.md"]
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", CODE.sub("", page.read_text()))
    ]

    def is_broken(page, link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return not target.exists() or (anchor and anchor not in anchors_of(target))

    assert links and [f"{page.name}: {link}" for page, link in links if is_broken(page, link)] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []
