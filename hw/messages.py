"""Batches of commands and results as arrays: the host's view of the core's two streams."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol, Self

import numpy as np

from artchip.hw.commands import Op
from artchip.hw.image import Image, pack, unpack
from artchip.hw.spec import CoreSpec, ceil_div
from artchip.progress import Progress, silent


@dataclass(frozen=True)
class _Batch:
    """One array a field, one entry a message. `data` is little-endian bytes, one row a message.

    `data` may be narrower than the core's field. The rest is zero in commands, and in results it is
    left out unless the batch reads a node.
    """

    data: np.ndarray

    def columns(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        width = max(batch.data.shape[1] for batch in batches)
        parts = [
            batch.columns()
            | {"data": np.pad(batch.data, ((0, 0), (0, width - batch.data.shape[1])))}
            for batch in batches
        ]
        return cls(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


@dataclass(frozen=True)
class Commands(_Batch):
    op: np.ndarray
    label: np.ndarray
    node: np.ndarray
    state: np.ndarray

    @classmethod
    def of(
        cls, op: Any, label: Any = 0, node: Any = 0, data: np.ndarray | None = None, state: Any = 0
    ) -> Self:
        """Scalars are repeated to the length of the arrays."""
        rows = np.zeros(1 if data is None else len(data), np.int64)
        *columns, rows = np.broadcast_arrays(op, label, node, state, rows)
        if data is None:
            data = np.zeros((len(rows), 0), np.uint8)
        return cls(data, *(column.astype(np.int64) for column in columns))


@dataclass(frozen=True)
class Results(_Batch):
    status: np.ndarray
    familiar: np.ndarray
    label: np.ndarray
    node: np.ndarray
    overlap: np.ndarray
    distance: np.ndarray
    state: np.ndarray

    @classmethod
    def blank(cls, spec: CoreSpec, commands: Commands) -> Self:
        """Zeros, with room for the answers to `commands`."""
        width = ceil_div(spec.node_bits, 8) * bool((commands.op == Op.READ).any())
        rows = len(commands)
        return cls(np.zeros((rows, width), np.uint8), *np.zeros((7, rows), np.int64))

    def weights(self, spec: CoreSpec) -> np.ndarray:
        return unpack(self.data, spec.format.weight_bits, 2 * spec.format.features)


class Device(Protocol):
    """Anything that carries out a core's commands: a simulator, a serial link or the model."""

    spec: CoreSpec

    def run(self, commands: Commands, progress: Progress = silent) -> Results: ...

    def close(self) -> None: ...


def classify(spec: CoreSpec, codes: np.ndarray) -> Commands:
    return Commands.of(Op.CLASSIFY, data=pack(codes, spec.format.bits))


def learn(spec: CoreSpec, codes: np.ndarray, labels: Any) -> Commands:
    return Commands.of(Op.LEARN, labels, data=pack(codes, spec.format.bits))


def write(
    spec: CoreSpec, weights: np.ndarray, labels: Any, numbers: Any, states: Any = 0
) -> Commands:
    return Commands.of(Op.WRITE, labels, numbers, pack(weights, spec.format.weight_bits), states)


def set_threshold(spec: CoreSpec, op: Op, threshold: int) -> Commands:
    width = max(spec.overlap_bits, int(threshold).bit_length())  # the core judges its range
    return Commands.of(op, data=pack(np.array([[threshold]]), width))


def load(image: Image) -> Commands:
    """Replace a core's contents. It acts as empty until a SEAL follows."""
    spec = image.spec
    return Commands.join(
        [
            Commands.of(Op.LOAD),
            set_threshold(spec, Op.SET_VIGILANCE, image.threshold),
            set_threshold(spec, Op.SET_LEVEL, image.level),
            set_threshold(spec, Op.SET_RADIUS, image.radius),
            write(spec, image.weights, image.labels, image.numbers, image.states),
            *[Commands.of(Op.SET_STATE, state=image.state)] * (Op.SET_STATE in spec.ops),
        ]
    )


def sealed(image: Image) -> Commands:
    """A whole load."""
    return Commands.join([load(image), Commands.of(Op.SEAL)])


def count(spec: CoreSpec) -> Commands:
    """One count for each stack, or for the whole memory."""
    return Commands.of(Op.COUNT, np.arange(len(spec.depths)))


def read_all(counts: np.ndarray) -> Commands:
    """Every node, in address order, given the answers to `count`."""
    stacks = np.repeat(np.arange(len(counts)), counts)
    numbers = np.arange(len(stacks)) - (np.cumsum(counts) - counts)[stacks]
    return Commands.of(Op.READ, stacks, numbers, np.zeros((len(stacks), 0), np.uint8))
