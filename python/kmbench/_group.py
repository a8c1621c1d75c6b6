"""The ranks of mpi4py or torch.distributed, as the engine's transport."""

import contextlib
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from types import FrameType, SimpleNamespace
from typing import Any

import numpy as np

from . import _engine

MOST_WORDS = 2**30  # MPI counts in an int


class Group:
    """What python/bindings/group.hpp calls."""

    rank: int
    size: int
    takes_device_memory = False
    is_told = False  # true until a call of the engine's succeeds, since one that fails tells the other ranks itself
    _is_interrupted = False

    def add(self, address: int, count: int, on_device: bool) -> bool:
        """Sums the words there over the ranks. Returns whether Ctrl-C was held back meanwhile."""
        self.is_told = True
        interface = {"data": (address, False), "shape": (count,), "typestr": "<i8", "version": 3}
        if on_device:
            self._add(SimpleNamespace(__cuda_array_interface__=interface))
        else:
            self._add(np.asarray(SimpleNamespace(__array_interface__=interface)))
        held, self._is_interrupted = self._is_interrupted, False
        return held

    def _add(self, words: Any) -> None:
        raise NotImplementedError

    def first_ranks(self, value: int) -> int:
        """Returns rank 0's value."""
        return _engine.agree(self, value, "", False)

    @contextlib.contextmanager
    def holding_interrupts(self) -> Iterator[None]:
        """A rank that left an exchange halfway could not tell the others."""
        usual = signal.getsignal(signal.SIGINT)
        if not callable(usual) or threading.current_thread() is not threading.main_thread():
            yield
            return

        def handler(number: int, frame: FrameType | None) -> None:
            if frame and any(own.f_code is Group.add.__code__ for own, _ in traceback.walk_stack(frame)):
                self._is_interrupted = True
            else:
                usual(number, frame)

        signal.signal(signal.SIGINT, handler)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)


class _Mpi(Group):
    def __init__(self, mpi: Any, communicator: Any) -> None:
        self.mpi, self.communicator = mpi, communicator
        self.rank, self.size = communicator.Get_rank(), communicator.Get_size()

    def _add(self, words: Any) -> None:
        for first in range(0, len(words), MOST_WORDS):
            self.communicator.Allreduce(self.mpi.IN_PLACE, words[first : first + MOST_WORDS].view(np.uint64))


class _Torch(Group):
    def __init__(self, torch: Any, group: Any) -> None:
        self.torch, self.group = torch, group
        self.rank, self.size = group.rank(), group.size()
        self.takes_device_memory = "nccl" in str(torch.distributed.get_backend(group))
        self.card = torch.cuda.current_device() if self.takes_device_memory else None

    def _add(self, words: Any) -> None:
        torch = self.torch
        own = torch.from_numpy(words) if isinstance(words, np.ndarray) else torch.as_tensor(words, device="cuda")
        sent = own.cuda(self.card) if self.takes_device_memory else own
        torch.distributed.all_reduce(sent, group=self.group)
        if sent is not own:
            own.copy_(sent)
        if sent.is_cuda:
            torch.cuda.current_stream(sent.device).synchronize()


def _group_of(group: object) -> Group:
    mpi, torch = sys.modules.get("mpi4py.MPI"), sys.modules.get("torch")
    if mpi and isinstance(group, mpi.Intracomm):
        return _Mpi(mpi, group)
    if torch and torch.distributed.is_available() and isinstance(group, torch.distributed.ProcessGroup):
        return _Torch(torch, group)
    raise TypeError(f"group is a {type(group).__name__}; give an mpi4py communicator or a torch.distributed group")


@contextlib.contextmanager
def together(given: object) -> Iterator[Group | None]:
    """An error within it on one rank is an error on all. With no group it does nothing."""
    if given is None:
        yield None
        return
    group = _group_of(given)
    with group.holding_interrupts():
        try:
            yield group
        except BaseException as error:
            if not group.is_told:
                with contextlib.suppress(ValueError, RuntimeError):
                    _engine.agree(group, 0, str(error) or repr(error), isinstance(error, ValueError | TypeError))
            raise
        group.first_ranks(0)
