"""The algorithm in plain Python: read this first. docs/algorithm.md states it in words.

It sorts every node for every sample and visits them in turn, in exact arithmetic. It shares no
code with the fast kernels, which the tests hold equal to it, as the benches hold the chip.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

Vector = list[Any]  # integers in fixed point, and floats otherwise


def decimal(value: float) -> Fraction:
    return Fraction(str(value))


def nearest(value: Fraction) -> int:
    return math.floor(value + Fraction(1, 2))


def total(values: Iterable[Any]) -> Any:
    """Left to right: from Python 3.12, `sum` compensates float rounding."""
    result = 0
    for value in values:
        result += value
    return result


@dataclass
class Node:
    weights: Vector
    tag: int
    number: int


@dataclass
class Oracle:
    """Supervised ART under the thesis' five dynamics, over codes and tags.

    Float arithmetic takes values in [0, 1]. In the thesis' symbols, A is the input, w a node's
    weights, S = Σ min(A, w) their overlap, N = Σ w the norm, and R the least overlap that passes.
    """

    vigilance: float
    beta: float = 1.0
    alpha: float = 0.001
    dynamics: str = "flying"
    memory: str = "tags"
    commit: str = "fast"
    choice: str = "weber"
    arithmetic: str = "fixed"
    bits: int = 8
    frac_bits: int = 0
    capacity: int | None = None
    stack_depth: int | list[int] | None = None

    def __post_init__(self) -> None:
        self.nodes: list[Node] = []  # in address order
        self.fixed = self.arithmetic == "fixed"
        self.one: Any = (2**self.bits - 1) * 2**self.frac_bits if self.fixed else 1.0
        self.alpha_q = max(1, nearest(4 * decimal(self.alpha) * int(self.one)))
        self.beta_q = max(1, nearest(256 * decimal(self.beta)))
        self.k = min(max(round(-math.log2(self.alpha)), 1), 10)

    def learn(self, sample: Vector, tag: int) -> tuple[str, int]:
        """The outcome, and the number of the node that learned."""
        inputs = self.input(sample)
        r = base = self.threshold(sample, self.vigilance)
        for s, node in self.ranked(inputs):
            passed = s >= r
            if passed and node.tag == tag:
                node.weights = self.step(node.weights, inputs)
                return "updated", node.number
            if self.dynamics == "flying" and passed:
                r = s + (1 if self.fixed else 1e-9)
            elif (self.dynamics == "flying-minus" and passed) or self.dynamics == "free":
                r = s
            elif self.dynamics == "floating":
                r = max(base, s)

        number = len(self.stack(tag))
        room = self.capacity if self.memory == "tags" else self.stack_depth
        if number == (room[tag] if isinstance(room, list) else room):
            return "full", -1
        slow = self.step([self.one] * len(inputs), inputs)
        self.nodes.append(Node(inputs if self.commit == "fast" else slow, tag, number))
        if self.memory == "stacks":
            self.nodes.sort(key=lambda node: node.tag)
        return "committed", number

    def classify(
        self, sample: Vector, level: float | None = None, radius: float | None = None
    ) -> tuple[int, int, Any, bool, Any]:
        """The winner's tag, number and overlap, the familiar flag, and the distance."""
        s, node = self.ranked(self.input(sample))[0]
        distance = total(node.weights) - s
        if level is None and radius is not None:
            familiar = distance <= radius
        else:
            familiar = s >= self.threshold(sample, self.vigilance if level is None else level)
        return node.tag, node.number, s, familiar, distance

    def forget(self, tag: int) -> None:
        self.nodes = [node for node in self.nodes if node.tag != tag]
        for number, node in enumerate(self.stack(tag)):
            node.number = number

    def stack(self, tag: int) -> list[Node]:
        """The nodes among which one of this class is numbered."""
        return [node for node in self.nodes if self.memory == "tags" or node.tag == tag]

    def input(self, sample: Vector) -> Vector:
        """A: the sample, and then its complement."""
        a = [value * 2**self.frac_bits if self.fixed else value for value in sample]
        return a + [self.one - value for value in a]

    def threshold(self, sample: Vector, level: float) -> Any:
        if self.fixed:
            return math.ceil(decimal(level) * len(sample) * self.one)
        return level * len(sample) - 1e-9

    def value(self, s: Any, n: Any) -> Any:
        """The choice value T."""
        if self.choice == "weber":
            return Fraction(s, self.alpha_q + 4 * n) if self.fixed else s / (self.alpha + n)
        return 2**self.k * s - (2**self.k - 1) * n if self.fixed else s - (1 - 2**-self.k) * n

    def ranked(self, inputs: Vector) -> list[tuple[Any, Node]]:
        """(S, node), best first. The sort is stable, so ties keep address order."""
        pairs = [(total(map(min, inputs, node.weights)), node) for node in self.nodes]
        return sorted(pairs, key=lambda pair: -self.value(pair[0], total(pair[1].weights)))

    def step(self, weights: Vector, inputs: Vector) -> Vector:
        """The weights after one learning step towards min(A, w)."""
        gaps = [(w, w - min(a, w)) for w, a in zip(weights, inputs, strict=True)]
        if self.fixed:
            return [w - (self.beta_q * gap + 128) // 256 for w, gap in gaps]
        return [w - self.beta * gap for w, gap in gaps]


def art1(rows: list[Vector], vigilance: float, alpha: float) -> tuple[list[int], list[Vector]]:
    """ART1: each binary row's node, and the final weights."""
    rho, a = decimal(vigilance), decimal(alpha)
    nodes: list[int] = []
    weights: list[Vector] = []
    for row in rows:
        ones, found = sum(row), -1
        overlaps = [sum(map(min, row, w)) for w in weights]
        values = [s / (a + sum(w)) for s, w in zip(overlaps, weights, strict=True)]
        if ones:
            visited = [j for j, t in enumerate(values) if t >= ones / (a + len(row))]
            passing = [j for j in visited if overlaps[j] >= rho * ones]
            found = max(passing, key=values.__getitem__, default=len(weights))
            if found == len(weights):
                weights.append(row)
            weights[found] = list(map(min, row, weights[found]))
        nodes.append(found)
    return nodes, weights
