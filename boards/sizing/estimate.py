"""What a core and its serial link will take, worked out without running any tool.

Block RAM follows the choice that Yosys makes among a family's shapes, so it is exact. Logic is a
weighted sum of `logic_terms`; `python -m bench.calibrate` fits each family's weights.
"""

from functools import cache
from typing import NamedTuple

from artchip.boards.family import Family, Resources
from artchip.hw import layouts
from artchip.hw.link_protocol import ram_depths
from artchip.hw.pipeline import tree_levels
from artchip.hw.pruning.row_filter import filter_lanes
from artchip.hw.spec import ClassMemory, CoreSpec, ceil_div
from artchip.model.format import BETA_BITS
from artchip.model.rules import Choice

_LUT_RAM = 16, 4  # a cell's depth and width, which Yosys prices at 4
_SOFT_PRODUCT = 2.5  # logic cells for each pair of bits, where a part has no multiplier


class Ram(NamedTuple):
    copies: int
    depth: int
    width: int


class Blocks(NamedTuple):
    price: int  # in halves of Yosys' unit
    blocks: int
    banks: int  # among which a read must choose


def estimate(spec: CoreSpec, family: Family, link: bool = True) -> Resources:
    rams = memories(spec, family, link)
    terms = logic_terms(spec, family, link)
    luts = sum(cost * terms[name] for name, cost in family.lut_costs.items())
    brams = sum(ram.copies * ram_blocks(family, ram.depth, ram.width).blocks for ram in rams)
    products, operands = _products(spec), (spec.overlap_bits, layouts.key_bits(spec))
    if not family.resources.dsps:
        luts += _SOFT_PRODUCT * products * operands[0] * operands[1]
    return Resources(round(luts), brams, products * family.multipliers(*operands))


def memories(spec: CoreSpec, family: Family, link: bool) -> list[Ram]:
    """Each kind of block RAM."""
    ranked = _ranked(spec)
    found = [
        Ram(spec.lanes, spec.rows * spec.fold, spec.part_bits),
        Ram(ranked, spec.rows * spec.lanes // ranked, layouts.header(spec).size),
    ]
    if spec.fold > 1 and not _operand_cells(spec, family):
        found.append(Ram(1, spec.fold * layouts.operand_slots(spec), spec.part_bits))
    if spec.prune:
        directory = spec.row_bits + tree_levels(spec.lanes)
        found += [Ram(1, spec.rows, spec.part_bits), Ram(1, spec.capacity, directory)]
    if spec.class_memory == ClassMemory.MAP:
        found.append(Ram(1, spec.capacity, spec.classes))
    if link:
        found += [Ram(1, depth, 8) for depth in ram_depths(spec)]
    return found


@cache
def ram_blocks(family: Family, depth: int, width: int) -> Blocks:
    choices = []
    for shape in family.ram_shapes:
        banks = ceil_div(depth, shape.depth)
        blocks = ceil_div(banks * ceil_div(width, shape.byte) * shape.byte, shape.width)
        choices.append(
            Blocks(2 * blocks * family.ram_cost + _steering(banks, width), blocks, banks)
        )
    return min(choices)


def _steering(banks: int, width: int) -> int:
    return (banks - 1) * width + banks * (banks > 1)


def _operand_cells(spec: CoreSpec, family: Family) -> int:
    """The flip-flops or columns of LUT RAM that hold operands, or 0 if block RAM is cheaper."""
    depth, width = spec.fold * layouts.operand_slots(spec), spec.part_bits
    if family.lut_ram:
        banks = ceil_div(depth, _LUT_RAM[0])
        cells = banks * ceil_div(width, _LUT_RAM[1]) * _LUT_RAM[1]
        price = 2 * cells + _steering(banks, width)
    else:
        cells = depth * width
        price = 2 * cells
    return cells * (spec.fold > 1 and price <= ram_blocks(family, depth, width).price)


def _ranked(spec: CoreSpec) -> int:
    """The nodes that are ranked in a cycle."""
    return spec.chains or spec.lanes


def _products(spec: CoreSpec) -> int:
    comparators = _ranked(spec) * (1 + spec.pivots) + spec.prune
    return 2 * comparators * (spec.rules.choice == Choice.WEBER)


def logic_terms(spec: CoreSpec, family: Family, link: bool = True) -> dict[str, int]:
    """How many bits each part of the design is built from."""
    fmt, ranked = spec.format, _ranked(spec)
    summed = 2 * spec.part_features * (fmt.weight_bits + 1) + spec.overlap_bits * (spec.fold > 1)
    candidate = spec.overlap_bits + layouts.key_bits(spec) + spec.label_bits
    # Low in the tree, most of a node's number is the same in every lane.
    candidate += spec.number_bits * spec.prune + tree_levels(ranked)
    slow = spec.learning and fmt.beta_q < 1 << BETA_BITS
    address = (spec.rows * spec.fold).bit_length()
    return {
        "control": 1,
        "counters": spec.overlap_bits + spec.count_bits + address + spec.label_bits,
        "link": link,
        "link port": link * (spec.data_bits + spec.state_bits),
        "whole ports": spec.node_bits * (spec.transfers < spec.fold),
        "part": spec.part_bits,
        "update": spec.part_bits * spec.learning,
        "slow update": spec.part_bits * (1 + fmt.beta_q.bit_count()) * slow,
        "operands": _operand_cells(spec, family),
        "lanes": summed * (spec.lanes + filter_lanes(spec) * spec.prune),
        "chain": (spec.part_bits + address) * spec.lanes * bool(spec.chains),
        "ranking": candidate * ranked,
        "pivots": candidate * (ranked + 2) * spec.pivots,
        "stacks": spec.classes * spec.count_bits * spec.stacked,
        "banks": sum(
            ram.copies * ram.width * (ram_blocks(family, ram.depth, ram.width).banks - 1)
            for ram in memories(spec, family, link)
        ),
        # In LUT RAM, sixteen words deep: the commands in flight, and every row's bound.
        "pruning": spec.prune * spec.part_bits * (6 + _bound_pages(spec)),
    }


def _bound_pages(spec: CoreSpec) -> int:
    return filter_lanes(spec) * ceil_div(spec.rows, _LUT_RAM[0] * filter_lanes(spec))
