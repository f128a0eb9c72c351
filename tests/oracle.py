"""The networks transcribed naively from their definitions, in exact arithmetic.

Nothing here is shared with artchip: it sorts every node for every sample and visits them in turn.
"""

import math
from dataclasses import dataclass
from fractions import Fraction


def decimal(value):
    return Fraction(str(value))


def nearest(value):
    return math.floor(value + Fraction(1, 2))


@dataclass
class Node:
    weights: list
    code: int
    number: int


@dataclass
class Oracle:
    """Supervised ART over codes and class codes. Float arithmetic takes values in [0, 1]."""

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
    stack_depth: int | list | None = None

    def __post_init__(self):
        self.nodes = []  # in address order
        self.fixed = self.arithmetic == "fixed"
        self.one = (2**self.bits - 1) * 2**self.frac_bits if self.fixed else 1.0
        self.alpha_q = max(1, nearest(4 * decimal(self.alpha) * self.one))
        self.beta_q = max(1, nearest(256 * decimal(self.beta)))
        self.k = min(max(round(-math.log2(self.alpha)), 1), 10)

    def input(self, sample):
        a = [value * 2**self.frac_bits if self.fixed else value for value in sample]
        return a + [self.one - value for value in a]

    def threshold(self, sample, level):
        if self.fixed:
            return math.ceil(decimal(level) * len(sample) * self.one)
        return level * len(sample) - 1e-9

    def value(self, s, n):
        if self.choice == "weber":
            return Fraction(s, self.alpha_q + 4 * n) if self.fixed else s / (self.alpha + n)
        return 2**self.k * s - (2**self.k - 1) * n if self.fixed else s - (1 - 2**-self.k) * n

    def ranked(self, inputs):
        """(S, node), best first. The sort is stable, so ties keep address order."""
        pairs = [(total(map(min, inputs, node.weights)), node) for node in self.nodes]
        return sorted(pairs, key=lambda pair: -self.value(pair[0], total(pair[1].weights)))

    def step(self, weights, inputs):
        gaps = [(w, w - min(a, w)) for w, a in zip(weights, inputs, strict=True)]
        if self.fixed:
            return [w - (self.beta_q * gap + 128) // 256 for w, gap in gaps]
        return [w - self.beta * gap for w, gap in gaps]

    def learn(self, sample, code):
        inputs = self.input(sample)
        r = base = self.threshold(sample, self.vigilance)
        for s, node in self.ranked(inputs):
            passed = s >= r
            if passed and node.code == code:
                node.weights = self.step(node.weights, inputs)
                return "updated", node.number
            if self.dynamics == "flying" and passed:
                r = s + (1 if self.fixed else 1e-9)
            elif (self.dynamics == "flying-minus" and passed) or self.dynamics == "free":
                r = s
            elif self.dynamics == "floating":
                r = max(base, s)

        if self.memory == "tags":
            number, room = len(self.nodes), self.capacity
        else:
            number, room = sum(node.code == code for node in self.nodes), self.stack_depth
            room = room[code] if isinstance(room, list) else room
        if number == room:
            return "full", -1
        slow = self.step([self.one] * len(inputs), inputs)
        self.nodes.append(Node(inputs if self.commit == "fast" else slow, code, number))
        if self.memory == "stacks":
            self.nodes.sort(key=lambda node: node.code)
        return "committed", number

    def classify(self, sample, level=None):
        s, node = self.ranked(self.input(sample))[0]
        level = self.vigilance if level is None else level
        return node.code, node.number, s, s >= self.threshold(sample, level)


def total(values):
    """Left to right: from Python 3.12, `sum` compensates float rounding."""
    result = 0
    for value in values:
        result += value
    return result


def art1(rows, vigilance, alpha):
    """Each row's node, and the final weights."""
    rho, alpha, weights, nodes = decimal(vigilance), decimal(alpha), [], []
    for row in rows:
        ones, found = sum(row), -1
        overlaps = [sum(map(min, row, w)) for w in weights]
        values = [s / (alpha + sum(w)) for s, w in zip(overlaps, weights, strict=True)]
        if ones:
            visited = [j for j, t in enumerate(values) if t >= ones / (alpha + len(row))]
            passing = [j for j in visited if overlaps[j] >= rho * ones]
            found = max(passing, key=values.__getitem__, default=len(weights))
            if found == len(weights):
                weights.append(row)
            weights[found] = list(map(min, row, weights[found]))
        nodes.append(found)
    return nodes, weights
