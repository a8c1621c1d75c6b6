"""`kmbench.race`."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import kmbench
import numpy as np
import pytest
from support import blobs, example, run_python

X = blobs()
QUICKLY = {"against": ["tuned-cpu"], "repetitions": 1}


def inertia_of(centres, x=X):
    return ((x[:, None] - centres) ** 2).sum(axis=2).min(axis=1).sum()


def quantiles(x, k):
    """The order of the rows does not change these centres."""
    return np.quantile(x, np.linspace(0.1, 0.9, k), axis=0)


@pytest.fixture
def folders(tmp_path):
    """The options for a user's script, whose current and temporary folders are both empty."""
    for name in ("current", "it's temporary"):
        (tmp_path / name).mkdir()
    yield {"cwd": tmp_path / "current", "env": os.environ | {"TMPDIR": str(tmp_path / "it's temporary")}}
    assert [*tmp_path.glob("*/*")] == []


def test_the_judge_computes_the_inertia_and_the_engine_makes_its_default_fit():
    shift = 0.5
    functions = {"of a module": quantiles, 'a=b@c, $(it\'s) "a" closure': lambda x, k: quantiles(x, k) + shift}
    frame = kmbench.race(functions, X, k=[3, 4], **QUICKLY)
    assert [*frame.columns[: len(kmbench.results.COLUMNS)]] == [*kmbench.results.COLUMNS]
    assert len(frame) == 6
    for k, rows in frame.groupby("k"):
        assert rows.total.is_monotonic_increasing
        rows, fit = rows.set_index("impl"), kmbench.kmeans(X, k)
        engine = rows.loc["tuned-cpu"]
        assert (engine.verdict, engine.iterations) == ("exact", fit.iterations)
        assert engine.inertia == pytest.approx(fit.inertia)
        for name, function in functions.items():
            assert rows.inertia[name] == pytest.approx(inertia_of(function(X, k)))
            assert rows.inertia_ratio[name] == pytest.approx(rows.inertia[name] / fit.inertia)
            assert rows.speedup[name] == engine.total / rows.total[name]


def test_the_function_is_what_is_timed():
    frame = kmbench.race({"slow": lambda x, k: time.sleep(0.25) or x[:k]}, X, against=[], repetitions=1)
    assert [*frame.impl] == ["slow"] and frame.total[0] > frame.solve[0] >= 0.25


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16"])
def test_other_types_and_layouts(dtype):
    x = np.asfortranarray(np.abs(X) * 10).astype(dtype)
    frame = kmbench.race({"mine": quantiles}, x, k=3, **QUICKLY).set_index("impl")
    assert frame.inertia["mine"] == pytest.approx(inertia_of(quantiles(x.astype(float), 3), x), rel=1e-5)


def test_a_bad_function_costs_only_its_own_row():
    causes = {
        "ZeroDivisionError: division by zero": lambda x, k: 1 / 0,
        "has the shape (5, 3), and must have (3, 5)": lambda x, k: x[:k].T,
        "is a NoneType": lambda x, k: None,
        "is a tuple": lambda x, k: (x[:k], x[:, 0]),
        "holds NaN": lambda x, k: x[:k] * np.nan,
        "read-only": lambda x, k: x.sort(),
        "exited with status 7": lambda x, k: os._exit(7),
        "it returns the same centres": lambda x, k: X[5 : 5 + k],
    }
    with pytest.warns(RuntimeWarning) as warned:
        frame = kmbench.race(causes, X, k=3, **QUICKLY).set_index("impl")
    assert frame.status["tuned-cpu"] == "ok" and len(warned) == len(causes)
    for cause in causes:
        assert frame.status[cause] == "failed" and cause in frame.reason[cause] and np.isnan(frame.total[cause])


def test_a_function_that_hangs_times_out():
    with pytest.warns(RuntimeWarning, match="no answer within 2 s"):
        frame = kmbench.race({"mine": lambda x, k: time.sleep(100)}, X, against=[], timeout=2)
    assert [*frame.status] == ["timeout"]


def test_a_named_rival_that_cannot_run_says_why(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.warns(RuntimeWarning, match="do not solve k-means, and have no row: scipy"):
        frame = kmbench.race({}, X, against=["flashlib", "scipy"])
    assert [*frame.status] == ["skipped"] and "needs an NVIDIA GPU" in frame.reason[0]


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"functions": quantiles}, TypeError, "it must be a dict"),
        ({"functions": {"mine": 3}}, TypeError, "a function for each name"),
        ({"functions": {"sklearn": quantiles}}, ValueError, "'sklearn' is the name of a rival"),
        ({"functions": {"mine": threading.Lock().acquire}}, TypeError, "'mine' .* cannot be pickled"),
        ({"x": X[0]}, ValueError, r"must have \(n, d\)"),
        ({"x": [[0, 1], [2, 3], [4, np.nan]]}, ValueError, "row 2, column 1"),
        ({"k": 601}, ValueError, "from 1 to 600"),
        ({"k": []}, ValueError, "nothing to race"),
        ({"profile": "fast"}, ValueError, "choose one of 'quick'"),
        ({"against": ["sklaern"]}, ValueError, "sklaern"),
        ({"timeout": 0}, ValueError, "positive number of seconds"),
    ],
)
def test_bad_input_is_named(change, error, cause):
    with pytest.raises(error, match=cause):
        kmbench.race(**{"functions": {"mine": quantiles}, "x": X} | change)


def test_the_manuals_example_races_the_installed_libraries_and_leaves_no_file(folders):
    code = example("peers.md", "Race a Python function", "python").replace("20_000", "2_000")
    said = run_python(code + "print(*frame.status.unique(), *frame.impl, sep='|')", **folders)
    status, *raced = said.splitlines()[-1].split("|")
    assert status == "ok" and {"on a sample", "first rows", "tuned-cpu", "sklearn"} <= set(raced)
    assert not {"skipped", "failed"} & set(raced)


def test_an_interruption_ends_the_workers_and_leaves_no_file(folders, tmp_path):
    mark = tmp_path / "worker"
    code = f"""
import os, time, kmbench
def hang(x, k):
    os.symlink(str(os.getpid()), {str(mark)!r})
    time.sleep(100)
try:
    kmbench.race(dict(mine=hang), [[0], [1]], k=1, against=[])
except KeyboardInterrupt:
    print("stopped")
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, **folders) as script:
        while not mark.is_symlink():
            assert script.poll() is None
            time.sleep(0.05)
        script.send_signal(signal.SIGINT)
        assert script.communicate(timeout=30)[0] == "stopped\n"
    command_line = Path("/proc") / mark.readlink() / "cmdline"
    assert not command_line.exists() or command_line.read_text() == ""  # a zombie has none
