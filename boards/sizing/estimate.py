"""What a core and its serial link will take, worked out without running any tool.

Block RAM follows the choice that Yosys makes among a family's shapes, so it is exact. Logic is a
weighted sum of `logic_terms`; `python -m bench.calibrate` fits each family's weights.
"""

from functools import cache

from artchip.boards.family import Family, Resources
from artchip.hw import layouts
from artchip.hw.link_protocol import WINDOW, slot_bytes
from artchip.hw.pipeline import tree_levels
from artchip.hw.pruning.row_filter import filter_lanes
from artchip.hw.spec import CoreSpec, ceil_div
from artchip.model.format import BETA_BITS


def estimate(spec: CoreSpec, family: Family) -> Resources:
    terms = logic_terms(spec, family)
    luts = sum(cost * terms[name] for name, cost in family.lut_costs.items())
    brams = sum(n * ram_blocks(family, depth, width)[0] for n, depth, width in memories(spec))
    return Resources(round(luts), brams, multipliers(spec, family))


def memories(spec: CoreSpec) -> list[tuple[int, int, int]]:
    """The count, depth and width of each kind of block RAM."""
    found = [
        (spec.lanes, spec.rows * spec.fold, spec.part_bits),
        (spec.lanes, spec.rows, layouts.header(spec).size),
        (2, WINDOW * slot_bytes(spec), 8),
    ]
    if spec.prune:
        directory = spec.row_bits + tree_levels(spec.lanes)
        found += [(1, spec.rows, spec.part_bits), (1, spec.capacity, directory)]
    if spec.class_memory == "map":
        found.append((1, spec.capacity, spec.classes))
    return found


@cache
def ram_blocks(family: Family, depth: int, width: int) -> tuple[int, int]:
    """The blocks that one memory takes, and the banks among which a read must choose."""
    choices = []
    for shape in family.ram_shapes:
        banks = ceil_div(depth, shape.depth)
        blocks = ceil_div(banks * ceil_div(width, shape.byte) * shape.byte, shape.width)
        steering = (banks - 1) * width + banks * (banks > 1)
        choices.append((2 * blocks * family.ram_cost + steering, blocks, banks))
    return min(choices)[1:]


def multipliers(spec: CoreSpec, family: Family) -> int:
    if spec.rules.choice != "weber":
        return 0
    comparators = spec.lanes * (1 + spec.pivots) + spec.prune
    return 2 * comparators * family.multipliers(spec.overlap_bits, layouts.key_bits(spec))


def logic_terms(spec: CoreSpec, family: Family) -> dict[str, int]:
    """How many bits each part of the design is built from."""
    fmt = spec.format
    summed = 2 * spec.part_features * (fmt.weight_bits + 1) + spec.norm_bits * (spec.fold > 1)
    candidate = spec.overlap_bits + layouts.key_bits(spec) + spec.label_bits
    # Low in the tree, most of a node's number is the same in every lane.
    candidate += spec.number_bits * spec.prune + tree_levels(spec.lanes)
    slow = spec.learning and fmt.beta_q < 1 << BETA_BITS
    return {
        "control": 1,
        "lanes": summed * (spec.lanes + filter_lanes(spec) * spec.prune),
        "ranking": candidate * spec.lanes,
        "pivots": candidate * (spec.lanes + 2) * spec.pivots,
        "node": spec.node_bits,
        "folded node": spec.node_bits * (spec.fold > 1),
        "update": spec.part_bits * spec.learning,
        "slow update": spec.part_bits * (1 + fmt.beta_q.bit_count()) * slow,
        "stacks": spec.classes * spec.count_bits * spec.stacked,
        "banks": sum(
            count * width * (ram_blocks(family, depth, width)[1] - 1)
            for count, depth, width in memories(spec)
        ),
        # In LUT RAM, sixteen words deep: the commands in flight, and every row's bound.
        "pruning": spec.prune * spec.part_bits * (6 + _bound_pages(spec)),
    }


def _bound_pages(spec: CoreSpec) -> int:
    return filter_lanes(spec) * ceil_div(spec.rows, 16 * filter_lanes(spec))
