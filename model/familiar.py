"""When an input is familiar: the thresholds of the model and the chip, and their calibration."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from artchip.model.format import Format, as_written
from artchip.model.holdout import Rows
from artchip.model.network import Network
from artchip.model.rules import Rules

# A calibration keeps the distances that cut the held-out rows into this many equal parts.
_PARTS = 200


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


def distances_of(network: Network, rows: Rows) -> np.ndarray:
    """The distances from their winners of the rows whose class has a node."""
    known = np.isin(rows.tags, network.tags(network.places()))
    if not known.any():
        return np.empty(0)
    network.prepare(len(known))
    return network.distances(*network.classify(rows.samples[known]))


def calibration_of(distances: Iterable[np.ndarray]) -> np.ndarray:
    """The few sorted distances that stand for all of these, at any share of false alarms."""
    ordered = np.sort(np.concatenate([np.empty(0), *distances]))
    if len(ordered) < _PARTS:
        return ordered
    return ordered[-(-np.arange(1, _PARTS) * (len(ordered) + 1) // _PARTS) - 1]


def radius_of(calibration: np.ndarray, unfamiliar: float) -> float:
    """The distance that this share of new rows exceeds.

    A new row is as likely to fall in any of the n + 1 gaps between n sorted distances. Beyond the
    last one, the tail is taken to be exponential.
    """
    gaps = len(calibration) + 1
    beyond = as_written(unfamiliar) * gaps
    if beyond >= 1:
        return calibration[max(0, gaps - 1 - math.floor(beyond))]
    if not beyond:
        return math.inf
    tail = np.append(0, calibration)[-max(gaps // 10, 5) :]
    return tail[-1] - (tail[1:] - tail[0]).mean() * math.log(beyond)
