"""The examples of docs/python.md and of the docstrings."""

import doctest
import re

import kmbench
import pytest
from support import ROOT, run_python

EXAMPLES = re.findall(
    r"^## ([^\n]*)\n(?:(?!^## ).)*?^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.M | re.S
)
# test_results.py runs the plot, which needs a folder of results.
EXAMPLES = [example for example in EXAMPLES if example[0] != "Results in pandas"]


def test_no_example_is_passed_over():
    assert len(EXAMPLES) + 1 == (ROOT / "docs/python.md").read_text().count("```python") >= 3


@pytest.mark.parametrize(("title", "code"), EXAMPLES, ids=[title for title, _ in EXAMPLES])
def test_an_example_prints_what_its_comments_say(title, code):
    for module in re.findall(r"^(?:import|from) (\w+)", code, re.M):
        pytest.importorskip(module, "1.6" if module == "sklearn" else None)
    if "MiniBatchKMeans" in code:
        pytest.importorskip("sklearn", "1.6")
    assert run_python(code).splitlines() == re.findall(r"^print\(.*  # (.*)", code, re.M) != []


@pytest.mark.parametrize("name", ["kmeans", "knn", "KMeans", "MiniBatchKMeans", "NearestNeighbors"])
def test_a_docstrings_example(name):
    pytest.importorskip("sklearn", "1.6")
    subject = getattr(kmbench, name)
    example = doctest.DocTestParser().get_doctest(subject.__doc__, {name: subject}, name, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert failed == 0 < tried
