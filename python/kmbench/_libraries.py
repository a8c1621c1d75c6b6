"""What differs between NumPy, PyTorch, CuPy and JAX. None but NumPy is imported unless the caller has done so."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _engine

Array: TypeAlias = Any

# CUDA's and DLPack's number for the default stream, which array libraries call 0.
DEFAULT_STREAM = 1
# NumPy copies this many values at a time, so that a transposition stays in the cache and Ctrl-C is heard.
BLOCK_VALUES = 1 << 17


class Scratch(NamedTuple):
    """A library's own memory on one card, for the engine to work in."""

    allocate: Callable[[int], tuple[object, int]]  # returns an owner of so many bytes, and their address
    spare_bytes: Callable[[], int]  # that the library holds ready, and the card does not count as free


@functools.cache
def _name_of(dtype: object) -> str:
    return str(getattr(dtype, "name", dtype)).removeprefix("torch.")


class Library:
    """NumPy, and what the others share with it."""

    def __init__(self, xp: Any = np) -> None:
        self.xp = xp

    def adopt(self, x: Array) -> Array:
        """The plain dense array behind x. Raises TypeError if there is none."""
        return x

    def gpu_of(self, x: Array) -> int | None:
        return None

    def type_of(self, x: Array) -> str:
        return _name_of(x.dtype)

    def strides_of(self, x: Array) -> tuple[float, ...]:
        """In elements."""
        return tuple(stride / x.itemsize for stride in x.strides)

    def lies_in_rows(self, x: Array) -> bool:
        """Whether the engine can read x where it is."""
        if self.is_contiguous(x):
            return True
        strides = self.strides_of(x)
        n, d = x.shape[-2:]
        return all(s % 1 == 0 for s in strides) and (d == 1 or strides[-1] == 1) and (n == 1 or strides[-2] >= d)

    def is_contiguous(self, x: Array) -> bool:
        return bool(x.flags.c_contiguous)

    def working_on(self, x: Array) -> AbstractContextManager[Any]:
        """Makes x's card the current one, and allows float64."""
        return contextlib.nullcontext()

    def converted(self, x: Array, type_name: str) -> Array:
        """A copy in contiguous rows of that type."""
        return x.astype(type_name, order="C", copy=True)

    def exported(self, x: Array) -> _engine.Array:
        return _engine.Array(x.__dlpack__())

    def stream_of(self, gpu: int) -> int:
        """The current one on that card. With 0 the engine takes its own, which waits for the default stream."""
        return 0

    def scratch_on(self, gpu: int) -> Scratch | None:
        return None

    def to_numpy(self, x: Array) -> NDArray[Any]:
        return np.asarray(x)

    def from_numpy(self, values: NDArray[Any], like: Array) -> Array:
        """On the device that holds `like`."""
        return values

    def empty(self, shape: tuple[int, ...], type_name: str, like: Array) -> Array:
        """For the engine to fill, on the card that holds `like`."""
        with self.working_on(like):
            return self.xp.empty(shape, type_name)

    def as_result(self, x: Array) -> Array:
        """An array from `empty`, in the type that the library allows outside `working_on`."""
        return x


class NumPy(Library):
    def lies_in_rows(self, x: Array) -> bool:
        return x.dtype.isnative and x.flags.aligned and super().lies_in_rows(x)

    def converted(self, x: Array, type_name: str) -> Array:
        copy = np.empty(x.shape, type_name)
        step = max(16, BLOCK_VALUES // x.shape[-1])
        with np.errstate(over="ignore"):  # the engine names the value
            for problem in np.ndindex(x.shape[:-2]):
                for first in range(0, x.shape[-2], step):
                    copy[problem][first : first + step] = x[problem][first : first + step]
        return copy

    def exported(self, x: Array) -> _engine.Array:
        return _engine.Array(x.view(np.uint16) if x.dtype.kind == "V" else x)  # NumPy cannot export bfloat16


class SciPy(Library):
    """A table in CSR, whose answers are NumPy's."""

    def converted(self, x: Array, type_name: str) -> Array:
        return x.astype(type_name)

    def exported(self, x: Array) -> _engine.Array:
        if x.indptr.shape != (x.shape[0] + 1,):
            raise ValueError(f"the sparse table has {x.shape[0]} rows, so its indptr must have one entry more")
        index_type = np.int32 if x.indices.dtype == x.indptr.dtype == np.int32 else np.int64
        types = zip((x.data, x.indices, x.indptr), (x.dtype.name, index_type, index_type), strict=True)
        arrays = [np.require(array, own_type, ["C", "A"]) for array, own_type in types]
        return _engine.Array(arrays[0], arrays[1], arrays[2], x.shape[1], arrays)


class Torch(Library):
    def adopt(self, x: Array) -> Array:
        if x.layout != self.xp.strided or x.is_nested or x.is_quantized:
            raise TypeError("sparse, nested and quantized tensors are not supported; make a dense one, or SciPy's CSR")
        if not (x.is_cpu or (x.is_cuda and not self.xp.version.hip)):
            raise TypeError(f"the tensor is on {x.device}; move it to the CPU or to an NVIDIA GPU")
        return x.detach().resolve_neg() if x.requires_grad or x.is_neg() else x

    def gpu_of(self, x: Array) -> int | None:
        return x.get_device() if x.is_cuda else None

    def is_contiguous(self, x: Array) -> bool:
        return bool(x.is_contiguous())

    def strides_of(self, x: Array) -> tuple[float, ...]:
        return tuple(x.stride())

    def working_on(self, x: Array) -> AbstractContextManager[Any]:
        return self.xp.cuda.device(x.device) if x.is_cuda else contextlib.nullcontext()

    def converted(self, x: Array, type_name: str) -> Array:
        return x.to(getattr(self.xp, type_name), copy=True, memory_format=self.xp.contiguous_format)

    def to_numpy(self, x: Array) -> NDArray[Any]:
        return np.asarray((x.double() if x.is_floating_point() and x.element_size() < 4 else x).cpu().numpy())

    def from_numpy(self, values: NDArray[Any], like: Array) -> Array:
        return self.xp.from_numpy(values).to(like.device)

    def exported(self, x: Array) -> _engine.Array:
        return _engine.Array(x, x.data_ptr(), x.shape, x.stride()) if x.is_cuda else super().exported(x)

    def stream_of(self, gpu: int) -> int:
        return int(self.xp.cuda.current_stream(gpu).cuda_stream) or DEFAULT_STREAM

    def scratch_on(self, gpu: int) -> Scratch:
        def allocate(size: int) -> tuple[object, int]:
            block = self.xp.empty(size, dtype=self.xp.uint8, device=f"cuda:{gpu}")
            return block, block.data_ptr()

        return Scratch(allocate, lambda: self.xp.cuda.memory_reserved(gpu) - self.xp.cuda.memory_allocated(gpu))

    def empty(self, shape: tuple[int, ...], type_name: str, like: Array) -> Array:
        return self.xp.empty(shape, dtype=getattr(self.xp, type_name), device=like.device)


class CuPy(Library):
    def gpu_of(self, x: Array) -> int | None:
        return int(x.device.id)

    def working_on(self, x: Array) -> AbstractContextManager[Any]:
        device: AbstractContextManager[Any] = self.xp.cuda.Device(x.device.id)
        return device

    def to_numpy(self, x: Array) -> NDArray[Any]:
        return np.asarray(x.get())

    def exported(self, x: Array) -> _engine.Array:
        return _engine.Array(x, x.data.ptr, x.shape, [stride // x.itemsize for stride in x.strides])

    def stream_of(self, gpu: int) -> int:
        with self.xp.cuda.Device(gpu):
            return int(self.xp.cuda.get_current_stream().ptr) or DEFAULT_STREAM

    def scratch_on(self, gpu: int) -> Scratch:
        def allocate(size: int) -> tuple[object, int]:
            with self.xp.cuda.Device(gpu):
                block = self.xp.cuda.alloc(size)
            return block, block.ptr

        def spare_bytes() -> int:
            with self.xp.cuda.Device(gpu):
                return int(self.xp.get_default_memory_pool().free_bytes())

        return Scratch(allocate, spare_bytes)

    def from_numpy(self, values: NDArray[Any], like: Array) -> Array:
        with self.working_on(like):
            return self.xp.asarray(values)


class Jax(Library):
    def __init__(self, jax: Any) -> None:
        super().__init__(jax.numpy)
        self.jax = jax

    def adopt(self, x: Array) -> Array:
        if isinstance(x, self.jax.core.Tracer):
            raise TypeError("kmbench cannot be traced; call it outside jit, vmap and grad")
        if len(x.devices()) != 1 or next(iter(x.devices())).platform not in ("cpu", "gpu"):
            raise TypeError(f"the array is on {x.devices()}; put it on the CPU or on one NVIDIA GPU")
        return x

    def gpu_of(self, x: Array) -> int | None:
        return None if next(iter(x.devices())).platform == "cpu" else int(x.__dlpack_device__()[1])

    def working_on(self, x: Array) -> AbstractContextManager[Any]:
        home = self.jax if hasattr(self.jax, "enable_x64") else importlib.import_module("jax.experimental")
        allowed: AbstractContextManager[Any] = home.enable_x64(True)
        return allowed

    def converted(self, x: Array, type_name: str) -> Array:
        return self.xp.array(x, type_name, copy=True)

    def from_numpy(self, values: NDArray[Any], like: Array) -> Array:
        return self.jax.device_put(values, next(iter(like.devices())))

    def is_contiguous(self, x: Array) -> bool:
        return True

    def exported(self, x: Array) -> _engine.Array:
        with self.working_on(x):
            return _engine.Array(x.__dlpack__() if self.gpu_of(x) is None else x.__dlpack__(stream=DEFAULT_STREAM))

    def empty(self, shape: tuple[int, ...], type_name: str, like: Array) -> Array:
        """JAX's arrays do not change, but nothing has read a new one."""
        with self.working_on(like):
            return self.xp.zeros(shape, type_name, device=next(iter(like.devices())))

    def as_result(self, x: Array) -> Array:
        allowed = self.jax.dtypes.canonicalize_dtype(x.dtype)
        with self.working_on(x):
            return x.astype(allowed)


NUMPY = NumPy()
SCIPY = SciPy()


@functools.lru_cache(64)
def _library_for(kind: type) -> Library:
    for name, array_class, library in (("torch", "Tensor", Torch), ("cupy", "ndarray", CuPy), ("jax", "Array", Jax)):
        module = sys.modules.get(name)
        if issubclass(kind, getattr(module, array_class, ())):
            return library(module)
    return NUMPY


def library_of(x: object) -> Library:
    """NumPy takes whatever is not another's array."""
    kind: type = type(x)
    library = _library_for(kind)
    # JAX's tracers are instances of its Array, although their class is no subclass.
    if library is NUMPY and kind is not np.ndarray and isinstance(x, getattr(sys.modules.get("jax"), "Array", ())):
        return Jax(sys.modules["jax"])
    return library
