"""What a core is: the choices that shape it, and each width derived from them once."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal

from artchip.errors import InputError
from artchip.limits import MAX_CHIP_CLASSES, MAX_CHIP_FEATURES, MAX_CHIP_NODES, MAX_LANES
from artchip.model.format import Format
from artchip.model.rules import Rules

# "none" is a clusterer's. "map" is Fuzzy ARTMAP's map field, the baseline that tags replace.
ClassMemory = Literal["tags", "stacks", "none", "map"]


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


@dataclass(frozen=True)
class CoreSpec:
    """A core's parameters. `artchip.hw.sizing.size_core` derives them from a model."""

    format: Format
    rules: Rules
    class_memory: ClassMemory
    depths: tuple[int, ...]  # nodes in each stack; without stacks, the capacity alone
    classes: int
    lanes: int  # nodes compared at once; a row is one node from each lane
    fold: int = 1  # cycles that a lane spends on one node
    learning: bool = True
    prune: bool = False  # group nodes by position and skip rows that cannot win
    crossed_boxes: bool = True  # whether a norm may exceed M · ONE, at one more bit a node
    ram_registers: bool = True  # a register each side of the block RAM, for a faster clock
    queue: int | None = None  # classifications in flight; None never lets the queue be the limit

    def __post_init__(self) -> None:
        features = self.format.features
        for name, value, limit, cure in (
            ("features", features, MAX_CHIP_FEATURES, "train on fewer features"),
            ("lanes", self.lanes, MAX_LANES, "choose lanes in that range"),
            ("classes", self.classes, MAX_CHIP_CLASSES, "merge classes or lower spare_classes"),
            ("nodes", self.capacity, MAX_CHIP_NODES, "train with a budget or lower spare_nodes"),
        ):
            if not 1 <= value <= limit:
                raise InputError(f"a core has 1 to {limit:,} {name}, not {value:,}; {cure}")
        if not 1 <= self.fold <= features:
            raise InputError(f"fold must be from 1 to the {features} features, not {self.fold}")
        if self.rules.commit == "slow" and not self.crossed_boxes:
            raise InputError("slow commitment makes crossed boxes; leave crossed_boxes on")
        if self.class_memory == "map" and self.rules.dynamics != "flying":
            raise InputError("a map field tracks matches; use the flying dynamics")
        if self.prune and not self.prunable:
            raise InputError(
                "pruning needs tags, a fold of 1, no crossed boxes, and the flying, "
                "flying-minus or fixed dynamics; leave prune off"
            )

    @property
    def prunable(self) -> bool:
        return (
            self.class_memory in ("tags", "none")
            and self.fold == 1
            and not self.crossed_boxes
            and not self.pivots
        )

    @property
    def stacked(self) -> bool:
        return self.class_memory == "stacks"

    @property
    def pivots(self) -> bool:
        """Whether learning compares every node with one found by an earlier scan."""
        return self.learning and self.rules.dynamics in ("free", "floating")

    @property
    def capacity(self) -> int:
        return sum(self.depths)

    @cached_property
    def first_rows(self) -> tuple[int, ...]:
        """Where each stack starts, and then where the last one ends. No row spans two stacks."""
        return (0, *accumulate(ceil_div(depth, self.lanes) for depth in self.depths))

    @property
    def rows(self) -> int:
        return self.first_rows[-1]

    @property
    def part_features(self) -> int:
        """Features that a lane takes in one cycle."""
        return ceil_div(self.format.features, self.fold)

    @property
    def max_norm(self) -> int:
        return self.format.input_norm * (2 if self.crossed_boxes else 1)

    @property
    def norm_bits(self) -> int:
        return self.max_norm.bit_length()

    @property
    def overlap_bits(self) -> int:
        return self.format.input_norm.bit_length()

    @property
    def threshold_bits(self) -> int:
        """Match tracking can raise the threshold one past the largest overlap."""
        return (self.format.input_norm + 1).bit_length()

    @property
    def label_bits(self) -> int:
        return max(1, (self.classes - 1).bit_length())

    @property
    def number_bits(self) -> int:
        return max(1, (max(self.depths) - 1).bit_length())

    @property
    def count_bits(self) -> int:
        return max(self.depths).bit_length()

    @property
    def row_bits(self) -> int:
        return max(1, (self.rows - 1).bit_length())

    @property
    def sample_bits(self) -> int:
        return self.format.features * self.format.bits

    @property
    def node_bits(self) -> int:
        """A node's weights."""
        return 2 * self.format.features * self.format.weight_bits

    @property
    def part_bits(self) -> int:
        """The weights that a lane reads in one cycle."""
        return 2 * self.part_features * self.format.weight_bits
