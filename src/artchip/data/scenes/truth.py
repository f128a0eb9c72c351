"""A scene's ground truth, whatever file it came from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from artchip.errors import InputError

CONTESTED = -np.inf


@dataclass(frozen=True)
class Shapes:
    """A row for each polygon or point."""

    labels: np.ndarray  # as typed
    clusters: np.ndarray  # shapes of a class that overlap share a number
    groups: np.ndarray | None  # from the user's field
    on_scene: np.ndarray


@dataclass(frozen=True)
class Truth:
    # Class numbers, or places in `shapes`. NaN is no label, and CONTESTED is two.
    read: Callable[[Window], np.ndarray]
    shapes: Shapes | None = None
    names: dict[str, str] = field(default_factory=dict)  # by class number
    colours: dict[str, str] = field(default_factory=dict)  # likewise, as rrggbb


def unplaceable(labels: Path) -> InputError:
    return InputError(
        f"{labels} cannot be laid on the scene, because one of them is placed by control points "
        "that no plain transform fits; give it one with gdalwarp, or label the scene's own pixels"
    )
