"""The pixel value and colour of each class in a map."""

import colorsys
from dataclasses import dataclass
from typing import Any

import numpy as np

MATCH_STEPS = 10_000
_PALETTE = (
    "4e79a7 f28e2b 59a14f e15759 76b7b2 edc948 b07aa1 ff9da7 9c755f a0cbe8 "
    "ffbe7d 8cd17d b6992d 1f6b3a d37295 5b4b8a 499894 d4a6c8 d7b5a6 79706e"
)


@dataclass(frozen=True)
class Legend:
    """A row for each class."""

    values: np.ndarray
    names: list[str]
    colours: np.ndarray  # red, green and blue from 0 to 255


@dataclass(frozen=True)
class MapValues:
    """A legend's values in the smallest type whose two largest belong to no class."""

    classes: np.ndarray
    unknown: int
    nodata: int

    @classmethod
    def of(cls, legend: Legend, match: bool) -> "MapValues":
        dtype = np.min_scalar_type(max(int(legend.values.max()), MATCH_STEPS * match) + 2)
        top = int(np.iinfo(dtype).max)
        return cls(legend.values.astype(dtype), top - 1, top)


def colours(count: int) -> np.ndarray:
    """Red, green and blue from 0 to 255 for each class."""
    chosen = [tuple(bytes.fromhex(colour)) for colour in _PALETTE.split()]
    spread = [colorsys.hsv_to_rgb(n * 0.618 % 1, 0.65, 240 - n % 3 * 50) for n in range(count)]
    return np.array((chosen + spread)[:count], np.uint8).reshape(count, 3)


def with_values(given: dict[str, int], classes: list[Any]) -> dict[str, int]:
    """Give a value to each class that has none: its own number if all can, or else the next."""
    new = [label for label in classes if str(label) not in given]
    taken = set(given.values())
    if all(type(n) in (int, float) and 0 <= n < 65534 and n not in taken for n in new):
        return given | {str(label): int(label) for label in new}
    return given | {str(label): n for n, label in enumerate(new, max(taken, default=0) + 1)}


def with_colours(given: dict[str, str], classes: list[Any]) -> dict[str, str]:
    """Give the next unused colour, as rrggbb, to each class that has none."""
    new = [str(label) for label in classes if str(label) not in given]
    taken = set(given.values())
    # The palette's colours repeat after some thousands, so the list ends with used ones.
    palette = [bytes(colour).hex() for colour in colours(len(given) + len(new))]
    return given | dict(zip(new, sorted(palette, key=taken.__contains__), strict=False))
