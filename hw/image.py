"""A model's nodes as they lie in a core's memories."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from artchip.hw import layouts
from artchip.hw.parts import padded_parts
from artchip.hw.spec import CoreSpec, ceil_div

if TYPE_CHECKING:
    from artchip.model.estimators.boxes import BoxEstimator


def words(values: np.ndarray, width: int) -> list[int]:
    """Each row's values as one integer, the first in the lowest bits."""
    return [int.from_bytes(row, "little") for row in map(bytes, pack(values, width))]


def pack(values: np.ndarray, width: int) -> np.ndarray:
    """Each row's values, `width` bits apiece, as little-endian bytes."""
    octets = np.ascontiguousarray(values, "<u4").view(np.uint8).reshape(*values.shape, 4)
    bits = np.unpackbits(octets, axis=2, count=width, bitorder="little")
    return np.packbits(bits.reshape(len(values), values.shape[1] * width), 1, bitorder="little")


def unpack(octets: np.ndarray, width: int, count: int) -> np.ndarray:
    """The inverse of `pack`. Bytes that a row lacks count as zeros."""
    if not octets.shape[1]:  # NumPy would leave the bits of an empty row unset
        return np.zeros((len(octets), count), np.int64)
    bits = np.unpackbits(octets, axis=1, count=width * count, bitorder="little")
    return bits.reshape(len(octets), count, width) @ (1 << np.arange(width))


def by_position(weights: np.ndarray, lanes: int) -> np.ndarray:
    """An order in which each run of `lanes` nodes lies close together: recursive median splits."""
    lower, upper = np.split(weights.astype(np.int64), 2, axis=1)
    centres = lower - upper

    def split(nodes: np.ndarray) -> np.ndarray:
        if len(nodes) <= lanes:
            return nodes
        widest = centres[nodes].var(axis=0).argmax()
        nodes = nodes[np.argsort(centres[nodes, widest], kind="stable")]
        half = ceil_div(len(nodes), 2 * lanes) * lanes
        return np.concatenate([split(nodes[:half]), split(nodes[half:])])

    return split(np.arange(len(weights)))


@dataclass(frozen=True, eq=False)
class Image:
    """Nodes in the order in which they are written to a core, and its thresholds.

    A winner is familiar if its overlap is at least `level` and its distance at most `radius`. By
    default they are the thesis' rule: the vigilance threshold, and any distance.
    """

    spec: CoreSpec
    weights: np.ndarray
    labels: np.ndarray  # tags
    numbers: np.ndarray
    threshold: int  # of vigilance
    level: int = -1
    radius: int = -1
    states: Any = 0  # a lifelong learner's, for each node
    state: int = 0  # and for itself

    def __post_init__(self) -> None:
        for name, default in ("level", self.threshold), ("radius", self.spec.format.input_norm):
            if getattr(self, name) < 0:
                object.__setattr__(self, name, default)
        object.__setattr__(self, "states", np.zeros(len(self.labels), np.int64) + self.states)

    @classmethod
    def of(cls, model: "BoxEstimator", spec: CoreSpec) -> "Image":
        """`model` must suit the core: `artchip.hw.sizing.check_suits` says whether it does."""
        weights = model.weights_
        order = by_position(weights, spec.lanes) if spec.prune else slice(None)
        nodes = weights[order], model.node_codes_[order], model.node_numbers_[order]
        familiar, threshold = model.thresholds(), spec.format.threshold(model.vigilance_)
        states = (model.node_states_, model.state_) if spec.lifelong else (0, 0)
        return cls(spec, *nodes, threshold, int(familiar.level), int(familiar.radius), *states)

    @classmethod
    def empty(cls, spec: CoreSpec) -> "Image":
        none = np.empty(0, np.int64)
        return cls(spec, none.reshape(0, 2 * spec.format.features), none, none, 0)

    @cached_property
    def slots(self) -> np.ndarray:
        """Each node's row · lanes + lane."""
        if self.spec.stacked:
            return np.array(self.spec.first_rows)[self.labels] * self.spec.lanes + self.numbers
        return np.arange(len(self.labels))

    def grid(self, values: np.ndarray, vacant: int = 0) -> np.ndarray:
        """Values by row and lane."""
        grid = np.full((self.spec.rows * self.spec.lanes, *values.shape[1:]), vacant, np.int64)
        grid[self.slots] = values
        return grid.reshape(self.spec.rows, self.spec.lanes, *values.shape[1:])

    def banks(self) -> list[list[int]]:
        """The contents of each lane's RAM of weights."""
        spec, parts = self.spec, self.grid(padded_parts(self.spec, self.weights))
        return [
            words(parts[:, lane].reshape(spec.rows * spec.fold, -1), spec.format.weight_bits)
            for lane in range(spec.lanes)
        ]

    def headers(self, rams: int) -> list[list[int]]:
        """The contents of each RAM of headers, when nodes are dealt to `rams` of them in turn."""
        norms = self.weights.sum(axis=1, dtype=np.int64)
        values = {"norm": norms, "label": self.labels, "number": self.numbers}
        packed = sum(
            values[name].astype(np.int64) << field.offset
            for name, field in layouts.header(self.spec)
            if field.width
        )
        return self.grid(np.asarray(packed)).reshape(-1, rams).T.tolist()

    def fills(self) -> list[int]:
        """How many nodes each row holds."""
        return self.grid(np.ones_like(self.labels)).sum(axis=1).tolist()
