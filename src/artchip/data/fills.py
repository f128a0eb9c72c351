"""Fill values: numbers that stand for no measurement, where the file does not say so."""

import math
import re
from collections.abc import Collection, Sequence

import numpy as np

from artchip.data.schema import Schema
from artchip.errors import InputError
from artchip.wording import listing

_NINES = re.compile(r"(-99|-?9{3,})(\.9+|\.25)?")
_TYPE_ENDS = {-(1 << 31), -32768, -32767, 32767, 65535, (1 << 31) - 1, (1 << 32) - 1}
_HUGE = 1e20


def declared(
    nodata: Sequence[float], features: int, schema: Schema | None = None
) -> list[list[float]]:
    """Each feature's fill values: the user's, and those of a model's training data."""
    remembered = schema.fills if schema and not _only_these(nodata) else []
    given = [fill for fill in nodata if math.isfinite(fill)]
    return [sorted({*own, *given}) for own in remembered or [[]] * features]


def record(declared: list[list[float]], guessed: dict[str, list[float]]) -> list[list[float]]:
    """What a `Schema` keeps of them."""
    both = [own + more for own, more in zip(declared, guessed.values(), strict=True)]
    return both if any(both) else []


def _only_these(nodata: Sequence[float]) -> bool:
    return any(map(math.isnan, nodata))


def matches(values: np.ndarray, fills: Sequence[float]) -> np.ndarray:
    found = np.zeros(values.shape, bool)
    for fill in fills:
        if abs(fill) < _HUGE and fill % 1 == 0:
            found |= values == (fill if values.dtype.kind == "f" else int(fill))
        else:  # a fill such as -999.9 may have been through single precision
            found |= np.isclose(values, np.float64(fill), rtol=1e-6, atol=0)
    return found


def guess(values: np.ndarray, nodata: Sequence[float]) -> list[float]:
    """The customary fill values at either end of a feature that lie far from its other values."""
    if _only_these(nodata):
        return []
    rest = values[values == values]
    suspects: list[float] = []
    while len(rest) and (ends := [e for e in (rest.min(), rest.max()) if _is_customary(float(e))]):
        found = np.isin(rest, ends) | (np.abs(rest, dtype=float) >= _HUGE)
        suspects += map(float, np.unique(rest[found]))
        rest = rest[~found]
    if not suspects or not len(rest):
        return []
    low, high = float(rest.min()), float(rest.max())
    span = high - low
    # A high value may be a true one that was capped, so it must lie further off.
    near = {fill for fill in suspects if not span or low - span / 2 <= fill <= high + 4 * span}
    if any(abs(fill) >= _HUGE for fill in near):  # the measurements themselves run that high
        near.update(fill for fill in suspects if abs(fill) >= _HUGE)
    return [fill for fill in suspects if fill not in near]


def _is_customary(value: float) -> bool:
    return value in _TYPE_ENDS or abs(value) >= _HUGE or bool(_NINES.fullmatch(f"{value:.7g}"))


def explain(guessed: dict[str, list[float]], lost: Collection[object], notes: list[str]) -> None:
    """Say what was guessed, by feature. Refuse a guess that leaves classes `lost` altogether."""
    names = listing((name for name, fills in guessed.items() if fills), 5)
    values = [f"{fill:.10g}" for fill in sorted({f for fills in guessed.values() for f in fills})]
    if values and lost:
        raise InputError(
            f"{listing(values)} in {names} looks like a fill value, but class {listing(lost)} has "
            f"nothing else; give --nodata {values[0]} to leave it out, or --nodata nan to learn it"
        )
    if values:
        notes.append(
            f"Took {listing(values)} in {names} for a fill value; --nodata nan keeps it as data."
        )
