"""Seeded random commands that reach a core's corners: ties, conflicts, a full memory, errors."""

from dataclasses import replace
from random import Random
from typing import Any

import numpy as np

from artchip.hw import messages
from artchip.hw.commands import Op
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.hw.opcodes import SETTERS
from artchip.hw.spec import ClassMemory, CoreSpec, Ports
from artchip.model.format import Format
from artchip.model.lifelong import state as lifelong
from artchip.model.rules import THESIS_DYNAMICS, Choice, Commit, Dynamics, Memory, Rules
from artchip.sim.corners import with_bit
from artchip.sim.framing import UNKNOWN_OPS


def random_spec(seed: int, prune: bool = False) -> CoreSpec:
    """A small scanning core. Successive seeds take the thesis' dynamics in turn."""
    pick = Random(2 * seed + prune).choice
    features, bits = pick([1, 2, 3, 5, 7, 9]), pick([1, 2, 3, 5, 8, 12, 16])
    fmt = Format(features, bits, pick([0, 0, 2, 8]), pick([0.001, 0.1, 1]), pick([1, 1, 0.5, 0.15]))
    dynamics = THESIS_DYNAMICS[seed % (3 if prune else len(THESIS_DYNAMICS))]
    memories = [ClassMemory.TAGS] + [ClassMemory.STACKS] * (not prune)
    if dynamics == Dynamics.FIXED:
        memories.append(ClassMemory.NONE)
    elif dynamics == Dynamics.FLYING and not prune:
        memories.append(ClassMemory.MAP)
    memory, commit = pick(memories), Commit.FAST if prune else pick(list(Commit))
    stacked = memory == ClassMemory.STACKS
    classes = 1 if memory == ClassMemory.NONE else pick([1, 2, 3, 4, 5])
    stacks = tuple(pick(range(1, 9)) for _ in range(classes))
    spec = CoreSpec(
        fmt,
        Rules(dynamics, Memory.STACKS if stacked else Memory.TAGS, commit, pick(list(Choice))),
        memory,
        depths=stacks if stacked else (pick([2, 7, 16, 21, 33]),),
        classes=classes,
        lanes=pick([1, 2, 3, 4, 4, 5, 6, 8]),
        fold=1 if prune else pick([features, pick(range(1, features + 1))]),
        prune=prune,
        crossed_boxes=not prune and (commit == Commit.SLOW or pick([True, False])),
        ram_registers=pick([True, False]),
        queue=pick([None, None, 1, 2]),
        ports=pick(list(Ports)),
    )
    chains = [count for count in (1, 2, 4) if spec.chainable(count)]
    return replace(spec, chains=pick([0, *chains, *chains]))


class Stimulus:
    """Samples gather around a few centres, so that nodes are updated as well as committed."""

    def __init__(self, spec: CoreSpec, seed: int = 0) -> None:
        self._spec, self._rng = spec, np.random.default_rng(seed)
        self._top = (1 << spec.format.bits) - 1
        self._centres = self._rng.integers(self._top + 1, size=(6, spec.format.features))
        self._centres[0], self._centres[1] = 0, self._top

    def samples(self, count: int) -> np.ndarray:
        rng = self._rng
        spread = rng.choice([0, 1, 1 + self._top // 16, 1 + self._top // 3], (count, 1))
        noise = rng.integers(-spread, spread + 1, (count, self._spec.format.features))
        return np.clip(rng.choice(self._centres, count) + noise, 0, self._top)

    def labels(self, count: int) -> np.ndarray:
        """Mostly classes that the core has, and now and then any code that the port can carry."""
        wild = self._rng.random(count) < 0.06
        return self._rng.integers(np.where(wild, 1 << self._spec.label_bits, self._spec.classes))

    def weights(self, count: int, legal: bool = True) -> np.ndarray:
        """Boxes, some crossed. With `legal`, only ones that the core can store."""
        spec = self._spec
        lower, upper = self.samples(count), self.samples(count)
        if legal and not spec.crossed_boxes:
            lower, upper = np.minimum(lower, upper), np.maximum(lower, upper)
        weights = np.hstack([lower, self._top - upper]) << spec.format.frac_bits
        fraction = self._rng.integers(1 << spec.format.frac_bits, size=weights.shape)
        return np.maximum(0, weights - fraction)

    def threshold(self) -> int:
        level = self._rng.choice([0, 0.5, 0.7, 0.8, 0.9, 0.95, 1])
        return self._spec.format.threshold(level)

    def radius(self) -> int:
        return self._spec.format.input_norm - self.threshold()

    def node_states(self, count: int) -> np.ndarray:
        """A lifelong learner's. Each field is often at or beside a value where the rule changes."""
        if not self._spec.lifelong:
            return np.zeros(count, np.int64)
        fields = [self._near_a_power(bits, count) for bits in lifelong.WIDTHS]
        return np.zeros(count, np.int64) + lifelong.Fields(*fields).packed()

    def state(self) -> int:
        if not self._spec.lifelong:
            return 0
        phase, ticks = (self._near_a_power(x, 1) for x in (lifelong.PHASE_BITS, lifelong.TICK_BITS))
        hand = self._rng.integers(self._spec.capacity)
        return int(hand << lifelong.CLOCK_BITS | ticks[0] << lifelong.PHASE_BITS | phase[0])

    def _near_a_power(self, bits: int, count: int) -> Any:
        """The largest value of `bits` bits is the likeliest."""
        powers = 1 << self._rng.integers(bits + 2, size=count)
        return np.clip(powers + self._rng.integers(-2, 2, count), 0, (1 << bits) - 1)

    def image(self) -> Image:
        """A memory filled to a random depth."""
        spec, rng = self._spec, self._rng
        listing = messages.read_all(rng.integers(np.array(spec.depths) + 1))
        count = len(listing)
        labels = listing.label if spec.stacked else rng.integers(spec.classes, size=count)
        numbers = rng.permutation(count) if spec.prune else listing.node
        thresholds = self.threshold(), self.threshold(), self.radius()
        states: tuple[Any, Any] = self.node_states(count), self.state()
        return Image(spec, self.weights(count), labels, numbers, *thresholds, *states)

    def commands(self, count: int) -> Commands:
        """At least `count` commands, in runs of one kind so that they overlap in the pipeline."""
        kinds = {
            self._learn: 30,
            self._classify: 20,
            self._read: 8,
            self._write: 6,
            self._set: 8,
            self._other: 4,
            self._forget: 3,
            self._clear: 2,
            self._load: 1,
        }
        odds = np.array(list(kinds.values())) / sum(kinds.values())
        runs = [messages.set_threshold(self._spec, Op.SET_VIGILANCE, self.threshold())]
        while count > 0:
            runs.append(list(kinds)[self._rng.choice(len(odds), p=odds)]())
            count -= len(runs[-1])
        return Commands.join(runs)

    def rewrite(self) -> Commands:
        """A write that is seldom refused."""
        return messages.write(self._spec, self.weights(1), self.labels(1), 0, self.node_states(1))

    def _wild(self, states: np.ndarray) -> np.ndarray:
        """Now and then any state that the port can carry."""
        if not self._spec.lifelong:
            return states
        noise = self._rng.integers(1 << self._spec.state_bits, size=len(states))
        return np.where(self._rng.random(len(states)) < 0.3, noise, states)

    def _run_length(self) -> int:
        return int(self._rng.integers(1, 13))

    def _numbers(self, count: int) -> np.ndarray:
        """Mostly small, since the memory may be nearly empty, or else just past its end."""
        spec, rng = self._spec, self._rng
        numbers = rng.integers(1 << rng.integers(spec.count_bits + 1, size=count))
        return np.where(rng.random(count) < 0.2, rng.choice(spec.depths, count), numbers)

    def _learn(self) -> Commands:
        """Now and then a sample or a label repeats the last, which is hardest on the pipeline."""
        count = self._run_length()
        fresh = np.arange(count) * (self._rng.random((2, count)) < 0.8)
        samples, labels = np.maximum.accumulate(fresh, axis=1)
        return messages.learn(self._spec, self.samples(count)[samples], self.labels(count)[labels])

    def _classify(self) -> Commands:
        return messages.classify(self._spec, self.samples(self._run_length()))

    def _read(self) -> Commands:
        ops = self._rng.choice([Op.READ, Op.READ, Op.COUNT], 3)
        return Commands.of(ops, self.labels(3), self._numbers(3))

    def _write(self) -> Commands:
        weights = self.weights(2, legal=self._rng.random() < 0.7)
        if self._rng.random() < 0.1:
            # With fraction bits, the field can hold more than ONE.
            weights[0, self._rng.integers(weights.shape[1])] = (
                1 << self._spec.format.weight_bits
            ) - 1
        return messages.write(
            self._spec, weights, self.labels(2), self._numbers(2), self._wild(self.node_states(2))
        )

    def _set(self) -> Commands:
        """Some are out of range: by one, at random, or in one high bit alone."""
        spec, rng = self._spec, self._rng
        op = Op(rng.choice([Op.SET_VIGILANCE, *SETTERS]))
        threshold = self.radius() if op == Op.SET_RADIUS else self.threshold()
        if rng.random() < 0.2:
            threshold = rng.choice(
                [int(rng.integers(1 << spec.overlap_bits)), spec.format.input_norm + 1]
            )
        command = messages.set_threshold(spec, op, threshold)
        if rng.random() < 0.15:
            return with_bit(command, int(rng.integers(spec.overlap_bits, spec.data_bits)))
        return command

    def _other(self) -> Commands:
        known = [Op.GET_VIGILANCE, Op.GET_LEVEL, Op.GET_RADIUS, Op.SEAL, Op.SET_STATE, Op.GET_STATE]
        unknown = self._rng.choice(UNKNOWN_OPS, 2)
        return Commands.of(
            self._rng.choice([*known, *unknown], 2), state=self._wild(np.full(2, self.state()))
        )

    def _forget(self) -> Commands:
        return Commands.of(Op.FORGET, self._rng.integers(1 << self._spec.label_bits))

    def _clear(self) -> Commands:
        return Commands.of(Op.CLEAR)

    def _load(self) -> Commands:
        """A load with other commands before its seal."""
        during = [self._classify(), self._learn(), self._read(), self._forget()]
        return Commands.join([messages.load(self.image()), *during, Commands.of(Op.SEAL)])
