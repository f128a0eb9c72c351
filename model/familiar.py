"""When an input is familiar: the two thresholds that the model and the chip both apply."""

from typing import Any, NamedTuple

import numpy as np

from artchip.model.format import Format
from artchip.model.rules import Rules


class Thresholds(NamedTuple):
    """In weight steps, so whole numbers in fixed point."""

    level: Any  # the least familiar overlap
    radius: Any  # the largest familiar distance

    def passes(self, overlap: np.ndarray, distance: np.ndarray) -> np.ndarray:
        return (overlap >= self.level) & (distance <= self.radius)


def thresholds(
    fmt: Format, rules: Rules, vigilance: float, radius: float | None, level: float | None = None
) -> Thresholds:
    """A calibrated `radius` decides, unless there is none or the user asks for a `level`.

    The threshold that does not decide is wide open. No distance exceeds the input's norm.
    """
    if level is None and radius is not None:
        return Thresholds(0, radius)
    return Thresholds(rules.threshold(fmt, vigilance if level is None else level), fmt.input_norm)
