"""What differs between NumPy, PyTorch, CuPy and JAX. None but NumPy is imported unless the caller has done so."""

import contextlib
import importlib
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any

# DLPack's number for CUDA's default stream. The producer makes that wait for its own, and the engine's waits for that.
DEFAULT_STREAM = 1
# NumPy copies this many values at a time, so that a transposition stays in the cache and Ctrl-C is heard.
BLOCK_VALUES = 1 << 17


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
        return str(x.dtype.name)

    def strides_of(self, x: Array) -> tuple[float, ...]:
        """In elements."""
        return tuple(stride / x.itemsize for stride in x.strides)

    def lies_in_rows(self, x: Array) -> bool:
        """Whether the engine can read x where it is."""
        strides = self.strides_of(x)
        n, d = x.shape[-2:]
        return all(s % 1 == 0 for s in strides) and (d == 1 or strides[-1] == 1) and (n == 1 or strides[-2] >= d)

    def working_on(self, x: Array) -> AbstractContextManager[Any]:
        """Makes x's card the current one, and allows float64."""
        return contextlib.nullcontext()

    def converted(self, x: Array, type_name: str) -> Array:
        """A copy in contiguous rows of that type."""
        return x.astype(type_name, order="C", copy=True)

    def exported(self, x: Array) -> object:
        return x.__dlpack__() if self.gpu_of(x) is None else x.__dlpack__(stream=DEFAULT_STREAM)

    def to_numpy(self, x: Array) -> NDArray[Any]:
        return np.asarray(x)

    def from_numpy(self, values: NDArray[Any], like: Array) -> Array:
        """On the device that holds `like`."""
        return values

    def with_values(self, x: Array, index: Any, values: Array) -> Array:
        x[index] = values
        return x

    def stacked(self, blocks: Iterable[Array], like: Array, columns: int, type_name: str) -> Array:
        """The blocks' rows, of which there are as many as `like` has."""
        whole = self._empty((len(like), columns), type_name, like)
        first = 0
        for block in blocks:
            whole[first : first + len(block)] = block
            first += len(block)
        return whole

    def _empty(self, shape: tuple[int, int], type_name: str, like: Array) -> Array:
        return self.xp.empty(shape, type_name)


class NumPy(Library):
    def lies_in_rows(self, x: Array) -> bool:
        return x.dtype.isnative and x.flags.aligned and (x.flags.c_contiguous or super().lies_in_rows(x))

    def converted(self, x: Array, type_name: str) -> Array:
        copy = np.empty(x.shape, type_name)
        step = max(16, BLOCK_VALUES // x.shape[-1])
        with np.errstate(over="ignore"):  # the engine names the value
            for problem in np.ndindex(x.shape[:-2]):
                for first in range(0, x.shape[-2], step):
                    copy[problem][first : first + step] = x[problem][first : first + step]
        return copy

    def exported(self, x: Array) -> object:
        return x.view(np.uint16) if x.dtype.kind == "V" else x  # NumPy cannot export bfloat16


class Torch(Library):
    def adopt(self, x: Array) -> Array:
        if x.layout != self.xp.strided or x.is_nested or x.is_quantized:
            raise TypeError("sparse, nested and quantized tensors are not supported; make a plain dense one")
        if x.device.type not in ("cpu", "cuda") or (x.is_cuda and self.xp.version.hip):
            raise TypeError(f"the tensor is on {x.device}; move it to the CPU or to an NVIDIA GPU")
        return x.detach().resolve_neg()

    def gpu_of(self, x: Array) -> int | None:
        return x.device.index if x.is_cuda else None

    def type_of(self, x: Array) -> str:
        return str(x.dtype).removeprefix("torch.")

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

    def _empty(self, shape: tuple[int, int], type_name: str, like: Array) -> Array:
        return like.new_empty(shape, dtype=getattr(self.xp, type_name))


class CuPy(Library):
    def gpu_of(self, x: Array) -> int | None:
        return int(x.device.id)

    def working_on(self, x: Array) -> AbstractContextManager[Any]:
        device: AbstractContextManager[Any] = self.xp.cuda.Device(x.device.id)
        return device

    def to_numpy(self, x: Array) -> NDArray[Any]:
        return np.asarray(x.get())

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

    def lies_in_rows(self, x: Array) -> bool:
        return True

    def working_on(self, x: Array) -> AbstractContextManager[Any]:
        home = self.jax if hasattr(self.jax, "enable_x64") else importlib.import_module("jax.experimental")
        allowed: AbstractContextManager[Any] = home.enable_x64(True)
        return allowed

    def converted(self, x: Array, type_name: str) -> Array:
        return self.xp.array(x, type_name, copy=True)

    def from_numpy(self, values: NDArray[Any], like: Array) -> Array:
        return self.jax.device_put(values, next(iter(like.devices())))

    def with_values(self, x: Array, index: Any, values: Array) -> Array:
        return x.at[index].set(values)

    def stacked(self, blocks: Iterable[Array], like: Array, columns: int, type_name: str) -> Array:
        return self.xp.concatenate([block.astype(type_name) for block in blocks])


NUMPY = NumPy()


def library_of(x: object) -> Library:
    """NumPy takes whatever is not another's array."""
    for name, array_class, library in (("torch", "Tensor", Torch), ("cupy", "ndarray", CuPy), ("jax", "Array", Jax)):
        module = sys.modules.get(name)
        if isinstance(x, getattr(module, array_class, ())):
            return library(module)
    return NUMPY
