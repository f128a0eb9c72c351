"""Choosing the core that suits a board: lanes, fold, capacity and clock. No tool is run."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone

from artchip.boards.board import Board, board_names, find_board
from artchip.boards.estimate import estimate
from artchip.boards.family import RESOURCE_NAMES, Resources
from artchip.boards.shapes import Shapes, expected_clock, fits
from artchip.errors import InputError
from artchip.hw.link_protocol import DEFAULT_BAUD
from artchip.hw.sizing import (
    SPARE_CLASSES,
    class_memory,
    default_spare_nodes,
    has_crossed_boxes,
    size_core,
)
from artchip.hw.spec import CoreSpec, ceil_div
from artchip.limits import MAX_CHIP_NODES
from artchip.model.base import BoxEstimator


@dataclass(frozen=True)
class Plan:
    """`estimate` covers the link too. `notes` tell the user where a request had to give way."""

    board: Board
    spec: CoreSpec
    estimate: Resources
    clock_mhz: float
    notes: tuple[str, ...] = ()


def plan(
    model: BoxEstimator,
    board_name: str | Board,
    lanes: int | None = None,
    fastest: bool = False,
    learning: bool = True,
    spare_nodes: int | None = None,
    spare_classes: int = SPARE_CLASSES,
) -> Plan:
    """The core with the shortest scan that fits the board. If none does, says what would.

    By default it is one that builds in minutes; `fastest` allows more lanes, and pruning.
    """
    board = find_board(board_name)
    if fastest and lanes is not None:
        raise InputError("fastest chooses the lanes; give --lanes or --fastest, not both")

    @cache
    def sized(spare: int | None) -> CoreSpec:
        return size_core(model, lanes, None, spare, spare_classes, learning=learning)

    wanted, notes = sized(spare_nodes), []
    shapes = Shapes(board, lanes, fastest, has_crossed_boxes(model))
    spec = shapes.best(wanted)
    if spec is None and spare_nodes is None and model.node_limits_ is None:
        spec = _with_fewer_spares(shapes, sized, default_spare_nodes(model.n_nodes_))
        if spec is not None:
            notes.append(
                f"The {board.name} has room for {spec.capacity - model.n_nodes_:,} spare nodes, "
                f"not the usual {wanted.capacity - model.n_nodes_:,}."
            )
    if spec is None:
        least = sized(spare_nodes or 0)
        raise InputError(_refusal(shapes, least, model.n_nodes_, spare_nodes))
    if fastest and not spec.prune:
        notes.append(f"This core scans every row, because {shapes.why_unpruned(spec)}.")
    clock = float(board.pll(expected_clock(spec, board), DEFAULT_BAUD).mhz)
    return Plan(board, spec, estimate(spec, board.family), clock, tuple(notes))


def node_budget(
    estimator: BoxEstimator,
    board_name: str | Board,
    features: int,
    classes: int,
    spare_nodes: int | None = None,
    spare_classes: int = SPARE_CLASSES,
) -> int:
    """The most nodes that `estimator`, not yet fitted, can have for a board to hold its spares."""
    blank: Any = clone(estimator)
    blank.set_params(input_range=(0, 1), vigilance=0).partial_fit(np.zeros((1, features)), [0])
    memory = class_memory(blank)
    if blank.node_limits_ is not None:
        raise InputError("a board sets the capacity; leave capacity and stack_depth unset")
    classes = 1 if memory == "none" else classes + spare_classes
    empty = CoreSpec(blank.format_, blank.rules_, memory, (1,), classes, lanes=1)
    # Fitting to a budget makes crossed boxes.
    shapes = Shapes(find_board(board_name), crossed=True)
    nodes = _most_trained(shapes, empty, spare_nodes)
    if not nodes:
        raise InputError(_refusal(shapes, _holding(empty, 1, spare_nodes), 1, spare_nodes))
    return nodes


def _largest(holds: Callable[[int], bool], most: int) -> int:
    """The largest count up to `most` that holds, or -1. Smaller counts must hold too."""
    return bisect_left(range(most + 1), True, key=lambda count: not holds(count)) - 1


def _with_fewer_spares(
    shapes: Shapes, sized: Callable[[int], CoreSpec], usual: int
) -> CoreSpec | None:
    """The fastest core that keeps at least half of the most spare nodes that any could."""
    most = _largest(lambda spare: shapes.any_fits(sized(spare)), usual)
    best = shapes.best(sized(ceil_div(most, 2))) if most >= 0 else None
    if best is None:
        return None
    spare = _largest(lambda n: fits(replace(best, depths=sized(n).depths), shapes.board), most)
    return replace(best, depths=sized(spare).depths) if spare >= 0 else best


def _holding(spec: CoreSpec, nodes: int, spare_nodes: int | None) -> CoreSpec:
    """`spec` with room for this many trained nodes, however they fall into classes."""
    spare = default_spare_nodes(nodes) if spare_nodes is None else spare_nodes
    others = (1,) * (spec.classes - 1) * spec.stacked
    total = max(1, nodes + spare + len(others))
    return replace(spec, depths=(min(total, MAX_CHIP_NODES - len(others)), *others))


def _most_trained(shapes: Shapes, spec: CoreSpec, spare_nodes: int | None) -> int:
    most = MAX_CHIP_NODES * 4 // 5 if spare_nodes is None else MAX_CHIP_NODES - spare_nodes
    return max(0, _largest(lambda n: shapes.any_fits(_holding(spec, n, spare_nodes)), most))


def _refusal(shapes: Shapes, spec: CoreSpec, nodes: int, spare_nodes: int | None) -> str:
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
        cures += _smaller_models(free, spec, nodes, spare_nodes)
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
        return [*cures, "a model with fewer features or bits, or with --choice difference"]
    if spare and capacity >= nodes:
        cures.append(f"--spare-nodes {capacity - nodes}")
    retrain = f"artchip train --board {shapes.board.name}"
    return [*cures, f"up to {capacity:,} nodes, spares included ({retrain} keeps within that)"]
