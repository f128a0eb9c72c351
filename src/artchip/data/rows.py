"""The rows that a network learns, and where each came from."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from artchip.data.schema import Schema
from artchip.errors import InputError
from artchip.limits import MAX_FEATURES

if TYPE_CHECKING:
    from artchip.data.scenes.scene import Scene


class Windows(NamedTuple):
    """The recording that rows were cut from."""

    front_end: Any  # which made their features
    values: np.ndarray  # (step, channel)
    starts: np.ndarray  # each row's first step, ascending


@dataclass(frozen=True)
class Samples:
    X: np.ndarray
    y: np.ndarray | None  # None where labels were not asked for
    schema: Schema
    notes: list[str]  # what was used and what was left out, for the user
    scene: "Scene | None" = None
    pixels: np.ndarray | None = None  # each row's flat index in the scene, ascending
    groups: np.ndarray | None = None  # from 0; rows that share one must be held out together
    grouped_by: str | None = None  # the user's column or field; without one, a scene's regions
    from_shapes: bool = False  # the labels are polygons or points
    firsts: np.ndarray | None = None  # of a recording's steps, those that follow no other
    windows: Windows | None = None

    @property
    def labels(self) -> np.ndarray:
        """`y`, with all rows in one class where there is none."""
        return np.zeros(len(self.X), int) if self.y is None else self.y

    @property
    def classes(self) -> list[Any]:
        return [] if self.y is None else pd.unique(self.y).tolist()

    @property
    def unit(self) -> str:
        return "pixel" if self.scene else "window" if self.windows else "row"

    @property
    def positions(self) -> np.ndarray | None:
        """Each pixel's row and column in the scene."""
        if self.scene is None or self.pixels is None:
            return None
        return np.column_stack(np.divmod(self.pixels, self.scene.grid.width))

    def take(self, rows: np.ndarray) -> "Samples":
        """The rows that a mask, or ascending indices, choose."""
        arrays = {name: getattr(self, name) for name in ("X", "y", "pixels", "groups")}
        taken = {name: a[rows] for name, a in arrays.items() if a is not None}
        windows = self.windows and self.windows._replace(starts=self.windows.starts[rows])
        return replace(self, windows=windows, **taken)

    def seen_in(self, training: "Samples") -> np.ndarray:
        """Which rows `training` has too: the same values and, in scenes, at the same place."""
        ours, theirs = self.X, training.X
        if self.scene and training.scene and self.positions is not None:
            places = training.scene.grid.locate(self.positions, self.scene.grid)
            ours = np.column_stack([ours, places])
            theirs = np.column_stack([theirs, np.asarray(training.positions)])
        ours, theirs = (
            pd.util.hash_pandas_object(pd.DataFrame(X, dtype=float), index=False)
            for X in (ours, theirs)
        )
        return np.asarray(ours.isin(theirs))


def check_features(count: int) -> None:
    if count > MAX_FEATURES:
        raise InputError(
            f"the data has {count:,} features and the limit is {MAX_FEATURES:,}; "
            "choose some with --features or --bands"
        )
