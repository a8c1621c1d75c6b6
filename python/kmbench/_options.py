"""Checks the options, and says where a call runs."""

import functools
import numbers
import re
import threading
from collections.abc import Callable, Mapping
from typing import TypeVar

from . import _engine
from ._input import Points
from ._libraries import SCIPY

T = TypeVar("T")

MOST_THREADS = 1024
MOST_INT = 2**31 - 1


def why_no_gpu(gpu: int = 0) -> str:
    """Why kmbench cannot use the GPU of that number, and the remedy. It is empty if it can.

    Asking initialises CUDA's driver, which forks of this process then cannot use.
    """
    return _engine.why_no_gpu(whole("gpu", gpu, 0))


def whole(name: str, value: object, least: int, most: int = MOST_INT) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or not least <= int(value) <= most:
        raise ValueError(f"{name} is {value!r}; it must be a whole number from {least} to {most}")
    return int(value)


def round_limit(max_iter: object, least: int) -> int:
    """People write a huge number for no limit."""
    return whole("max_iter", min(int(max_iter), MOST_INT) if type(max_iter) is int else max_iter, least)


def one_of(name: str, value: object, choices: Mapping[str, T]) -> T:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; choose one of {', '.join(map(repr, choices))}")
    return choices[value]


@functools.lru_cache(64)
def _device_named(name: str) -> tuple[_engine.Backend | None, int | None] | None:
    named = re.fullmatch(r"(auto|cpu)|cuda(?::(\d{1,4}))?", name)
    backends = {"auto": None, "cpu": _engine.Backend.cpu, None: _engine.Backend.cuda}
    return (backends[named[1]], int(named[2]) if named[2] else None) if named else None


def request_for(
    points: Points, device: object, n_threads: object, progress: Callable[[int, int, int], None] | None = None
) -> _engine.Request:
    named = _device_named(str(device))  # str() also reads a torch.device
    if not named:
        raise ValueError(f"device is {device!r}; choose 'auto', 'cpu', 'cuda', or a card such as 'cuda:1'")
    (backend, gpu), stream, scratch = named, 0, None
    if points.library is SCIPY:
        if backend is _engine.Backend.cuda:
            raise ValueError(f"sparse rows are clustered on the CPU, and device is {device!r}; use 'auto' or 'cpu'")
        backend = _engine.Backend.cpu
    elif (holder := points.gpu) is not None:
        if backend is _engine.Backend.cpu or gpu not in (None, holder):
            raise ValueError(f"the points are on cuda:{holder}, and device is {device!r}; move them, or use 'auto'")
        backend, gpu = _engine.Backend.cuda, holder
        stream, scratch = points.library.stream_of(holder), points.library.scratch_on(holder)
    threads = 0 if n_threads is None else whole("n_threads", n_threads, 1, MOST_THREADS)
    hears_signals = threading.get_ident() == threading.main_thread().ident
    return _engine.Request(backend, gpu, threads, hears_signals, progress, stream, scratch)
