"""What a core, its serial link and its flash store will take, worked out without running any tool.

Block RAM follows the choice that Yosys makes among a family's shapes, so it is exact. Logic is a
weighted sum of `logic_terms`; `python -m bench.calibrate` fits each family's weights.
"""

import math
from dataclasses import replace
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from artchip.boards.family import Family, Resources
from artchip.boards.spram import Spram
from artchip.hw import layouts
from artchip.hw.lifelong import layouts as lifelong
from artchip.hw.link_protocol import ram_depths
from artchip.hw.pipeline import tree_levels
from artchip.hw.pruning.row_filter import filter_lanes
from artchip.hw.sensor.program import Program
from artchip.hw.spec import ClassMemory, CoreSpec, ceil_div
from artchip.model.format import BETA_BITS
from artchip.model.rules import Choice

_LUT_RAM = 16, 4  # a cell's depth and width, which Yosys prices at 4
_FRONT_END_LUTS = 460
_SOFT_PRODUCT = 2.5  # logic cells for each pair of bits, where a part has no multiplier


class Wrapping(IntEnum):
    """What goes around the core. Each includes those before it."""

    NONE = 0
    LINK = 1
    FLASH = 2


class Ram(NamedTuple):
    copies: int
    depth: int
    width: int
    block: bool = True  # or else Yosys makes it of whatever is cheapest


class Blocks(NamedTuple):
    price: int  # in halves of Yosys' unit
    blocks: int
    banks: int  # among which a read must choose
    cells: int = 0  # in place of blocks: flip-flops, or columns of LUT RAM


def estimate(spec: CoreSpec, family: Family, wrapping: Wrapping = Wrapping.LINK) -> Resources:
    terms = logic_terms(spec, family, wrapping)
    luts = sum(cost * terms[name] for name, cost in family.lut_costs.items())
    brams = block_rams(family, memories(spec, family, wrapping))
    products, operands = _products(spec), (spec.overlap_bits, layouts.key_bits(spec))
    if not family.resources.dsps:
        luts += _SOFT_PRODUCT * products * operands[0] * operands[1]
    return Resources(round(luts), brams, math.ceil(products * family.multipliers(*operands)))


def front_end(program: Program, family: Family) -> Resources:
    """Its logic does not grow with the features, which are a program in RAM."""
    rams = [Ram(1, depth, width) for depth, width in program.memories]
    return Resources(_FRONT_END_LUTS, block_rams(family, rams), 0)


def memories(spec: CoreSpec, family: Family, wrapping: Wrapping) -> list[Ram]:
    """Each kind of RAM that can be a block RAM."""
    ranked, block, found = _ranked(spec), not spec.lut_ram, []
    if not isinstance(family, Spram):
        found.append(Ram(spec.lanes, spec.rows * spec.fold, spec.part_bits, block))
    if spec.fold > 1:
        found.append(Ram(1, spec.fold * layouts.operand_slots(spec), spec.part_bits, False))
    if spec.lifelong:
        mark, entry = lifelong.mark(spec).size, lifelong.entry(spec).size
        found += [
            Ram(spec.lanes, spec.rows, spec.overlap_bits + 1, block),
            Ram(spec.lanes, spec.rows, mark, block),
            Ram(1, 1 << spec.number_bits, entry, False),
            Ram(1, 1 << spec.label_bits, spec.count_bits, False),
            Ram(spec.lut_ram, spec.capacity * spec.fold, spec.part_bits),
        ]
    else:
        found.append(Ram(ranked, spec.rows * spec.lanes // ranked, layouts.header(spec).size))
    if spec.prune:
        directory = spec.row_bits + tree_levels(spec.lanes)
        found += [Ram(1, spec.rows, spec.part_bits), Ram(1, spec.capacity, directory)]
    if spec.class_memory == ClassMemory.MAP:
        found.append(Ram(1, spec.capacity, spec.classes))
    if wrapping:
        found += [Ram(1, depth, 8) for depth in _link_depths(one_lane(spec))]
    return found


def block_rams(family: Family, rams: list[Ram]) -> int:
    return sum(ram.copies * _mapped(family, ram).blocks for ram in rams)


def one_lane(spec: CoreSpec) -> CoreSpec:
    """The wrappers see only a core's ports, so what is slow to work out can serve many shapes."""
    return replace(spec, lanes=1, chains=0, prune=False, crossed_boxes=True)


_link_depths = lru_cache(maxsize=1024)(ram_depths)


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


@cache
def _mapped(family: Family, ram: Ram) -> Blocks:
    blocks, banks = ram_blocks(family, ram.depth, ram.width), ceil_div(ram.depth, _LUT_RAM[0])
    if ram.block:
        return blocks
    if not family.lut_ram:
        return min(blocks, Blocks(2 * ram.depth * ram.width, 0, 1, ram.depth * ram.width))
    cells = banks * ceil_div(ram.width, _LUT_RAM[1]) * _LUT_RAM[1]
    return min(blocks, Blocks(2 * cells + _steering(banks, ram.width), 0, banks, cells))


def _ranked(spec: CoreSpec) -> int:
    """The nodes that are ranked in a cycle."""
    return spec.chains or spec.lanes


def _products(spec: CoreSpec) -> int:
    comparators = _ranked(spec) * (1 + spec.pivots) + spec.prune
    return 2 * comparators * (spec.rules.choice == Choice.WEBER)


def logic_terms(
    spec: CoreSpec, family: Family, wrapping: Wrapping = Wrapping.LINK
) -> dict[str, int]:
    """How many bits each part of the design is built from."""
    fmt, ranked = spec.format, _ranked(spec)
    summed = 2 * spec.part_features * (fmt.weight_bits + 1) + spec.overlap_bits * (spec.fold > 1)
    candidate = spec.overlap_bits + layouts.key_bits(spec) + spec.label_bits
    # Low in the tree, most of a node's number is the same in every lane.
    candidate += spec.number_bits * spec.prune + tree_levels(ranked)
    slow = spec.learning and not spec.lifelong and fmt.beta_q < 1 << BETA_BITS
    address, port = (spec.rows * spec.fold).bit_length(), spec.data_bits + spec.state_bits
    rams = [(ram, _mapped(family, ram)) for ram in memories(spec, family, wrapping)]
    return {
        "control": 1,
        "counters": spec.overlap_bits + spec.count_bits + address + spec.label_bits,
        "link": wrapping >= Wrapping.LINK,
        "link port": port * (wrapping >= Wrapping.LINK),
        "store": wrapping >= Wrapping.FLASH,
        "store port": port * (wrapping >= Wrapping.FLASH),
        "whole ports": spec.node_bits * (spec.transfers < spec.fold),
        "part": spec.part_bits,
        "update": spec.part_bits * (spec.learning and not spec.lifelong),
        "slow update": spec.part_bits * (1 + fmt.beta_q.bit_count()) * slow,
        "small RAMs": sum(ram.copies * made.cells for ram, made in rams),
        "lanes": summed * (spec.lanes + filter_lanes(spec) * spec.prune),
        "chain": (spec.part_bits + address) * spec.lanes * bool(spec.chains),
        "ranking": candidate * ranked * (not spec.lifelong),
        "pivots": candidate * (ranked + 2) * spec.pivots,
        "stacks": spec.classes * spec.count_bits * spec.stacked,
        "banks": sum(ram.copies * ram.width * (made.banks - 1) for ram, made in rams),
        "lifelong": spec.lifelong,
        "lifelong lanes": candidate * spec.lanes * spec.lifelong,
        "lifelong update": spec.part_bits * spec.lifelong,
        # In LUT RAM, sixteen words deep: the commands in flight, and every row's bound.
        "pruning": spec.prune * spec.part_bits * (6 + _bound_pages(spec)),
    }


def _bound_pages(spec: CoreSpec) -> int:
    return filter_lanes(spec) * ceil_div(spec.rows, _LUT_RAM[0] * filter_lanes(spec))
