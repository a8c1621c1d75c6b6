"""Race your own Python code in kmbench: subclass KMeans or Nearest, and pass the class to serve().

This module owns the worker protocol, the timers, the warm-up and the wait for the GPU (PyTorch's or CuPy's).
It needs only NumPy, and may be copied anywhere.
"""

import contextlib
import ctypes
import dataclasses
import gc
import importlib.util
import json
import os
import sys
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Message: TypeAlias = dict[str, Any]

HALF_TYPES = ("float16", "bfloat16")


class Declined(Exception):
    """Raise this from offer(), with the reason."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Shape:
    """What is known of a job before its data exists."""

    n: int
    d: int
    type: str  # uint8, uint16, float32 or float64; or float16 or bfloat16, if the solver supports it
    threads: int
    k: int = 0  # centres; or the neighbours of each query, for a solver that supports "k"
    max_iter: int = 0
    integer_centroids: bool = False
    # These differ from their defaults only for a solver that supports them.
    weighted: bool = False
    metric: str = "euclidean"
    empty: str = "keep"
    tol: float = 0.0
    fit: str = "rounds"  # or a whole fit, with a start of the solver's own: "seeded", or "defaults" to stop as it likes
    batch: int = 1  # the points are so many problems, one after another
    size_min: int = 0  # of the clusters, in a whole fit; 0 is no bound
    size_max: int = 0
    sparse: bool = False  # load() makes the points sparse rows
    init: str = "auto"  # with the seed, how the engine starts a whole fit
    seed: int = 1
    n_queries: int = 0  # of a search; with none, the points are the queries
    call: str = "none"  # or a library's whole call: "fit", "predict", "transform" or "kneighbors"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Job(Shape):
    points: Array  # n rows of d columns, in ordinary memory; bfloat16 is NumPy's opaque "V2"
    start: Array  # k rows for each problem, in float64; empty for nearest neighbours and for a whole fit
    weights: Array | None = None
    queries: Array | None = None


def as_float32(points: Array) -> Array:
    """Also for bfloat16, which NumPy cannot convert. Call it in solve(), since it is work on the data."""
    if points.dtype.kind == "V":
        return (points.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)
    return points.astype(np.float32, copy=False)


class Clusters(NamedTuple):
    centres: Array
    labels: Array
    iterations: int  # counting a last round that moved no centre


class Neighbours(NamedTuple):
    """k of each for each query, nearest first."""

    neighbours: Array
    distances: Array


class Distances(NamedTuple):
    """The answer to the call "transform": a row for each point, and a column for each centre."""

    distances: Array


Answer: TypeAlias = Clusters | Neighbours | Distances


class Solver(ABC):
    """One run of one job. Each run gets a new solver. Making it is timed with load, and dropping it with fetch.

    A whole call is different: one solver loads and builds, and then solve() alone is timed, again and again.
    """

    problem: ClassVar[str]
    source: ClassVar[str] = ""
    summary: ClassVar[str] = ""
    hardware: ClassVar[str] = "cpu"  # or "gpu"
    precision: ClassVar[str] = "float32"  # or "float16", "float64", "exact"
    promise: ClassVar[str] = "drifted"  # or "approximate", "close", "exact"
    integer_centroids: ClassVar[bool] = False  # whether it can truncate its means
    # Any of "float16", "bfloat16", "weights", "queries", and the options in Shape that it takes.
    supports: ClassVar[tuple[str, ...]] = ()
    warms_up_in_full: ClassVar[bool] = False  # for code that is compiled for its round limit; otherwise one round does
    details: ClassVar[dict[str, str | float | bool]] = {}  # recorded in each row

    def __init__(self, job: Job) -> None:
        self.job = job

    @classmethod
    def offer(cls, shape: Shape) -> int:
        """The bytes of host memory needed beyond the input and the output. Raises Declined to refuse the job."""
        return 0

    def report_counter(self, name: str, value: float) -> None:
        """Records a number for this run, such as the distances that it computed. Report it in every run."""
        vars(self).setdefault("_counters_reported", {})[name] = value

    def load(self) -> None:  # noqa: B027 (code for the CPU has nothing to load)
        """Allocates, and copies the input to the device. Nothing else."""

    def build(self) -> None:  # noqa: B027 (a fit has nothing to build)
        """Only before a whole call: makes the index, or the model that has the job's start as its centres."""

    @abstractmethod
    def solve(self) -> None:
        """All work on the data, conversions included."""

    @abstractmethod
    def fetch(self) -> Answer:
        """The answer, as NumPy arrays."""


class KMeans(Solver):
    problem = "kmeans"


class Nearest(Solver):
    problem = "nearest"

    @staticmethod
    def work_of(shape: Shape) -> float:
        """In proportion to a run's time, where that is not n × d. It predicts which cases would overrun."""
        return 0


def _torch_cuda() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def _cupy() -> Any:
    cupy = sys.modules.get("cupy")
    with contextlib.suppress(RuntimeError):  # no driver
        if cupy and cupy.cuda.runtime.getDeviceCount() > 0:
            return cupy
    return None


def _device_name() -> str:
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        return str(torch.cuda.get_device_name())
    if cupy := _cupy():
        return str(cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode())
    return ""


def _clock() -> int:
    """The time once the GPU is idle, so that no phase is timed by its launches alone."""
    if cuda := _torch_cuda():
        cuda.synchronize()
    elif cupy := _cupy():  # the two share a context, so one wait covers both
        cupy.cuda.Device().synchronize()
    return time.perf_counter_ns()


def _rest() -> None:
    """Gives memory back and waits until thread pools stop spinning, since another worker is timed next."""
    gc.collect()
    if cuda := _torch_cuda():
        cuda.empty_cache()
    if cupy := _cupy():
        cupy.get_default_memory_pool().free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()
    with contextlib.suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)
    # Forbidding the spinning instead (OMP_WAIT_POLICY) would slow the timed runs.
    for _ in range(100):
        busy = time.process_time()
        time.sleep(0.005)
        if time.process_time() - busy < 0.001:
            break


def _thread_limit(threads: int) -> Any:
    if not importlib.util.find_spec("threadpoolctl"):
        return contextlib.nullcontext()  # OMP_NUM_THREADS and its like still hold
    return importlib.import_module("threadpoolctl").threadpool_limits(threads)


def _copy_shifted(source: Array, shift: int, target: Array, threads: int) -> None:
    """Threads share a large table, since one would take longer to copy it than a GPU takes over the job."""
    rows = len(source)
    edges = sorted({rows - shift, *(rows * part // threads for part in range(threads + 1))})

    def copy(first: int, last: int) -> None:
        target[first:last] = source[(first + shift) % rows :][: last - first]

    with ThreadPoolExecutor(threads) as pool:
        list((pool.map if source.nbytes > 8 << 20 else map)(copy, edges, edges[1:]))


def _sweep_host(others: Array, threads: int) -> None:
    """Every thread reads all of it, since cores need not share even their last cache."""
    readers = [threading.Thread(target=others.max) for _ in range(threads if len(others) else 0)]
    for reader in readers:
        reader.start()
    for reader in readers:
        reader.join()


def _sweep_gpu(size: int) -> None:
    if _torch_cuda():
        torch = sys.modules["torch"]
        torch.zeros(size // 4, device="cuda").max()
    elif cupy := _cupy():
        cupy.zeros(size // 4, np.float32).max()


class _Run(NamedTuple):
    answer: Answer
    seconds: dict[str, float]
    counters: dict[str, float]


def _fetched(solver: Solver) -> Answer:
    answer = solver.fetch()
    wanted = Neighbours if solver.problem == "nearest" else Distances if solver.job.call == "transform" else Clusters
    # Converting anything else afterwards would be a transfer outside the timers.
    if not isinstance(answer, wanted) or not all(isinstance(array, np.ndarray) for array in answer[:2]):
        raise TypeError(f"fetch() must return {wanted.__name__} of NumPy arrays")
    return answer


def _run_once(kind: type[Solver], job: Job, after_load: Callable[[], None] | None = None) -> _Run:
    began = _clock()
    solver = kind(job)
    solver.load()
    if job.call != "none":
        solver.build()
    loaded = resumed = _clock()
    if after_load:
        after_load()
        resumed = _clock()
    solver.solve()
    solved = _clock()
    answer = _fetched(solver)
    counters = getattr(solver, "_counters_reported", {})
    del solver
    fetched = _clock()
    phases = {"load": loaded - began, "solve": solved - resumed, "fetch": fetched - solved}
    return _Run(answer, {phase: taken / 1e9 for phase, taken in phases.items()}, counters)


def _deliver(answer: Answer, files: dict[str, str]) -> Message:
    for name in answer._fields[:2]:
        np.save(files[name], getattr(answer, name))
    return {} if isinstance(answer, Neighbours) else {"iterations": int(getattr(answer, "iterations", 0))}


def _seconds_of(step: Callable[[], None]) -> float:
    began = _clock()
    step()
    return (_clock() - began) / 1e9


def _make_calls(solver: Solver, request: Message, before_each: Callable[[], None]) -> Message:
    """Times the call alone, as a program would make it in a loop. The data and the answer stay where they are."""
    runs = request["runs"]
    solver.load()
    solver.build()
    reply: Message = {"seconds": {"solve": []}}
    if solver.job.call == "kneighbors":  # the first build also filled the library's memory pool
        reply["seconds"]["build"] = [_seconds_of(solver.build)] * runs
    for number in range(runs):
        before_each()
        reply["seconds"]["solve"].append(_seconds_of(solver.solve))
        if number == request.get("judged", runs - 1):
            reply |= _deliver(_fetched(solver), request["files"])
    return reply


def _run(kind: type[Solver], shape: Shape, request: Message) -> Message:
    files, runs = request["files"], request["runs"]
    if runs < 1:
        raise ValueError('"runs" must be at least 1')
    mapped = np.load(files["points"], mmap_mode="r").reshape(shape.n, shape.d)
    points = np.empty(mapped.shape, mapped.dtype)
    start = np.load(files["start"]).reshape(-1, shape.d) if "start" in files else np.empty((0, shape.d))
    weights = np.load(files["weights"]).reshape(shape.n) if shape.weighted else None
    others = np.ones(request.get("cold_bytes", 0), np.uint8)
    # The copy leaves the points in the card's cache.
    after_load = (lambda: _sweep_gpu(len(others))) if len(others) and kind.hardware == "gpu" else None

    def fresh_job(max_iter: int, shift: int) -> Job:
        # Timers start from ordinary memory, and a library that works in place must leave nothing for its next run.
        _copy_shifted(mapped, shift, points, shape.threads)
        fields = dataclasses.asdict(shape) | {"max_iter": max_iter}
        shifted = None if weights is None else np.roll(weights, -shift)
        queries = np.load(files["queries"]) if shape.n_queries else None
        return Job(**fields, points=points, start=start.copy(), weights=shifted, queries=queries)

    reply: Message = {"seconds": {}, "counters": {}}
    with _thread_limit(shape.threads):
        if request["warm_up"] and kind.warms_up_in_full:
            _run_once(kind, fresh_job(shape.max_iter, 0))
        elif request["warm_up"]:
            short = fresh_job(min(shape.max_iter, 1), 0)
            _run_once(kind, dataclasses.replace(short, fit="seeded") if shape.fit == "defaults" else short)
        shifts = request.get("shifts", [0] * runs)
        if shape.call != "none":
            solver = kind(fresh_job(shape.max_iter, shifts[request.get("judged", -1)]))
            sweep = after_load or (lambda: _sweep_host(others, shape.threads))
            return _make_calls(solver, request, sweep) | {"details": kind.details}
        for number, shift in enumerate(shifts):
            job = fresh_job(shape.max_iter, shift)
            _sweep_host(others, shape.threads)
            run = _run_once(kind, job, after_load)
            for key in ("seconds", "counters"):
                for name, value in getattr(run, key).items():
                    reply[key].setdefault(name, []).append(float(value))
            if number == request.get("judged", runs - 1):
                reply |= _deliver(run.answer, files)
            del run  # this run's answer is not the next one's burden
    return reply | {"details": kind.details}


def _answer(kinds: tuple[type[Solver], ...], request: Message) -> Message:
    kind = next((kind for kind in kinds if kind.problem == request["problem"]), kinds[0])
    if request["problem"] != kind.problem:
        raise Declined(f"it solves {kind.problem}, not {request['problem']}")
    if request["op"] == "describe":
        keys = ("source", "summary", "hardware", "precision", "promise")
        about = {key: getattr(kind, key) for key in keys}
        about["supports"] = [*kind.supports, "shifts", "cold"]
        return about | {"timer": "kmbench", "device": _device_name() if kind.hardware == "gpu" else ""}
    shape = Shape(**{field.name: request[field.name] for field in dataclasses.fields(Shape) if field.name in request})
    if "k" in kind.supports:
        shape = dataclasses.replace(shape, k=max(shape.k, 1))
    if shape.type in HALF_TYPES and shape.type not in kind.supports:
        raise Declined(f"it does not take {shape.type} points")
    if request["op"] == "offer":
        if shape.integer_centroids and not kind.integer_centroids:
            raise Declined("it cannot truncate its means to whole numbers")
        work = getattr(kind, "work_of", None)
        return {"host_bytes": int(kind.offer(shape))} | ({"work": work(shape)} if work else {})
    reply = _run(kind, shape, request)
    _rest()
    return reply


def serve(kind: type[Solver], *others: type[Solver]) -> None:
    """Answers kmbench's requests until standard input ends. Another solver may take the other problem."""
    # Whatever a library prints goes to standard error, and cannot be taken for a reply.
    sys.stdout.flush()
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    gc.freeze()  # a collection inside a timer then need not walk the imported libraries
    for line in sys.stdin:
        try:
            reply = {"status": "ok"} | _answer((kind, *others), json.loads(line))
        except Declined as reason:
            reply = {"status": "skipped", "reason": str(reason)}
        except Exception as error:
            traceback.print_exc()
            reply = {"status": "failed", "reason": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)
