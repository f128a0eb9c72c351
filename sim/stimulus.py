"""Seeded random commands that reach a core's corners: ties, conflicts, a full memory, errors."""

from random import Random

import numpy as np

from artchip.hw import messages
from artchip.hw.commands import Op
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.hw.spec import ClassMemory, CoreSpec
from artchip.model.format import Format
from artchip.model.rules import CHOICES, COMMITS, DYNAMICS, Rules


def random_spec(seed: int, prune: bool = False) -> CoreSpec:
    """A small core of any kind. Successive seeds take the dynamics in turn."""
    pick = Random(2 * seed + prune).choice
    features, bits = pick([1, 2, 3, 5, 7]), pick([1, 2, 3, 5, 8, 12, 16])
    fmt = Format(features, bits, pick([0, 0, 2, 8]), pick([0.001, 0.1, 1]), pick([1, 1, 0.5, 0.15]))
    dynamics = DYNAMICS[seed % (3 if prune else len(DYNAMICS))]
    memories: list[ClassMemory] = ["tags"] if prune else ["tags", "stacks"]
    if dynamics == "fixed":
        memories.append("none")
    elif dynamics == "flying" and not prune:
        memories.append("map")
    memory, commit = pick(memories), "fast" if prune else pick(COMMITS)
    classes = 1 if memory == "none" else pick([1, 2, 3, 4, 5])
    stacks = tuple(pick(range(1, 9)) for _ in range(classes))
    return CoreSpec(
        fmt,
        Rules(dynamics, "stacks" if memory == "stacks" else "tags", commit, pick(CHOICES)),
        memory,
        depths=stacks if memory == "stacks" else (pick([2, 7, 16, 21, 33]),),
        classes=classes,
        lanes=pick([1, 2, 3, 4, 5, 6]),
        fold=1 if prune else pick(range(1, features + 1)),
        prune=prune,
        crossed_boxes=not prune and (commit == "slow" or pick([True, False])),
        ram_registers=pick([True, False]),
        queue=pick([None, None, 1, 2]),
    )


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

    def image(self) -> Image:
        """A memory filled to a random depth."""
        spec, rng = self._spec, self._rng
        listing = messages.read_all(rng.integers(np.array(spec.depths) + 1))
        count = len(listing)
        labels = listing.label if spec.stacked else rng.integers(spec.classes, size=count)
        numbers = rng.permutation(count) if spec.prune else listing.node
        return Image(spec, self.weights(count), labels, numbers, self.threshold())

    def commands(self, count: int) -> Commands:
        """At least `count` commands, in runs of one kind so that they overlap in the pipeline."""
        kinds = {
            self._learn: 30,
            self._classify: 20,
            self._read: 8,
            self._write: 6,
            self._set: 6,
            self._other: 4,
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
        return messages.write(self._spec, self.weights(1), self.labels(1), 0)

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
        return messages.write(self._spec, weights, self.labels(2), self._numbers(2))

    def _set(self) -> Commands:
        op = Op(self._rng.choice([Op.SET_VIGILANCE, Op.SET_LEVEL]))
        codes, too_high = 1 << self._spec.overlap_bits, self._spec.format.input_norm + 1
        wild = int(self._rng.choice([int(self._rng.integers(codes)), too_high]))
        threshold = wild % codes if self._rng.random() < 0.3 else self.threshold()
        return messages.set_threshold(self._spec, op, threshold)

    def _other(self) -> Commands:
        unknown = range(len(Op), 16)
        return Commands.of(self._rng.choice([Op.GET_VIGILANCE, Op.GET_LEVEL, Op.SEAL, *unknown], 2))

    def _clear(self) -> Commands:
        return Commands.of(Op.CLEAR)

    def _load(self) -> Commands:
        """A load with other commands before its seal."""
        during = [self._classify(), self._learn(), self._read()]
        return Commands.join([messages.load(self.image()), *during, Commands.of(Op.SEAL)])
