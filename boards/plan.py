"""Choosing the core that suits a board: lanes, fold, capacity and clock. No tool is run."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone

from artchip.boards.board import Board, board_names, find_board
from artchip.boards.family import RESOURCE_NAMES, Resources
from artchip.boards.flow.sensor_pins import sensor_sites
from artchip.boards.flow.top import Extras
from artchip.boards.sizing.estimate import Wrapping, front_end
from artchip.boards.sizing.shapes import Shapes, expected_clock, is_local, scan_cycles
from artchip.boards.spram import Spram, with_spram
from artchip.errors import InputError
from artchip.hw.sensor.program import Program
from artchip.hw.sizing import (
    BROADCAST_LANES,
    SPARE_CLASSES,
    class_memory,
    default_spare_nodes,
    has_crossed_boxes,
    size_core,
)
from artchip.hw.spec import ClassMemory, CoreSpec
from artchip.limits import MAX_CHIP_NODES
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.format import Format
from artchip.model.rules import Rules

Sizer = Callable[[int], CoreSpec]

# Block RAM is the faster, so SPRAM is for samples so wide that it holds fewer nodes than the first
# of these. The second keeps a scan of SPRAM short.
_FEW_NODES, _SPRAM_NODES = 128, 256
_SMALLEST = CoreSpec(Format(1, 1, 0, 1, 1), Rules(), ClassMemory.TAGS, (1,), 1, 1, learning=False)


@dataclass(frozen=True)
class Plan:
    """`notes` tell the user where a request had to give way.

    With `flash` the nodes are kept in the board's flash. `estimate` covers that, and any link.
    """

    board: Board
    spec: CoreSpec
    estimate: Resources
    clock_mhz: float
    notes: tuple[str, ...] = ()
    flash: bool = False
    program: Program | None = None  # of the sensor front end, if the board gets one

    @property
    def extras(self) -> Extras:
        sites = sensor_sites(self.board, self.spec.label_bits) if self.program else {}
        return Extras(self.flash, sites)

    @property
    def preloaded(self) -> bool:
        """Whether the bitstream holds the nodes. Otherwise only the flash does."""
        return not isinstance(self.board.family, Spram)

    def summary(self) -> str:
        shares = ", ".join(
            f"{getattr(self.estimate, name):,} of {getattr(self.board.resources, name):,} {label}"
            for name, label in RESOURCE_NAMES.items()
        )
        return (
            f"On the {self.board.name} it takes about {shares}, at about {self.clock_mhz:.0f} MHz."
        )


def plan(
    model: BoxEstimator,
    board_name: str | Board,
    lanes: int | None = None,
    fastest: bool = False,
    learning: bool = True,
    spare_nodes: int | None = None,
    spare_classes: int = SPARE_CLASSES,
    link: bool = True,
    flash: bool = True,
) -> Plan:
    """The core with the shortest scan that fits the board. If none does, says what would.

    By default it is one that builds in minutes; `fastest` allows more lanes, and pruning.
    Without `link` it is a core for a design of the user's, with the usual ports. With `flash` it
    keeps its nodes through a power cut wherever it can, even if that makes it slower.
    """
    board = find_board(board_name)
    if fastest and lanes is not None:
        raise InputError("fastest chooses the lanes; give --lanes or --fastest, not both")

    @cache
    def sized(spare: int | None) -> CoreSpec:
        return size_core(model, lanes, None, spare, spare_classes, learning=learning)

    wanted, least = sized(spare_nodes), sized(spare_nodes or 0)
    plain = Shapes(board, lanes, fastest, has_crossed_boxes(model), Wrapping(link))
    program, notes = Program.of(model) if link and model.front_end_ else None, []
    if program and not sensor_sites(board, wanted.label_bits):
        program = None
        notes.append(
            f"The {board.name} has too few free pins for a sensor, so the host makes the features."
        )
    if program:
        plain = replace(plain, beside=front_end(program, board.family))
    lasting = _lasting(plain) if flash and link else []
    shapes = next((shapes for shapes in (*lasting, plain) if shapes.any_fits(least)), None)
    if shapes is None:
        raise InputError(_refusal(plain, lasting, least, model.n_nodes_, spare_nodes))

    spec = shapes.best(wanted)
    if spare_nodes is None and model.node_limits_ is None:
        count, fewer = _fewer_spares(shapes, sized, model.n_nodes_, share=0 if spec else 0.5)
        spares, usual = (core.capacity - model.n_nodes_ for core in (fewer, wanted))
        if spec is None:
            spec = fewer
            notes.append(
                f"The {board.name} has room for {spares:,} spare nodes, not the usual {usual:,}."
            )
        elif (gain := fewer.lanes * spec.fold // (fewer.fold * spec.lanes)) > 1 and spares < usual:
            notes.append(f"With --spare-nodes {count} the core would be {gain} times as fast.")
    assert spec is not None
    if fastest and not spec.prune and spec.lanes <= BROADCAST_LANES:
        notes.append(f"This core scans every row, because {shapes.why_unpruned(spec)}.")
    if spec.lanes > BROADCAST_LANES and not is_local(spec):
        notes.append(f"These {spec.lanes} lanes make no chains, and may take hours to route.")
    if lasting:
        notes += _flash_notes(shapes, plain, spec)
    stored = shapes.wrapping == Wrapping.FLASH
    clock = float(board.pll(board.nearest_mhz(expected_clock(spec, board, stored))).mhz)
    return Plan(shapes.board, spec, shapes.estimate(spec), clock, tuple(notes), stored, program)


def _lasting(plain: Shapes) -> list[Shapes]:
    """The ways in which the board can keep its nodes through a power cut, the faster first."""
    boards = (plain.board, with_spram(plain.board)) if plain.board.flash else ()
    return [replace(plain, board=board, wrapping=Wrapping.FLASH) for board in boards if board]


def _flash_notes(shapes: Shapes, plain: Shapes, spec: CoreSpec) -> list[str]:
    if shapes == plain:
        return [
            f"The {plain.board.name} has no room to keep this core's nodes in its flash, so it "
            "forgets its lessons at power-off. Fewer nodes or lanes would leave room."
        ]
    notes = []
    if shapes.board != plain.board:
        notes.append("The nodes lie in SPRAM, and are loaded from the flash at power-up.")
    faster = plain.best(replace(spec, prune=False))
    if faster and (gain := _speed(faster, plain) / _speed(spec, shapes)) > 1.15:
        notes.append(f"With --no-flash the core would be {gain:.1f} times as fast.")
    return notes


def _speed(spec: CoreSpec, shapes: Shapes) -> float:
    return expected_clock(spec, shapes.board, shapes.wrapping == Wrapping.FLASH) / scan_cycles(spec)


def node_budget(
    estimator: BoxEstimator,
    board_name: str | Board,
    features: int,
    classes: int,
    spare_nodes: int | None = None,
    spare_classes: int = SPARE_CLASSES,
) -> int:
    """The most nodes that `estimator`, not yet fitted, can have for a board to hold its spares.

    Up to a quarter of them are given up where that makes the core faster. With `spare_nodes=0`
    this is the core's whole capacity.
    """
    blank: Any = clone(estimator)
    blank.set_params(input_range=(0, 1), vigilance=0).partial_fit(np.zeros((1, features)), [0])
    memory = class_memory(blank)
    if any(getattr(blank, limit, None) is not None for limit in ("capacity", "stack_depth")):
        raise InputError("a board sets the capacity; leave capacity and stack_depth unset")
    classes = 1 if memory == "none" else classes + spare_classes
    depths = (1,) * (classes if memory == ClassMemory.STACKS else 1)
    empty = CoreSpec(blank.format_, blank.rules_, memory, depths, classes, lanes=1)
    # Fitting to a budget makes crossed boxes.
    plain = Shapes(find_board(board_name), crossed=True)
    nodes, shapes = 0, plain
    for way in _lasting(plain):
        most = _most_trained(way, empty, spare_nodes)
        if nodes < min(most, _FEW_NODES):
            nodes, shapes = most if way.board == plain.board else min(most, _SPRAM_NODES), way
    nodes = nodes or _most_trained(plain, empty, spare_nodes)  # as `plan` does, without the flash
    if not nodes:
        raise InputError(_refusal(plain, [], _holding(empty, 1, spare_nodes), 1, spare_nodes))
    return _most_at_speed(shapes, lambda n: _holding(empty, n, spare_nodes), nodes, share=0.75)[0]


def _largest(holds: Callable[[int], bool], most: int) -> int:
    """The largest count up to `most` that holds, or -1. Smaller counts must hold too."""
    return bisect_left(range(most + 1), True, key=lambda count: not holds(count)) - 1


def _most_at_speed(shapes: Shapes, sized: Sizer, most: int, share: float) -> tuple[int, CoreSpec]:
    """The fastest shape that holds `share` of the `most` that fit, and the most that it holds.

    The last few nodes often fit only in one lane, folded, which is many times slower.
    """
    least = math.ceil(share * most)
    best = shapes.best(sized(least))
    assert best is not None

    def resized(count: int) -> CoreSpec:
        return replace(best, depths=sized(count).depths)

    count = max(least, _largest(lambda n: shapes.fits(resized(n)), most))
    return count, resized(count)


def _fewer_spares(shapes: Shapes, sized: Sizer, nodes: int, share: float) -> tuple[int, CoreSpec]:
    most = _largest(lambda spare: shapes.any_fits(sized(spare)), default_spare_nodes(nodes))
    return _most_at_speed(shapes, sized, max(0, most), share)


def _holding(spec: CoreSpec, nodes: int, spare_nodes: int | None) -> CoreSpec:
    """`spec` with room for this many trained nodes, however they fall into classes."""
    # A small memory is not left mostly to spares.
    spare = min(nodes, default_spare_nodes(nodes)) if spare_nodes is None else spare_nodes
    others = (1,) * (spec.classes - 1) * spec.stacked
    total = max(1, nodes + spare + len(others))
    return replace(spec, depths=(min(total, MAX_CHIP_NODES - len(others)), *others))


def _most_trained(shapes: Shapes, spec: CoreSpec, spare_nodes: int | None) -> int:
    most = MAX_CHIP_NODES * 4 // 5 if spare_nodes is None else MAX_CHIP_NODES - spare_nodes
    return max(0, _largest(lambda n: shapes.any_fits(_holding(spec, n, spare_nodes)), most))


def _refusal(
    shapes: Shapes, lasting: list[Shapes], spec: CoreSpec, nodes: int, spare_nodes: int | None
) -> str:
    board = shapes.board
    needs = shapes.least(spec)
    short = [
        f"{getattr(needs, name):,} {label} where {getattr(shapes.room, name):,} can be used"
        for name, label in RESOURCE_NAMES.items()
        if getattr(needs, name) > getattr(shapes.room, name)
    ]
    at_lanes = f" in {shapes.lanes} lanes" if shapes.lanes else ""
    free = replace(shapes, lanes=None, fastest=False)
    cures = []
    if shapes.lanes:
        lanes = [n for n in range(shapes.lanes) if n and replace(free, lanes=n).any_fits(spec)]
        cures += [f"--lanes {most}" for most in lanes[-1:]]
    if not cures:
        ways = [replace(way, lanes=None, fastest=False) for way in (shapes, *lasting)]
        roomiest = max(ways, key=lambda way: _most_trained(way, spec, 0))
        cures += _smaller_models(roomiest, spec, nodes, spare_nodes)
    for name in board_names():
        if name != board.name and replace(shapes, board=find_board(name)).any_fits(spec):
            cures.append(f"--board {name}")
    return (
        f"a core of {spec.capacity:,} nodes{at_lanes} does not fit the {board.name}: it needs "
        f"about {', and '.join(short)}. What would fit: {'; or '.join(cures)}"
    )


def _smaller_models(shapes: Shapes, spec: CoreSpec, nodes: int, spare: int | None) -> list[str]:
    cures = []
    if spec.learning and shapes.any_fits(replace(spec, learning=False)):
        cures.append("--no-learning")
    capacity = _most_trained(shapes, spec, 0)
    if not capacity:
        if not shapes.any_fits(_SMALLEST):
            return []
        return [*cures, "a model with fewer features or bits, or with --choice difference"]
    if spare and capacity >= nodes:
        cures.append(f"--spare-nodes {capacity - nodes}")
    retrain = f"artchip train --board {shapes.board.name}"
    return [*cures, f"up to {capacity:,} nodes, spares included ({retrain} keeps within that)"]
