"""The prepared centres that a fitted KMeans keeps between calls."""

import contextlib
from collections.abc import Callable

import numpy as np

from . import _engine
from ._input import Points, doubles_for, real_array
from ._kmeans import METRICS
from ._libraries import NUMPY, Array, Library, library_of
from ._options import one_of

Call = Callable[[_engine.Centres, _engine.Array], float | None]


def _comparable(points: Points, centres: object) -> tuple[Array, Library]:
    """The centres as contiguous bytes, on the host or on the points' card."""
    array, library = real_array(centres, "cluster_centers_")
    if (
        library.gpu_of(array) is not None
        and type(library) is type(points.library)
        and library.gpu_of(array) == points.gpu
    ):
        if library.is_contiguous(array) and library.type_of(array) in ("float32", "float64"):
            return array, library
        return doubles_for(points, array, "cluster_centers_", tuple(array.shape)), library
    host = library.to_numpy(array)
    return np.require(host, np.float32 if host.dtype == np.float32 else np.float64, ["C", "A"]), NUMPY


def centres_to_use(points: Points, shown: Array, exact: Array | None) -> Array:
    """The float64 centres of the fit, if those that are shown were rounded from them."""
    shown = doubles_for(points, shown, "cluster_centers_", (len(shown), points.array.shape[1]))
    if exact is None or tuple(exact.shape) != tuple(shown.shape):
        return shown
    exact = doubles_for(points, exact, "the centres", tuple(shown.shape))
    library = library_of(exact)
    if type(library) is not type(library_of(shown)):
        exact, shown, library = library.to_numpy(exact), library_of(shown).to_numpy(shown), NUMPY
    with library.working_on(exact):
        return exact if bool((library.converted(exact, "float32") == shown).all()) else shown


class KeptCentres:
    """Each call checks that `cluster_centers_` still holds the bytes that they were prepared from."""

    def __init__(self) -> None:
        # A thread takes one out while it uses it, so that several can work at once.
        self._idle: list[tuple[object, _engine.Centres]] = []

    def apply(
        self,
        call: Call,
        points: Points,
        view: _engine.Array,
        model: tuple[object, Array | None, str],
        request: _engine.Request,
    ) -> float:
        """`model` is the centres that are shown, those of the fit, and the metric. `view` is the exported points."""
        centres, exact, metric = model
        shown, library = _comparable(points, centres)
        if shown.ndim != 2:
            raise ValueError(
                f"cluster_centers_ has the shape {tuple(shown.shape)}, and must have a row for each centre"
            )
        watched = library.exported(shown)
        place = _engine.place_to_apply(view, points.type, len(shown), request) if points.gpu is None else points.gpu
        key = place, request.threads, metric, shown.shape, shown.dtype, points.array.shape[1], type(library), id(exact)
        kept_key, prepared = None, None
        with contextlib.suppress(IndexError):
            kept_key, prepared = self._idle.pop()
        result = call(prepared, watched) if prepared and kept_key == key and not prepared.is_inherited else None
        while prepared is None or result is None:
            used = centres_to_use(points, shown, exact)
            chosen = one_of("metric", metric, METRICS)
            prepared = _engine.Centres(library_of(used).exported(used), chosen, watched, shown.nbytes, place, request)
            result = call(prepared, watched)
        self._idle.append((key, prepared))
        return result
