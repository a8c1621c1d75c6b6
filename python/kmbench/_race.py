"""Races Python functions in the harness. Each is pickled, and runs in a worker process of its own."""

import json
import numbers
import shlex
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _harness, results
from ._input import points_of
from ._kmeans import kmeans
from ._libraries import Array
from ._options import MOST_THREADS, one_of, whole

if TYPE_CHECKING:
    import pandas

Function = Callable[[NDArray[Any], int], Array]

# The engine, and each library as it fits by default.
RIVALS = (
    "tuned-cpu",
    "tuned-cuda",
    "sklearn",
    "sklearn-minibatch",
    "sklearn-intelex",
    "faiss-defaults",
    "e-means",
    "superkmeans-defaults",
    "e-means-gpu",
    "flash-kmeans",
    "flash-kmeans-float16",
    "flashlib",
    "flashlib-float16",
    "flashlib-cute",
    "cuvs",
)
# Seconds for one request to a worker, which holds a warm-up and a whole fit of a table of any size.
DEFAULT_TIMEOUT = 600
BAD_INPUT, FAILED_ROWS = 2, 3  # the program's exit statuses
# The worker finds modules where the caller does.
START_WORKER = "import sys; sys.path[:] = sys.argv[2:]; from kmbench._race_worker import main; main(sys.argv[1])"


def race(
    functions: Mapping[str, Function],
    x: Array,
    k: int | Iterable[int] = 8,
    *,
    profile: Literal["quick", "standard", "full"] = "quick",
    against: Iterable[str] | None = None,
    n_threads: int | None = None,
    repetitions: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> "pandas.DataFrame":
    """Times k-means functions beside whole fits of the engine and the installed libraries, and judges their centres.

    Parameters
    ----------
    functions : dict
        For each name, a function `f(x, k)` that returns the k × d centres. It gets the rows as a read-only NumPy array,
        in another order each time. It runs in another process, so cloudpickle must be able to pickle it.
    x : array, (n, d)
        The points, as `kmeans` takes them. float16 and bfloat16 are raced as float32.
    k : int, or several
        The number of clusters.
    profile : "quick", "standard" or "full"
        How long each row is sampled for: about 1.5, 3 or 20 seconds, or for one run if that takes longer.
    against : names, optional
        The implementations to race, from `kmbench list`. One that cannot run has a skipped row, which says why. By
        default they are the engine and the libraries that can run here.
    n_threads : int, optional
        The threads that each contender may use. By default, one for each core.
    repetitions : int, optional
        The samples for each row, whatever they cost.
    timeout : float
        The seconds that a contender has for each answer.

    Returns
    -------
    DataFrame
        With the columns of `kmbench.results.load`, and the fastest first for each k. `solve` is a function's own time.
        `total` adds the engine's time to label the points, since the others' times include labels. `speedup` is over
        the first of `against`, by default "tuned-cpu", whatever the inertia. A function that raises an exception, or
        gives a bad answer, has a failed row with the cause in `reason`, and a RuntimeWarning repeats that.
    """
    _harness.optional_module("pandas", "kmbench.race")
    rivals = [*RIVALS] if against is None else [against] if isinstance(against, str) else [*against]
    _check_functions(functions, rivals)
    options = _options(profile, n_threads, repetitions, timeout)
    table = _table_of(x)
    counts = [whole("k", one, 1, len(table)) for one in (k if isinstance(k, Iterable) else [k])]
    if not counts or not (functions or rivals):
        raise ValueError("there is nothing to race: give at least one k, and a function or a rival")
    # The harness's names cannot hold every character that the caller's can.
    names = {f"function-{number}": name for number, name in enumerate(functions)}

    with tempfile.TemporaryDirectory(prefix="kmbench-race-") as temporary:
        folder = Path(temporary)
        for alias, name in names.items():
            options.append(f"--external={alias}={_worker_command(name, functions[name], folder / alias)}")
        np.save(folder / "x.npy", table)
        (folder / "experiment.json").write_text(json.dumps(_experiment([*rivals, *names], counts)))
        _run([f"{folder}/experiment.json", f"--data={folder}/x.npy", f"--out={folder}/results", *options], folder)
        frame = results.load(folder / "results")

    if against is None:
        frame = frame[(frame.status != "skipped") | frame.impl.isin(names)]
    elif absent := sorted(set(rivals) - set(frame.impl)):
        warnings.warn(f"these do not solve k-means, and have no row: {', '.join(absent)}", RuntimeWarning, stacklevel=2)
    frame = _ranked(frame, names)
    for row in frame[frame.impl.isin(functions) & (frame.status != "ok")].itertuples():
        warnings.warn(f"{row.impl!r} has no time for k = {row.k}: {row.reason}", RuntimeWarning, stacklevel=2)
    return frame


def _check_functions(functions: object, rivals: list[str]) -> None:
    if not isinstance(functions, Mapping):
        raise TypeError(f"functions is a {type(functions).__name__}; it must be a dict, such as {{'mine': function}}")
    for name, function in functions.items():
        if not isinstance(name, str) or not callable(function):
            raise TypeError(f"functions has {name!r}: {function!r:.60}; it must have a function for each name")
        if name in rivals:
            raise ValueError(f"{name!r} is the name of a rival; give your function another, or set `against`")


def _options(profile: object, n_threads: object, repetitions: object, timeout: object) -> list[str]:
    if not isinstance(timeout, numbers.Real) or not 0 < float(timeout) < float("inf"):
        raise ValueError(f"timeout is {timeout!r}; it must be a positive number of seconds")
    profiles = {name: f"--profile={name}" for name in ("quick", "standard", "full")}
    options = [one_of("profile", profile, profiles), f"--timeout={float(timeout)}"]
    if n_threads is not None:
        options.append(f"--threads={whole('n_threads', n_threads, 1, MOST_THREADS)}")
    if repetitions is not None:
        options.append(f"--repetitions={whole('repetitions', repetitions, 1, 100_000)}")
    return options


def _table_of(x: Array) -> NDArray[Any]:
    points = points_of(x, "x", batches=False)
    table = points.library.to_numpy(points.as_type("float32" if points.type.endswith("float16") else points.type))
    # The engine names a bad value by its place in the array, where the harness would name a temporary file.
    kmeans(table, 1, init="first", max_iter=0, device="cpu")
    return table


def _worker_command(name: str, function: Function, path: Path) -> str:
    cloudpickle = _harness.optional_module("cloudpickle", "kmbench.race")
    try:
        pickled = cloudpickle.dumps(function)
    except Exception as error:
        raise TypeError(f"{name!r} must run in another process, and cannot be pickled: {error}") from error
    path.write_bytes(pickled)
    return "exec " + shlex.join([sys.executable, "-B", "-c", START_WORKER, str(path), *map(str, sys.path)])


def _experiment(contenders: list[str], counts: list[int]) -> dict[str, Any]:
    """Every contender fits as it does by default, and none is left out for being slow."""
    return {
        "name": "race",
        "implementations": contenders,
        "baseline": contenders[0],
        "exempt": contenders,
        "budget": {"quick": 5},
        # The engine's answer is checked on a sample, since the reference would take longest of all.
        "reference_limit": 1,
        # --data replaces the data set and its size.
        "defaults": {"dataset": "blobs", "n": max(counts), "d": 1, "start": "auto", "fit": "defaults"},
        "cases": [{"k": counts}],
    }


def _run(arguments: list[str], folder: Path) -> None:
    environment = _harness.environment() | {"TMPDIR": str(folder)}
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([_harness.program(), "run", *arguments], env=environment, **streams) as harness:
        try:
            said = harness.communicate()[1].decode(errors="replace")
        except BaseException:
            # The harness's janitor keeps the pipe open until it has ended the workers.
            harness.terminate()
            harness.communicate()
            raise
    last_line = said.strip().rpartition("\n")[2].removeprefix("kmbench: ")
    if harness.returncode == BAD_INPUT:
        raise ValueError(last_line)
    if harness.returncode not in (0, FAILED_ROWS) or not _is_complete(folder / "results/race.json"):
        raise RuntimeError(f"the harness stopped with status {harness.returncode}: {last_line}")


def _is_complete(path: Path) -> bool:
    return path.exists() and bool(json.loads(path.read_bytes())["complete"])


def _ranked(frame: "pandas.DataFrame", names: dict[str, str]) -> "pandas.DataFrame":
    """The harness gives no speedup to a fit from another start, and a race has little else."""
    baseline_times = frame.total.where(frame.impl == frame.baseline).groupby(frame.k).transform("first")
    frame = frame.assign(
        speedup=baseline_times / frame.total,
        iterations=frame.iterations.mask(frame.impl.isin(names)),
        impl=frame.impl.replace(names),
        baseline=frame.baseline.replace(names),
        file="",
    )
    return frame.sort_values(["k", "total"], ignore_index=True)
