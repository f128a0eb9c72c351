"""A fitted front end: how a recording is cut into windows, and which features each one gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from artchip.errors import InputError
from artchip.model.samples import check_finite
from artchip.model.sensor.statistics import STATISTICS, measure, statistics_for

MAX_CHANNELS, MAX_WINDOW = 64, 1 << 15
_USUAL_BITS, _MOST_BITS = 16, 24
_SUM_BITS = 31  # a window's sum fits 32-bit arithmetic
_FINE = 64  # steps that a scaled channel should vary by
_CHUNK = 1 << 18  # samples, or statistics, in memory at a time


def check_windows(window: Any, hop: Any) -> None:
    for name, value in ("window", window), ("hop", hop):
        if not isinstance(value, Integral) or not 1 <= int(value) <= MAX_WINDOW:
            raise InputError(f"{name} must be from 1 to {MAX_WINDOW:,} time steps, not {value!r}")


def usual_hop(window: int) -> int:
    return max(1, window // 2)


def window_starts(runs: np.ndarray, window: int, hop: int) -> np.ndarray:
    """Where each window begins. `runs` has a row of start and end for each unbroken stretch."""
    counts = np.maximum((runs[:, 1] - runs[:, 0] - window) // hop + 1, 0)
    places = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(runs[:, 0], counts) + hop * places


@dataclass(frozen=True)
class FrontEnd:
    window: int
    hop: int
    sample_bits: int  # signed
    scales: tuple[float, ...]  # by channel: a sample is its value times this, rounded
    features: tuple[tuple[int, str], ...]  # each is a channel and a statistic

    def __post_init__(self) -> None:
        check_windows(self.window, self.hop)
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise InputError(
                f"a recording has 1 to {MAX_CHANNELS} channels, not {self.channels:,}; "
                "it needs a row for each time step, and a column for each channel"
            )
        if not 8 <= self.sample_bits <= _widest(self.window):
            raise InputError(f"sample_bits must be from 8 to {_widest(self.window)}")
        if not all(0 < scale < math.inf for scale in self.scales):
            raise InputError("each channel's scale must be above 0")
        known = statistics_for(self.window)
        for channel, name in self.features:
            if name not in known or not 0 <= channel < self.channels:
                raise InputError(f"the front end has no feature {name!r} of channel {channel}")

    @classmethod
    def suiting(cls, values: np.ndarray, window: int, hop: int) -> Self:
        """With every feature, and with samples that hold these (step, channel) values."""
        check_windows(window, hop)
        low, high = values.min(axis=0).astype(float), values.max(axis=0).astype(float)
        peaks = np.maximum(-low, high)
        whole = values.dtype.kind != "f" or (np.floor(values) == values).all(axis=0)
        for bits in _USUAL_BITS, _widest(window):
            fits = whole & (low >= -(1 << bits - 1)) & (high < 1 << bits - 1)
            # A power of two, which leaves room for at least twice the largest value.
            scales = np.where(
                fits, 1, np.ldexp(1.0, np.minimum(bits - 2 - np.frexp(peaks)[1], 900))
            )
            if (
                fits | (~np.asarray(whole) & ((high - low) * scales >= _FINE)) | (low == high)
            ).all():
                break
        names = statistics_for(window)
        features = tuple((channel, name) for channel in range(len(peaks)) for name in names)
        return cls(int(window), int(hop), bits, tuple(scales.tolist()), features)

    @property
    def channels(self) -> int:
        return len(self.scales)

    def keeping(self, features: Sequence[int]) -> Self:
        return replace(self, features=tuple(self.features[place] for place in features))

    def names(self, channels: Sequence[str]) -> list[str]:
        return [f"{channels[channel]}_{name}" for channel, name in self.features]

    def samples(self, values: np.ndarray) -> np.ndarray:
        """The whole numbers that a chip is given. Those too large for it saturate."""
        if values.dtype.kind == "f" or set(self.scales) != {1}:
            check_finite(values, "the recording")
            values = np.rint(values * np.array(self.scales))
        if values.dtype.kind != "i" or 8 * values.itemsize > self.sample_bits:
            limit = 1 << self.sample_bits - 1
            values = values.astype(float).clip(-limit, limit - 1)
        return values.astype(np.int32)

    def transform(self, recording: Any, starts: np.ndarray | None = None) -> np.ndarray:
        """The features of each window of (step, channel) values, or of those at rising `starts`."""
        values = np.asarray(recording)
        values = values[:, None] if values.ndim == 1 else values
        if values.shape[1:] != (self.channels,) or values.dtype.kind not in "biuf":
            raise InputError(
                f"the recording needs a column of numbers for each of {self.channels} channels, "
                f"but holds {values.dtype} in the shape {values.shape}"
            )
        if starts is None:
            starts = np.arange(0, len(values) - self.window + 1, self.hop)
            if not len(starts):
                raise InputError(
                    f"the recording has {len(values):,} time steps, and a window needs "
                    f"{self.window:,}; record for longer"
                )
        elif len(starts) and (
            starts[0] < 0 or starts[-1] + self.window > len(values) or (np.diff(starts) < 0).any()
        ):
            raise InputError("starts must rise, and each window must lie within the recording")
        channels = [channel for channel, _ in self.features]
        columns = [STATISTICS.index(name) for _, name in self.features]
        out, done = np.empty((len(starts), len(columns)), np.int32), 0
        steps = _CHUNK // self.channels
        while done < len(starts):
            part = starts[done : done + steps // len(STATISTICS)]
            part = part[part < part[0] + steps]
            samples = self.samples(values[part[0] : part[-1] + self.window])
            measured = measure(samples, part - part[0], self.window)
            out[done : done + len(part)] = measured[:, channels, columns]
            done += len(part)
        return out


def _widest(window: int) -> int:
    return min(_MOST_BITS, _SUM_BITS - (int(window) - 1).bit_length())
