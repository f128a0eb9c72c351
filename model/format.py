"""The fixed-point number format: every constant that the model and the chip must agree on."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from artchip.errors import InputError

BETA_BITS = 8


def as_written(value: float) -> Fraction:
    """The decimal that the user typed, not the binary float nearest to it."""
    return Fraction(str(value))


def as_decimal(value: Any) -> float:
    """The float that prints as `value` does, so that a float32's 0.9 stays 0.9."""
    return float(str(value))


def nearest(value: Fraction) -> int:
    """Round halves up."""
    return math.floor(value + Fraction(1, 2))


@dataclass(frozen=True)
class Format:
    features: int
    bits: int
    frac_bits: int
    alpha: float
    beta: float
    unfamiliar: float = 0.05  # the share of false alarms that the lifelong rule steers for

    def __post_init__(self) -> None:
        # Keeps the cross-products of the choice comparison within 64 bits.
        if self.alpha_q + 8 * self.input_norm >= 1 << 31:
            raise InputError(
                f"{self.features} features of {self.bits} + {self.frac_bits} bits are too wide "
                "for exact choice comparison; lower bits or frac_bits, or use fewer features"
            )

    @property
    def weight_bits(self) -> int:
        return self.bits + self.frac_bits

    @property
    def one(self) -> int:
        return ((1 << self.bits) - 1) << self.frac_bits

    @property
    def input_norm(self) -> int:
        """M · ONE: the norm of every complement-coded input, and so the largest overlap."""
        return self.features * self.one

    @cached_property
    def alpha_q(self) -> int:
        """α in quarters of a weight step: the `weber` choice is S / (α_q + 4N)."""
        return max(1, nearest(4 * as_written(self.alpha) * self.one))

    @cached_property
    def beta_q(self) -> int:
        return max(1, nearest(as_written(self.beta) * (1 << BETA_BITS)))

    @cached_property
    def shift(self) -> int:
        """The k of the `difference` choice, 2^k · S − (2^k − 1) · N."""
        return min(max(round(-math.log2(self.alpha)), 1), 10)

    def threshold(self, level: float) -> int:
        """The least overlap that passes a vigilance or rejection level."""
        return math.ceil(as_written(level) * self.input_norm)
