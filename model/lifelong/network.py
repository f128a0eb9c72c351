"""A network that learns by the lifelong rule."""

import numbers
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from artchip.errors import InputError
from artchip.limits import MAX_CLASSES
from artchip.model.format import Format
from artchip.model.lifelong import kernel
from artchip.model.lifelong.kernel import CLOCK, HAND, RADIUS, Ledger
from artchip.model.lifelong.state import (
    CLOCK_BITS,
    HAND_BITS,
    LAST_TICK,
    MOST,
    NODE_BITS,
    PHASE_BITS,
    SETTLED,
    WIDTHS,
    alarm_rate,
)
from artchip.model.network import Limits, Network, Taught
from artchip.model.rules import Rules
from artchip.progress import Progress, silent

_OFFSETS = np.cumsum([0, *WIDTHS[:-1]])[:, None]


class LifelongNetwork(Network):
    """It is never full, and it tracks its own radius. Make one with `of`."""

    capacity: int
    _format: Format

    @classmethod
    def of(cls, fmt: Format, rules: Rules, limits: Limits = None) -> Self:
        if not isinstance(limits, int) or not 1 <= limits <= 1 << HAND_BITS:
            raise InputError(
                f"dynamics='lifelong' takes a capacity from 1 to {1 << HAND_BITS:,}, not {limits}"
            )
        network = super().of(fmt, rules, limits)
        network.capacity, network._format = limits, fmt
        return network.holding([], [])

    def holding(
        self,
        weights: Any,
        tags: Any,
        radius: Any = None,
        node_states: Any = None,
        state: Any = None,
        **extras: Any,
    ) -> Self:
        """Nodes that come without states are taken as settled, and so is their radius."""
        super().holding(weights, tags, radius or 0)
        count = len(self)
        if node_states is None:
            node_states = np.full(count, SETTLED.packed())
        if state is None:
            state = (LAST_TICK << PHASE_BITS) * (count > 0)
        states = np.asarray(node_states)
        if states.shape != (count,) or (
            count
            and (states.dtype.kind not in "iu" or (states.astype(np.int64) >> NODE_BITS).any())
        ):
            raise InputError(f"{count} nodes need as many whole states from 0 to 2^{NODE_BITS} − 1")
        if not isinstance(state, numbers.Integral) or int(state) >> CLOCK_BITS + HAND_BITS:
            raise InputError(f"state must be a whole number of 32 bits, not {state!r:.60}")

        self._fields = np.zeros((len(WIDTHS), self.capacity), np.int32)
        self._fields[:, :count] = states.astype(np.int64) >> _OFFSETS & np.c_[list(MOST)]
        self._counts = np.bincount(self.bank.codes[:count], minlength=MAX_CLASSES)
        hand, clock = divmod(int(state), 1 << CLOCK_BITS)
        classes = np.count_nonzero(self._counts)
        self._registers = np.array([0, clock, hand % self.capacity, classes], np.int64)
        return self

    def extras(self) -> dict[str, Any]:
        return {
            "node_states": (self._fields[:, : len(self)] << _OFFSETS).sum(axis=0),
            "state": int(self._registers[HAND] << CLOCK_BITS | self._registers[CLOCK]),
        }

    def learn(
        self,
        samples: np.ndarray,
        targets: np.ndarray,
        threshold: float = 0,
        progress: Progress = silent,
    ) -> Taught:
        """One pass. The rule has no vigilance, and so no use for `threshold`."""
        tags, fmt = np.require(targets, np.int64, ["C", "W"]), self._format
        ages, worths, credits, trusts = self._fields
        ledger = Ledger(
            ages, worths, credits, trusts, self._counts, self._registers, fmt.shift, alarm_rate(fmt)
        )
        self._registers[RADIUS] = self.radius
        try:
            return self.run(kernel.learn, samples, lambda chunk: (tags[chunk], ledger), progress)
        finally:
            self.radius = int(self._registers[RADIUS])

    def in_epochs(
        self, epochs: int, one_pass: Callable[[Progress], Taught], progress: Progress
    ) -> Taught:
        """Only the first pass calibrates, as rows seen before lie nearer than new ones will."""
        radii = []

        def noted(report: Progress) -> Taught:
            taught = one_pass(report)
            radii.append(self.radius)
            return taught

        taught = super().in_epochs(epochs, noted, progress)
        self.radius = radii[0]
        return taught

    def drop_twins(self) -> None:
        """The rule replaces idle nodes by itself."""
