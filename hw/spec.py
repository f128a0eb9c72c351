"""What a core is: the choices that shape it, and each width derived from them once."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import accumulate

from artchip.errors import InputError
from artchip.hw.opcodes import Op
from artchip.limits import (
    MAX_CHIP_CLASSES,
    MAX_CHIP_FEATURES,
    MAX_CHIP_NODES,
    MAX_LANES,
    MAX_PARALLEL_BITS,
)
from artchip.model.format import Format
from artchip.model.lifelong.state import CLOCK_BITS, NODE_BITS
from artchip.model.rules import Rules


class ClassMemory(StrEnum):
    TAGS = "tags"
    STACKS = "stacks"
    NONE = "none"  # a clusterer's
    MAP = "map"  # Fuzzy ARTMAP's map field, the baseline that tags replace


class Engine(StrEnum):
    SCANNING = "scanning"  # nodes in RAM
    PARALLEL = "parallel"  # a lane for every node, with its weights in registers
    FROZEN = "frozen"  # the same with constant weights, which only classifies
    FROZEN_LABEL = "frozen-label"  # and of each result gives only `status` and `label`


class Ports(StrEnum):
    WHOLE = "whole"  # a sample or a node in one transfer
    PARTS = "parts"  # in `fold` transfers, so that nothing is as wide as the features


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def most_parallel_nodes(fmt: Format) -> int:
    return min(MAX_LANES, MAX_PARALLEL_BITS // (2 * fmt.features * fmt.weight_bits))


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
    queue: int | None = None  # classifications in flight; None is enough to hide the latency
    ports: Ports = Ports.WHOLE
    chains: int = 0  # lay the lanes out as this many chains; with 0, one register feeds them all
    engine: Engine = Engine.SCANNING

    def __post_init__(self) -> None:
        for name, kind in ("class_memory", ClassMemory), ("ports", Ports), ("engine", Engine):
            if getattr(self, name) not in list(kind):
                raise InputError(
                    f"{name} must be one of {', '.join(kind)}, not {getattr(self, name)!r}"
                )
            object.__setattr__(self, name, kind(getattr(self, name)))
        if self.engine != Engine.SCANNING:
            self._check_unrolled()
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
        if self.stacked != (self.rules.memory == "stacks"):
            raise InputError(
                f"class_memory is {self.class_memory}, but the rules' memory is "
                f"{self.rules.memory}; train with the memory that the core is to have"
            )
        if len(self.depths) != (self.classes if self.stacked else 1) or min(self.depths) < (
            not self.frozen
        ):
            raise InputError(
                f"depths must be the capacity, or one for each stack, not {self.depths}"
            )
        if self.chains and self.class_memory == ClassMemory.MAP:
            raise InputError("the map-field baseline has no chains; leave chains at 0")
        if self.chains and not self.chainable(self.chains):
            raise InputError(
                f"{self.lanes} lanes at a fold of {self.fold} do not make {self.chains} chains; "
                "choose a power of two that gives each chain an even number of lanes, at most "
                "the fold less 2"
            )
        if self.rules.commit == "slow" and not self.crossed_boxes:
            raise InputError("slow commitment makes crossed boxes; leave crossed_boxes on")
        if self.class_memory == "map" and self.rules.dynamics != "flying":
            raise InputError("a map field tracks matches; use the flying dynamics")
        if self.lifelong:
            self._check_lifelong()
        if self.prune and not self.prunable:
            raise InputError(
                "pruning needs tags, a fold of 1, no crossed boxes, and the flying, "
                "flying-minus or fixed dynamics; leave prune off"
            )

    def _check_lifelong(self) -> None:
        if self.class_memory != ClassMemory.TAGS or self.rules.choice != "difference":
            raise InputError("the lifelong rule needs tags and the difference choice")
        if self.lanes.bit_count() > 1:
            raise InputError(
                f"a lifelong core's lanes are a power of two, not {self.lanes}; "
                f"try {1 << self.lanes.bit_length() - 1}"
            )
        if self.prune or self.chains or not self.crossed_boxes:
            raise InputError(
                "the lifelong rule moves boxes both ways and scans every node; leave out prune, "
                "chains and crossed_boxes"
            )

    def _check_unrolled(self) -> None:
        """The cores that have a lane for every node."""
        kind = "frozen" if self.frozen else "parallel"
        if self.frozen and (self.rules.choice != "difference" or self.learning):
            raise InputError(
                "a frozen core does not learn, and has no multiplier for the weber choice; train "
                "with --choice difference, or use a parallel core"
            )
        if not self.frozen and (self.stacked or self.lifelong or self.class_memory == "map"):
            raise InputError(
                "a parallel core needs tags and one of the thesis' five dynamics; train with "
                "those, or use a scanning core"
            )
        most = most_parallel_nodes(self.format)
        if self.capacity > most:
            raise InputError(
                f"a {kind} core holds {most} nodes of this size, spare ones included, not "
                f"{self.capacity:,}; train with a budget of at most that, or use a scanning core"
            )
        if (self.lanes, self.fold, self.prune, self.chains) != (self.capacity, 1, False, 0):
            raise InputError(
                f"a {kind} core has a lane for each whole node; leave out lanes, fold and prune"
            )

    @property
    def prunable(self) -> bool:
        return (
            self.class_memory in ("tags", "none")
            and self.fold == 1
            and not self.crossed_boxes
            and not self.pivots
        )

    def chainable(self, chains: int) -> bool:
        """A chain takes its lanes in pairs, and hands back one distance a cycle."""
        paired = chains > 0 and chains.bit_count() == 1 and not self.lanes % (2 * chains)
        plain = not self.lifelong and self.class_memory != ClassMemory.MAP
        return paired and plain and self.lanes // chains <= self.fold - 2

    @property
    def ops(self) -> frozenset[Op]:
        """The commands that the core has. Any other gets BAD_OP."""
        if self.frozen:
            return frozenset([Op.CLASSIFY])
        forgets = self.learning and not self.prune and self.class_memory != ClassMemory.NONE
        optional = {
            Op.LEARN: self.learning,
            Op.FORGET: forgets,
            Op.SET_STATE: bool(self.state_bits),
            Op.GET_STATE: bool(self.state_bits),
            Op.SAVE: False,  # a flash store around the core answers these two
            Op.REVERT: False,
        }
        return frozenset(op for op in Op if optional.get(op, True))

    @property
    def frozen(self) -> bool:
        return self.engine in (Engine.FROZEN, Engine.FROZEN_LABEL)

    @property
    def stacked(self) -> bool:
        return self.class_memory == "stacks"

    @property
    def lifelong(self) -> bool:
        """Whether it learns by the lifelong rule. Any core can classify with that rule's nodes."""
        return self.learning and self.rules.dynamics == "lifelong"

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
    def transfers(self) -> int:
        """How many transfers a sample or a node takes at the ports."""
        return self.fold if self.ports == Ports.PARTS else 1

    @property
    def port_features(self) -> int:
        return ceil_div(self.format.features, self.transfers)

    @property
    def data_bits(self) -> int:
        """The ports' `data`: a transfer's weights, with room to tell a threshold out of range."""
        if self.transfers == 1:
            return self.node_bits
        return max(self.part_bits, self.overlap_bits + 1)

    @property
    def state_bits(self) -> int:
        """What a lifelong learner keeps besides weights, for each node and for itself."""
        return max(NODE_BITS, CLOCK_BITS + self.number_bits) * self.lifelong

    @property
    def lut_ram(self) -> bool:
        """Whether the lanes are so many and so shallow that their nodes lie in LUT RAM."""
        shallow = self.lanes >= 8 and self.rows * self.fold <= 16
        return self.lifelong and self.ram_registers and shallow

    @property
    def ram_delay(self) -> int:
        """Cycles from a block RAM's address to its word."""
        return 1 + self.ram_registers

    @property
    def max_norm(self) -> int:
        return self.format.input_norm * (2 if self.crossed_boxes else 1)

    @property
    def norm_bits(self) -> int:
        return self.max_norm.bit_length()

    @property
    def overlap_bits(self) -> int:
        """An overlap or a distance. Neither exceeds M · ONE."""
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
