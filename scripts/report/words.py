"""Numbers and names as people read them."""

import re
from collections.abc import Callable, Sequence

from .model import Estimate, Scalar

Format = Callable[[float], str]
NOTHING = "–"
SINGLE = "*"  # follows a figure that rests on a single sample
BARS = "▁▂▃▄▅▆▇█"
LAUNCH = "launch calls only, not a speedup a user can get"


def number(value: float) -> str:
    """Three significant digits, and no exponent in any likely range."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 1000 else f"{rounded:g}"


def seconds(value: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= 0.9995 * size:
            return f"{number(value / size)} {unit}"
    return f"{number(value * 1e9)} ns"


def times(value: float) -> str:
    return f"{number(value)}×"


def count(value: float) -> str:
    """Short enough for an axis."""
    for suffix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= max(size, 1e4):
            return number(value / size) + suffix
    return f"{value:g}"


def scalar(value: Scalar) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    whole = abs(value) < 1e15 and (abs(value) >= 1000 or value == int(value))
    return f"{value:,.0f}" if whole else f"{value:.4g}"


def span(values: Sequence[float], form: Format) -> str:
    return " to ".join(dict.fromkeys([form(min(values)), form(max(values))])) if values else NOTHING


def interval(estimate: Estimate | None, form: Format) -> str:
    if estimate is None or estimate.low is None or estimate.high is None:
        return NOTHING
    return span([estimate.low, estimate.high], form)


def value(estimate: Estimate | None, form: Format) -> str:
    return form(estimate.value) + SINGLE * estimate.single if estimate else NOTHING


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def slug(text: str, taken: set[str]) -> str:
    """A name that is safe in a path or a link, and not yet in `taken`, to which it is added."""
    stem = re.sub("[^a-z0-9]+", "-", text.lower())[:60].strip("-") or "unnamed"
    name, copy = stem, 1
    while name in taken:
        copy += 1
        name = f"{stem}-{copy}"
    taken.add(name)
    return name
