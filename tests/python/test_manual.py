"""The examples of docs/python.md and of the docstrings."""

import doctest
import re

import kmbench
import pytest
from support import ROOT, run_python

PAGE = (ROOT / "docs/python.md").read_text()
EXAMPLES = [
    (section.partition("\n")[0], code)
    for section in re.split(r"^##? (?=[A-Z])", PAGE, flags=re.M)
    for code in re.findall(r"^```python\n(.*?)^```", section, re.M | re.S)
    if not section.startswith("Results in pandas")  # test_results.py runs it, since it needs a folder of results
]


def test_no_example_is_passed_over():
    assert len(EXAMPLES) + 1 == PAGE.count("```python") >= 3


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
