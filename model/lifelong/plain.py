"""The lifelong rule in plain Python. docs/lifelong.md states it in words.

It shares no code with the fast kernel, which the tests hold equal to it.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from artchip.model.plain import Node, Oracle, Vector, decimal, nearest


@dataclass
class Record(Node):
    """A node, and what the rule remembers of it."""

    age: int = 1  # the samples that attracted it
    worth: int = 0  # its right answers, less the visits of the hand
    credit: int = 4  # how much more repelling it will take
    trust: int = 0  # how many more challenges it will survive

    @property
    def mature(self) -> bool:
        return self.age >= 256

    @property
    def pace(self) -> int:
        """Steps halve each time that the age quadruples."""
        return 1 + sum(self.age >= 4**power for power in range(1, 6))


@dataclass
class LifelongOracle(Oracle):
    """P is the best node of the sample's class, and Q the best of the other classes."""

    vigilance: float = 0.0
    alpha: float = 0.125
    choice: str = "difference"
    frac_bits: int = 2
    capacity: int = 256
    unfamiliar: float = 0.05
    radius: int = 0
    hand: int = 0
    phase: int = 0
    ticks: int = 0

    def learn(self, sample: Vector, tag: int) -> tuple[str, int]:
        inputs = self.input(sample)
        ranked: list = [node for _, node in self.ranked(inputs)]
        own = next((node for node in ranked if node.tag == tag), None)
        rival: Any = next((node for node in ranked if node.tag != tag), None)
        if own is None:
            return self.make(self.place_for_new_class(), inputs, tag)

        self.track(self.distance(ranked[0], inputs), sum(inputs))
        right, near, close = own is ranked[0], False, False
        if rival:
            p, q = self.cost(own, inputs), self.cost(rival, inputs)
            near, close = q <= 2 * p and p <= 3 * q, 4 * q <= 5 * p
        # A mature node's mistakes are taken for noise until its rival runs out of credit.
        calm = own.mature and (right or rival.credit > 0)

        place = None if right else self.challenge(own, rival)
        if place is None and not calm:
            place = self.place_for(own, rival, right, near, close)
        dither = int(f"{own.age % 256:08b}"[::-1], 2)
        weights = inputs
        if rival and (right or near):
            inward = 2 if right or rival.mature else 1
            weights = self.moved(own.weights, inputs, 1, inward, dither)

        # A mature node's right answers leave its rival some credit, to stay calm on.
        if near and rival.credit > (4 if right and own.mature else 0):
            pace = rival.pace + (right or rival.mature or rival.credit <= 4)
            rival.weights = self.moved(rival.weights, inputs, pace, pace + 1, dither, sign=-1)
            rival.credit = max(0, rival.credit - (1 if right or own.mature else 2))
        elif calm and not right:
            rival.credit -= 1

        if right or near:
            inward = own.pace + (2 if near else 4)
            own.weights = self.moved(own.weights, inputs, own.pace, inward, dither)
            own.age = own.age + 1 if own.age < 2047 else 1024
            own.credit = min(own.credit + 2, 7)
        if right:
            own.worth = min(own.worth + (2 if near else 1), 31)
            own.trust = min(own.trust + 1, 3)
        return ("updated", own.number) if place is None else self.make(place, weights, tag)

    def challenge(self, own: Record, rival: Record) -> int | None:
        """A young node that takes an older one's sample loses trust, and then its place."""
        if own.age > rival.age and not rival.mature and self.counts()[rival.tag] > 1:
            if not rival.trust:
                return rival.number
            rival.trust -= 1
        return None

    def place_for(
        self, own: Record, rival: Record, right: bool, near: bool, close: bool
    ) -> int | None:
        """Where the sample gets a node, if it does."""
        counts = self.counts()
        share = self.capacity // len(counts)
        half = (share + 1) // 2
        poor = counts[own.tag] < half
        if len(self.nodes) < self.capacity:
            return len(self.nodes) if poor or close else None
        if right and not poor:
            return None

        visited, victim = self.move_hand()
        if victim.tag != own.tag and counts[victim.tag] <= half:
            return None
        newcomer = near and rival.mature and not own.mature and counts[own.tag] < share
        if poor:
            taken = victim.tag != own.tag
        else:
            taken = victim.worth == 0 or (newcomer and counts[victim.tag] > share)
        if visited is not own and visited is not rival:
            visited.worth = max(0, visited.worth - 1)
        return victim.number if taken else None

    def place_for_new_class(self) -> int:
        """No class loses its only node, unless every class has only one."""
        if len(self.nodes) < self.capacity:
            return len(self.nodes)
        counts = self.counts()
        while True:
            victim = self.move_hand()[1]
            if counts[victim.tag] > 1 or len(counts) == self.capacity:
                return victim.number

    def move_hand(self) -> tuple[Record, Record]:
        """The node that the hand leaves, and the least worthy one of that node's class."""
        nodes: list = self.nodes
        visited, self.hand = nodes[self.hand], (self.hand + 1) % self.capacity
        return visited, min((n for n in nodes if n.tag == visited.tag), key=lambda n: n.worth)

    def make(self, place: int, weights: Vector, tag: int) -> tuple[str, int]:
        outcome = "committed" if place == len(self.nodes) else "replaced"
        self.nodes[place : place + 1] = [Record(weights, tag, place)]
        if outcome == "replaced":
            self.nodes[place].worth = 2  # type: ignore[attr-defined]
        return outcome, place

    def moved(
        self, weights: Vector, inputs: Vector, outward: int, inward: int, dither: int, sign: int = 1
    ) -> Vector:
        """Each weight after a step of its gap over a power of two, worked to 8 more bits."""
        new = []
        for w, a in zip(weights, inputs, strict=True):
            step = 256 * (a - w) // 2 ** (outward if a < w else inward)
            new.append(min(max((256 * w + dither + sign * step) // 256, 0), self.one))
        return new

    def track(self, distance: int, most: int) -> None:
        """The radius rises at each alarm and falls at each tick, so the two come equally often."""
        step = 1 + (self.radius >> 1 + max(1, self.ticks.bit_length()))
        rate = max(nearest(1024 * decimal(self.unfamiliar)), self.unfamiliar > 0)
        tick, self.phase = divmod(self.phase + rate, 1024)
        self.ticks = min(self.ticks + tick, 63)
        radius = self.radius + step * ((distance > self.radius) - tick)
        if 0 <= radius <= most:
            self.radius = radius

    def counts(self) -> Counter:
        return Counter(node.tag for node in self.nodes)

    def distance(self, node: Node, inputs: Vector) -> int:
        return sum(max(0, w - a) for w, a in zip(node.weights, inputs, strict=True))

    def cost(self, node: Node, inputs: Vector) -> int:
        """M · ONE less the choice value: the distance, weighted, and the box's size."""
        return 2**self.k * self.distance(node, inputs) + sum(inputs) - sum(node.weights)
