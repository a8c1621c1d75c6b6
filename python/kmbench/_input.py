"""Turns what the caller gave into what the engine reads, or says why it cannot."""

import decimal
import numbers
import re
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._libraries import NUMPY, SCIPY, Array, Library, library_of

DLPACK_HOST_DEVICES = (1, 3)  # ordinary and pinned memory
# The engine's own types stay, and any other goes to the narrowest of those that holds its values.
ENGINE_TYPES = {name: name for name in ("uint8", "uint16", "float16", "bfloat16", "float32", "float64")}
ENGINE_TYPES |= {"bool": "uint8", "int8": "float32", "int16": "float32"}
REAL_TYPE = re.compile(r"bool|u?int\d+|b?float\d+\w*")


class Points(NamedTuple):
    """A table or a batch, in the caller's library and on the caller's device, that the engine can read as it lies."""

    array: Array
    library: Library
    type: str
    given_type: str
    gpu: int | None

    @property
    def n(self) -> int:
        """The number of rows."""
        return int(self.array.shape[-2])

    def exported(self) -> _engine.Array:
        return self.library.exported(self.array)

    def as_type(self, type_name: str) -> Array:
        with self.library.working_on(self.array):
            return self.array if type_name == self.type else self.library.converted(self.array, type_name)

    def like(self, values: NDArray[Any]) -> Array:
        """The values as the same kind of array, on the same device."""
        return self.library.from_numpy(values, self.array)

    def output(self, shape: tuple[int, ...], type_name: str) -> tuple[Array, _engine.Array]:
        """A new array for the engine to fill: on the points' card, or else NumPy's."""
        if self.gpu is None:
            array = np.empty(shape, type_name)
            return array, _engine.Array(array)
        array = self.library.empty(shape, type_name, self.array)
        return array, self.library.exported(array)

    def result(self, x: Array) -> Array:
        """One of those, or any NumPy array, as the same kind of array as the points."""
        return self.like(x) if isinstance(x, np.ndarray) else self.library.as_result(x)


def is_sparse(x: object) -> bool:
    """Whether it is SciPy's."""
    sparse = None if type(x) is np.ndarray else sys.modules.get("scipy.sparse")
    return bool(sparse and sparse.issparse(x))


def refuse_sparse_or_masked(x: object, name: str) -> None:
    if type(x) is np.ndarray or library_of(x) is not NUMPY:
        return
    if is_sparse(x):
        raise TypeError(f"{name} is sparse, and must be dense here; make it so, as .toarray() does")
    if type(x).__module__.startswith(("cupyx.scipy.sparse", "jax.experimental.sparse")):
        raise TypeError(f"{name} is a sparse {type(x).__name__}; k-means takes SciPy's sparse arrays, on the CPU")
    parts = x if isinstance(x, list | tuple) else [x]
    if any(isinstance(part, np.ma.MaskedArray) and np.any(part.mask) for part in parts):
        raise ValueError(f"{name} has masked values; fill them, or leave their rows out")


def _is_real(kind: type) -> bool:
    return issubclass(kind, numbers.Real | decimal.Decimal | np.bool_) and not issubclass(kind, np.timedelta64)


def _numbers_in(x: NDArray[np.object_], name: str) -> NDArray[np.float64]:
    """NumPy by itself would also take text, dates and complex numbers for real ones."""
    if not all(map(_is_real, set(map(type, x.flat)))):
        index, value = next(cell for cell in np.ndenumerate(x) if not _is_real(type(cell[1])))
        raise ValueError(f"{name}{list(index)} is {value!r:.60}, which is not a real number")
    try:
        return x.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} holds a number that is too large for float64") from None


def _numpy_array(x: Any, name: str) -> NDArray[Any]:
    refuse_sparse_or_masked(x, name)
    if not isinstance(x, np.ndarray) and hasattr(x, "__dlpack_device__") and not hasattr(x, "__array__"):
        if x.__dlpack_device__()[0] not in DLPACK_HOST_DEVICES:
            raise TypeError(f"{name} is a {type(x).__name__} on a device; pass it through torch.from_dlpack first")
        return np.from_dlpack(x)
    array = np.asarray(x)
    if array.dtype != object:
        return array
    if array.ndim == 0:
        raise TypeError(f"{name} is a {type(x).__name__}, and not an array of numbers")
    return _numbers_in(array, name)


def real_array(x: object, name: str) -> tuple[Array, Library]:
    library = library_of(x)
    array = _numpy_array(x, name) if library is NUMPY else library.adopt(x)
    given = library.type_of(array)
    if given not in ENGINE_TYPES and not REAL_TYPE.fullmatch(given):
        raise TypeError(f"{name} holds {array.dtype}, and must hold real numbers")
    return array, library


def points_of(
    x: Any, name: str, *, batches: bool, copy: bool = False, sparse: bool = False, shard: bool = False
) -> Points:
    """Copies x only if asked to, or if the engine cannot read its type or its layout. A shard may have no rows."""
    sparse = sparse and is_sparse(x)
    array, library = (x, SCIPY) if sparse else real_array(x, name)
    batches = batches and not sparse
    shape = tuple(array.shape)
    if len(shape) not in ((2, 3) if batches else (2,)):
        wanted = "(n, d) or (batch, n, d)" if batches else "(n, d)"
        remedy = f"; {name}[:, None] makes one column of it" if len(shape) == 1 else ""
        raise ValueError(f"{name} has the shape {shape}, and must have {wanted}{remedy}")
    if 0 in shape[shard:]:
        raise ValueError(f"{name} has the shape {shape}, so there is nothing to cluster or search")
    given = library.type_of(array)
    wanted = ENGINE_TYPES.get(given) or ("float32" if given.startswith("float8") else "float64")
    if sparse:
        real_array(np.empty(0, array.dtype), name)
        wanted = "float64" if wanted == "float64" else "float32"
        rows = array.tocsr()
        return Points(rows if rows.dtype == wanted else rows.astype(wanted), library, wanted, given, None)
    if copy or wanted != given or not library.lies_in_rows(array):
        with library.working_on(array):
            array = library.converted(array, wanted)
    return Points(array, library, wanted, given, library.gpu_of(array))


def is_list_of(x: object, ndim: int) -> bool:
    """Whether it is a list or a tuple that begins with an array of so many dimensions."""
    return isinstance(x, list | tuple) and bool(x) and getattr(x[0], "ndim", None) == ndim


def problems_of(x: Any, name: str) -> list[Points]:
    """The tables of a list, which may differ in their row counts. It is empty if x is not a list of tables."""
    if not is_list_of(x, 2):
        return []
    problems = [points_of(part, f"{name}[{p}]", batches=False, sparse=True) for p, part in enumerate(x)]
    first = problems[0]
    for p, own in enumerate(problems):
        if own.array.shape[1] != first.array.shape[1]:
            raise ValueError(f"{name}[{p}] has {own.array.shape[1]} columns, and {name}[0] has {first.array.shape[1]}")
        if type(own.library) is not type(first.library) or own.gpu != first.gpu:
            raise ValueError(f"{name}[{p}] must be of the same array library as {name}[0], and on the same device")
    return problems


def weights_for_each(problems: list[Points], weights: Array, name: str) -> NDArray[np.float64]:
    """One array for each problem, end to end."""
    if not isinstance(weights, list | tuple) or len(weights) != len(problems):
        raise ValueError(f"{name} must be a list of {len(problems)} arrays, one for each problem")
    parts = [doubles_for(own, weights[p], f"{name}[{p}]", (own.n,)) for p, own in enumerate(problems)]
    return np.concatenate([library_of(part).to_numpy(part) for part in parts])


def doubles_for(points: Points, x: object, name: str, *shapes: tuple[int, ...]) -> Array:
    """Weights or centres in contiguous float64. x must have one of the shapes.

    They stay on the points' card if they are there in the same library, and are otherwise NumPy's.
    """
    array, library = real_array(x, name)
    if tuple(array.shape) not in shapes:
        wanted = " or ".join(map(str, dict.fromkeys(shapes)))
        raise ValueError(f"{name} has the shape {tuple(array.shape)}, and must have {wanted}")
    if points.gpu is None or type(library) is not type(points.library) or library.gpu_of(array) != points.gpu:
        return np.require(library.to_numpy(array), np.float64, ["C", "A"])
    if library.type_of(array) == "float64" and library.is_contiguous(array):
        return array
    with library.working_on(array):
        return library.converted(array, "float64")


def exported(x: Array | None) -> _engine.Array | None:
    return None if x is None else library_of(x).exported(x)
