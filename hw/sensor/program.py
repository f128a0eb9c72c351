"""A front end's features as a program for one accumulator, and what running it costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from amaranth.lib import data

from artchip.errors import InputError
from artchip.hw.spec import ceil_div
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.integer_scaling import IntegerScaling
from artchip.model.scaling import Scaling, on_grid
from artchip.model.sensor.front_end import FrontEnd
from artchip.model.sensor.statistics import DETAILS, LINEAR, LOG_BITS

MAX_RING_SAMPLES = 1 << 17
WORD_BITS = 3  # of a word's place within its pass: the instruction, and then the constants
_FLAGS = "rectify", "peak", "least", "subtract", "more", "log"
# Beside its samples a pass fills and drains the pipeline, and a feature has four constants to add.
_PASS_CYCLES, _SCALE_CYCLES, _BIT_CYCLES = 8, 14, 3


class Pass(NamedTuple):
    """One reading of a channel of the window, which adds each block's value to the total."""

    channel: int
    block: int = 1
    mask: int = 0
    rectify: bool = False  # add magnitudes
    peak: bool = False  # the window is one block, whose value is its greatest sample
    least: bool = False  # or its least
    subtract: bool = False
    more: bool = False  # the next pass adds to the same total
    log: bool = False
    constants: tuple[int, ...] = ()  # that scale the total


@dataclass(frozen=True, eq=False)
class Program:
    front_end: FrontEnd
    scaling: Scaling

    def __post_init__(self) -> None:
        ends = self.scaling.low, self.scaling.high
        exact = not any(line.late for line in self._whole.lines)
        if not (exact and np.array_equal(on_grid(ends, self.scaling.bits), ends)):
            raise InputError(
                "a chip cannot scale this model's features exactly; train it again with --window"
            )
        if self.ring > MAX_RING_SAMPLES:
            raise InputError(
                f"a chip buffers up to {MAX_RING_SAMPLES:,} samples, and these windows need "
                f"{self.ring:,}; train with a shorter window or fewer channels"
            )

    @classmethod
    def of(cls, model: BoxEstimator) -> Self:
        if model.front_end_ is None:
            raise InputError("the model has no front end; train it with --window")
        return cls(model.front_end_, model.coding_.scaling)

    @cached_property
    def _whole(self) -> IntegerScaling:
        return IntegerScaling.of(self.scaling)

    @cached_property
    def passes(self) -> list[Pass]:
        passes = []
        for place, (channel, name) in enumerate(self.front_end.features):
            own = Pass(channel, log=name not in LINEAR, constants=self._constants(place))
            if name in DETAILS:
                passes.append(own._replace(rectify=True, **DETAILS[name]._asdict()))
            elif name == "range":
                passes.append(Pass(channel, peak=True, more=True))
                passes.append(own._replace(peak=True, least=True, subtract=True))
            else:
                peak, least = name in ("min", "max"), name == "min"
                passes.append(own._replace(rectify=name == "magnitude", peak=peak, least=least))
        return passes

    def _constants(self, feature: int) -> tuple[int, ...]:
        """Added in turn, they leave the distance from each end of the fence and of the range.

        The last is half of the range, by which the total is then divided.
        """
        line, step = self._whole.lines[feature], self.scaling.step[feature]
        bottom = int(self.scaling.low[feature] - step / 2)
        half = int(step * (1 << self.scaling.bits - 1))
        marks = [0, line.least, line.most + 1, bottom + 2 * half, bottom]
        return *(-np.diff(marks)).tolist(), half

    @property
    def block_bits(self) -> int:
        return (max(own.block for own in self.passes) - 1).bit_length()

    @cached_property
    def total_bits(self) -> int:
        """Signed. Any total, less any mark, fits; so does twice a remainder of the division."""
        front_end = self.front_end
        reach = max(front_end.window, 2) << front_end.sample_bits - 1
        reach = max(reach, 32 << LOG_BITS)
        marks = [np.cumsum(own.constants[:-1]) for own in self.passes if own.constants]
        largest = max(abs(x) for own in self.passes for x in own.constants)
        return max(reach + int(np.abs(marks).max()), 2 * largest).bit_length() + 1

    @property
    def window_samples(self) -> int:
        return self.front_end.window * self.front_end.channels

    @property
    def ring(self) -> int:
        """Samples in the buffer: a window, and room for some that arrive while it is read."""
        front_end = self.front_end
        spare = ceil_div(min(front_end.hop, front_end.window), 2) * front_end.channels
        return 1 << (self.window_samples + spare - 1).bit_length()

    @property
    def room(self) -> int:
        """The samples that can arrive while a window is being read."""
        return min(
            self.ring - self.window_samples, self.front_end.hop * self.front_end.channels - 1
        )

    @property
    def cycles(self) -> int:
        """At most, from a window's last sample to its last code."""
        reading = len(self.passes) * (self.front_end.window + _PASS_CYCLES) + self.room
        logs = sum(own.log for own in self.passes) * self.total_bits
        scaling = _SCALE_CYCLES + _BIT_CYCLES * self.scaling.bits
        return reading + logs + len(self.front_end.features) * scaling

    @property
    def memories(self) -> list[tuple[int, int]]:
        """The depth and width of each block RAM: the samples, and the program."""
        words = len(self.passes) << WORD_BITS
        return [(self.ring, self.front_end.sample_bits), (words, self.word_bits)]

    @property
    def instruction(self) -> data.StructLayout:
        """A pass's first word. `start` counts from the end of the window."""
        blocks = max(1, self.block_bits)
        places = {"start": range(self.ring), "within": blocks, "mask": blocks}
        return data.StructLayout(places | dict.fromkeys(_FLAGS, 1))

    @property
    def word_bits(self) -> int:
        return max(self.total_bits, self.instruction.size)

    @property
    def words(self) -> list[int]:
        words, modulus = [], 1 << self.word_bits
        for own in self.passes:
            start = (own.channel - self.window_samples) % self.ring
            fields = {"start": start, "within": own.block - 1, "mask": own.mask}
            fields |= {name: getattr(own, name) for name in _FLAGS}
            row = [self.instruction.const(fields).as_bits(), *own.constants]
            words += [word % modulus for word in row] + [0] * ((1 << WORD_BITS) - len(row))
        return words
