"""The choices that make one network differ from another.

The serial link numbers each choice by its place in its enum, so new members go last.
"""

from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

from artchip.errors import InputError
from artchip.model.format import Format

# Float arithmetic's stand-in for one weight step, in vigilance and match tracking.
FLOAT_EPSILON = 1e-9


class Dynamics(StrEnum):
    """How the search moves vigilance. The first five are the thesis', and `lifelong` is ours."""

    FLYING = "flying"
    FLYING_MINUS = "flying-minus"
    FIXED = "fixed"
    FREE = "free"
    FLOATING = "floating"
    LIFELONG = "lifelong"


class Memory(StrEnum):
    TAGS = "tags"  # Supervised ART-I
    STACKS = "stacks"  # Supervised ART-II


class Commit(StrEnum):
    FAST = "fast"
    SLOW = "slow"


class Choice(StrEnum):
    WEBER = "weber"
    DIFFERENCE = "difference"


class Numbers(StrEnum):
    FIXED = "fixed"
    FLOAT = "float"


class Outcome(StrEnum):
    """What learning did with a sample. The kernels return its place in this order."""

    UPDATED = "updated"
    COMMITTED = "committed"
    FULL = "full"
    REPLACED = "replaced"


THESIS_DYNAMICS = tuple(rule for rule in Dynamics if rule != Dynamics.LIFELONG)


@dataclass(frozen=True, init=False)
class Rules:
    """Each argument is a member of its enum, or that member's text."""

    dynamics: Dynamics
    memory: Memory
    commit: Commit
    choice: Choice
    arithmetic: Numbers

    def __init__(
        self,
        dynamics: str = Dynamics.FLYING,
        memory: str = Memory.TAGS,
        commit: str = Commit.FAST,
        choice: str = Choice.WEBER,
        arithmetic: str = Numbers.FIXED,
    ) -> None:
        given = dynamics, memory, commit, choice, arithmetic
        for field, value in zip(fields(self), given, strict=True):
            kind: Any = field.type
            if not isinstance(value, str) or value not in list(kind):
                names = " or ".join(repr(member.value) for member in kind)
                raise InputError(f"{field.name} must be {names}, not {value!r:.60}")
            object.__setattr__(self, field.name, kind(value))

    def threshold(self, fmt: Format, level: float) -> float:
        """The least overlap that passes a vigilance or rejection level."""
        if self.arithmetic == Numbers.FIXED:
            return fmt.threshold(level)
        return level * fmt.features - FLOAT_EPSILON
