"""Checks the options, and says where a call runs."""

import numbers
import re
import threading
from collections.abc import Callable, Mapping
from typing import TypeVar

from . import _engine
from ._input import Points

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


def request_for(
    points: Points, device: object, n_threads: object, progress: Callable[[int, int, int], None] | None = None
) -> _engine.Request:
    # str() also reads a torch.device.
    named = re.fullmatch(r"(auto|cpu)|cuda(?::(\d{1,4}))?", str(device))
    if not named:
        raise ValueError(f"device is {device!r}; choose 'auto', 'cpu', 'cuda', or a card such as 'cuda:1'")
    backend = {"auto": None, "cpu": _engine.Backend.cpu, None: _engine.Backend.cuda}[named[1]]
    gpu = int(named[2]) if named[2] else None
    if (holder := points.gpu) is not None:
        if backend is _engine.Backend.cpu or gpu not in (None, holder):
            raise ValueError(f"the points are on cuda:{holder}, and device is {device!r}; move them, or use 'auto'")
        backend, gpu = _engine.Backend.cuda, holder
    threads = 0 if n_threads is None else whole("n_threads", n_threads, 1, MOST_THREADS)
    return _engine.Request(backend, gpu, threads, threading.current_thread() is threading.main_thread(), progress)
