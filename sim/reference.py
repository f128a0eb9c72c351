"""What a core must answer to any commands, worked out on the model's own network."""

from collections.abc import Callable, Hashable
from copy import copy
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from artchip.errors import CheckError
from artchip.hw.commands import Op, Status
from artchip.hw.image import Image, pack, unpack
from artchip.hw.messages import Commands, Results
from artchip.hw.spec import CoreSpec
from artchip.model.familiar import Thresholds
from artchip.model.lifelong.state import CLOCK_BITS, NODE_BITS
from artchip.model.network import Network
from artchip.model.networks import network_of
from artchip.model.rules import Outcome
from artchip.progress import Progress, silent
from artchip.sim.framing import MISFRAMED

_STATUSES = np.array([Status[outcome.name] for outcome in Outcome])
# Stated apart from the gateware's table, so that a slip in either shows as a difference.
_SETS = {Op.SET_VIGILANCE: "vigilance", Op.SET_LEVEL: "level", Op.SET_RADIUS: "radius"}
_GETS = {Op.GET_VIGILANCE: "vigilance", Op.GET_LEVEL: "level", Op.GET_RADIUS: "radius"}


class _Node(NamedTuple):
    weights: np.ndarray
    label: int
    state: int


class Reference:
    """A device that has no hardware behind it. It expects loads to number their nodes fully."""

    def __init__(self, spec: CoreSpec, image: Image | None = None) -> None:
        image = Image.empty(spec) if image is None else image
        self.spec, self._ops = spec, spec.ops
        self.vigilance, self.level, self.radius = image.threshold, image.level, image.radius
        self.loading, self._state = False, image.state
        # By stack and number. Only reads and writes need this view of the network.
        self._written: dict[tuple[int, int], _Node] | None = self._by_address(
            image.weights, image.labels, image.numbers, image.states
        )
        self._network: Network | None = None

    def close(self) -> None:
        """There is nothing to release."""

    def copy(self) -> Self:
        twin = copy(self)
        twin._written, twin._network = dict(self._nodes), None
        return twin

    def state(self) -> Hashable:
        """Equal for references that will answer alike."""
        nodes = frozenset((at, *w.tolist(), *rest) for at, (w, *rest) in self._nodes.items())
        return self.vigilance, self.level, self.radius, self.loading, self._state, nodes

    def run(self, commands: Commands, progress: Progress = silent) -> Results:
        results = Results.blank(self.spec, commands)
        starts = np.flatnonzero(np.diff(commands.op, prepend=-1, append=-1))
        for start, end in pairwise(starts):
            op = commands.op[start]
            if op not in self._ops:
                results.status[start:end] = Status.BAD_RANGE if op == MISFRAMED else Status.BAD_OP
            elif op == Op.CLASSIFY:
                self._classify(commands[start:end], results[start:end])
            elif op == Op.LEARN:
                self._learn(commands[start:end], results[start:end])
            else:
                for at in range(start, end):
                    results.status[at] = self._other(commands[at : at + 1], results[at : at + 1])
        return results

    @property
    def network(self) -> Network:
        if self._network is None:
            spec, nodes = self.spec, [node for _, node in sorted(self._nodes.items())]
            weights = np.array([node.weights for node in nodes])
            labels = np.array([node.label for node in nodes], np.int64)
            limits = list(spec.depths) if spec.stacked else spec.capacity
            self._network = network_of(spec.format, spec.rules, limits).holding(
                weights.reshape(-1, 2 * spec.format.features),
                labels,
                self.radius,
                node_states=np.array([node.state for node in nodes], np.int64),
                state=self._state,
            )
        return self._network

    @property
    def _nodes(self) -> dict[tuple[int, int], _Node]:
        if self._written is None:
            network = self.network
            numbers, states = network.numbers(network.places()), network.extras().get("node_states")
            self._written = self._by_address(*network.nodes(), numbers, states)
        return self._written

    def _by_address(
        self, weights: np.ndarray, labels: np.ndarray, numbers: np.ndarray, states: Any
    ) -> dict[tuple[int, int], _Node]:
        states = np.zeros_like(labels) if states is None else states
        addresses = zip((labels * self.spec.stacked).tolist(), numbers.tolist(), strict=True)
        return dict(
            zip(addresses, map(_Node, weights, labels.tolist(), states.tolist()), strict=True)
        )

    def _follow_network(self) -> None:
        self._written = None
        self.radius, self._state = self.network.radius, self.network.extras().get("state", 0)

    def _leave_network(self) -> None:
        self._written, self._network = self._nodes, None

    def _samples(self, commands: Commands) -> np.ndarray:
        fmt = self.spec.format
        return unpack(commands.data, fmt.bits, fmt.features).astype(self.network.dtype)

    def _classify(self, commands: Commands, results: Results) -> None:
        if self.loading or not len(self.network):
            results.status[:] = Status.EMPTY
            return
        places, overlaps = self.network.classify(self._samples(commands))
        results.label[:] = self.network.tags(places)
        results.node[:] = self.network.numbers(places)
        results.overlap[:] = overlaps
        results.distance[:] = self.network.distances(places, overlaps)
        results.familiar[:] = Thresholds(self.level, self.radius).passes(overlaps, results.distance)

    def _learn(self, commands: Commands, results: Results) -> None:
        results.status[:] = Status.LOADING if self.loading else Status.BAD_RANGE
        taken = np.flatnonzero(commands.label < self.spec.classes)
        if self.loading or not len(taken):
            return
        samples, labels = self._samples(commands[taken]), commands.label[taken]
        outcomes, places = self.network.learn(samples, labels, self.vigilance)
        results.status[taken] = _STATUSES[outcomes]
        results.node[taken] = np.maximum(0, self.network.numbers(places))
        self._follow_network()

    def _other(self, command: Commands, result: Results) -> Status:
        op = int(command.op[0])
        on_nodes: dict[int, Callable[[Commands, Results, int, int], Status]] = {
            Op.READ: self._read,
            Op.WRITE: self._write,
            Op.COUNT: self._count,
        }
        if op == Op.FORGET:
            return self._forget(int(command.label[0]))
        if op in on_nodes:
            if command.label[0] >= self.spec.classes:
                return Status.BAD_RANGE
            stack = int(command.label[0]) * self.spec.stacked
            count = (
                sum(at == stack for at, _ in self._nodes) if self.spec.stacked else len(self._nodes)
            )
            return on_nodes[op](command, result, stack, count)
        if op in (Op.CLEAR, Op.LOAD):
            self._written, self._network, self.loading = {}, None, op == Op.LOAD
        elif op == Op.SEAL:
            self.loading = False
        elif op in _SETS:
            threshold = int.from_bytes(command.data.tobytes(), "little")
            if threshold > self.spec.format.input_norm:
                return Status.BAD_RANGE
            setattr(self, _SETS[Op(op)], threshold)
            if op == Op.SET_RADIUS:
                self._leave_network()
        elif op == Op.SET_STATE:
            if command.state[0] >> CLOCK_BITS >= self.spec.capacity:
                return Status.BAD_RANGE
            self._state = int(command.state[0])
            self._leave_network()
        elif op == Op.GET_STATE:
            result.state[0] = self._state
        else:
            column = result.distance if op == Op.GET_RADIUS else result.overlap
            column[0] = getattr(self, _GETS[Op(op)])
        return Status.OK

    def _forget(self, label: int) -> Status:
        if self.loading:
            return Status.LOADING
        if label >= self.spec.classes:
            return Status.BAD_RANGE
        self.network.forget(label)
        self._follow_network()
        return Status.OK

    def _count(self, command: Commands, result: Results, stack: int, count: int) -> Status:
        result.node[0] = 0 if self.loading else count
        return Status.OK

    def _read(self, command: Commands, result: Results, stack: int, count: int) -> Status:
        number = int(command.node[0])
        if self.loading or not count:
            return Status.EMPTY
        if number >= count:
            return Status.BAD_RANGE
        weights, result.label[0], result.state[0] = self._nodes[stack, number]
        result.node[0] = number
        result.data[:] = pack(weights[None], self.spec.format.weight_bits)
        return Status.OK

    def _write(self, command: Commands, result: Results, stack: int, count: int) -> Status:
        spec, number = self.spec, int(command.node[0])
        any_order = spec.prune and self.loading and number < spec.capacity
        if number > count and not any_order:
            return Status.BAD_RANGE
        if count == spec.depths[stack] and (number == count or any_order):
            return Status.FULL
        (weights,) = unpack(command.data, spec.format.weight_bits, 2 * spec.format.features)
        too_heavy = weights.sum() > spec.max_norm or weights.max() > spec.format.one
        if too_heavy or command.state[0] >> NODE_BITS:
            return Status.BAD_RANGE
        self._nodes[stack, number] = _Node(weights, int(command.label[0]), int(command.state[0]))
        self._network = None
        return Status.OK


def differing(commands: Commands, expected: Results, actual: Results) -> np.ndarray:
    """The indices of the results that differ. `data` counts only where a node was read."""
    wrong = np.zeros(len(commands), bool)
    for name, column in expected.columns().items():
        if name != "data":
            wrong |= column != getattr(actual, name)
    read = (commands.op == Op.READ) & (expected.status == Status.OK)
    if read.any():
        wrong |= read & (expected.data != actual.data).any(axis=1)
    return np.flatnonzero(wrong)


def check_equal(commands: Commands, expected: Results, actual: Results) -> None:
    """Raise a CheckError that shows the first difference."""
    for at in differing(commands, expected, actual):
        sides = {"command": commands, "model": expected, "chip": actual}
        lines = [
            f"  {side:7}  " + ", ".join(f"{k}={x[at].tolist()}" for k, x in batch.columns().items())
            for side, batch in sides.items()
        ]
        raise CheckError("\n".join([f"result {at} of {len(commands)} differs:", *lines]))
