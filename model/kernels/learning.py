"""Kernels that learn: the five vigilance dynamics, the weight update and commitment."""

from typing import NamedTuple

import numpy as np

from artchip.model.format import BETA_BITS
from artchip.model.kernels import simd
from artchip.model.kernels.jit import kernel, step
from artchip.model.kernels.search import (
    ANY_COST,
    NONE,
    Arithmetic,
    Bank,
    Scan,
    loosen,
    lowest,
    measure,
    neighbour,
    present,
    price,
    record,
    scan_rows,
)
from artchip.model.kernels.simd import LANES
from artchip.model.rules import Dynamics, Outcome

# Kernels know a dynamics or an outcome by its place in its enum.
FLYING, FLYING_MINUS, FIXED, FREE, FLOATING = map(
    list(Dynamics).index,
    (Dynamics.FLYING, Dynamics.FLYING_MINUS, Dynamics.FIXED, Dynamics.FREE, Dynamics.FLOATING),
)
UPDATED, COMMITTED, FULL = map(
    list(Outcome).index, (Outcome.UPDATED, Outcome.COMMITTED, Outcome.FULL)
)


class Stacks(NamedTuple):
    """Where new nodes go. Each row belongs to one stack; under tags there is only stack 0."""

    counts: np.ndarray
    limits: np.ndarray
    tops: np.ndarray  # the place of each stack's last node; NONE to start a new row
    rows: np.ndarray  # one element: the rows in use


class Sorted(NamedTuple):
    """The first `rows` rows of a large bank: grouped by position, and measured on demand."""

    rows: int
    bounds: Bank  # node r costs no more than any node in row r
    highest: np.ndarray  # weights that no node in the row exceeds, laid out as those of `bounds`
    floors: np.ndarray  # by row, for the present input; infinite once the row is measured
    ceilings: np.ndarray  # by row: no overlap in it is higher


@step
def _bound(ahead: Sorted, inputs: np.ndarray) -> np.float32:
    """Find each sorted row's floor and ceiling, and return the lowest floor."""
    groups = len(ahead.highest)
    for group in range(groups):
        start = group * LANES
        simd.store(ahead.floors, start, measure(ahead.bounds, group, inputs)[1])
        ceilings = simd.sum_of_minima(ahead.highest, start * len(inputs), inputs)
        simd.store(ahead.ceilings, start, ceilings)
    return lowest(ahead.floors, groups)


@step
def _open(
    bank: Bank, ahead: Sorted, scan: Scan, live: int, bar: float, reach: float
) -> tuple[int, bool]:
    """Measure the sorted rows that may hold a node with overlap `bar` and cost `reach`.

    Return the new count of live rows, and whether a longer reach would find more.
    """
    waiting = 0
    for start in range(0, ahead.rows, LANES):
        floors = simd.load(ahead.floors, start)
        passing = simd.at_least(simd.load(ahead.ceilings, start), bar)
        mask = passing & simd.at_most(floors, reach)
        waiting |= passing & simd.at_most(floors, ANY_COST) & ~mask
        while mask:
            row = start + simd.first_lane(mask)
            mask &= mask - 1
            ahead.floors[row], scan.live[live] = np.inf, row
            live += simd.at_least(record(bank, scan, row, scan.inputs), bar) != 0
    return live, waiting != 0


@step
def resonate(
    rule: Arithmetic, bank: Bank, ahead: Sorted, scan: Scan, rows: int, least: float, tag: int
) -> int:
    """The node that learns the presented input, whose class is `tag`, or NONE."""
    tracking = rule.dynamics in (FLYING, FLYING_MINUS)
    # Under `free` and `floating` a node that fails vigilance still moves it.
    needed = least if tracking or rule.dynamics == FIXED else 0.0
    live = scan_rows(bank, scan, rows, needed, tag if rule.dynamics == FIXED else NONE, ahead.rows)
    reach = _bound(ahead, scan.inputs) if ahead.rows else ANY_COST
    bar = 0.0 if rule.dynamics == FREE else least
    last = np.int64(NONE)
    while True:
        live, waiting = _open(bank, ahead, scan, live, bar, reach)
        node = neighbour(rule, bank, scan, live, bar, NONE if tracking else tag, last, np.int64(1))
        if waiting and node == NONE:
            reach = np.float32(4 * reach + rule.span / 1024)
        elif waiting and loosen(rule, scan.costs[node]) > reach:
            reach = loosen(rule, scan.costs[node])
        elif node == NONE or rule.dynamics == FIXED or (tracking and bank.codes[node] == tag):
            return node
        elif tracking:
            last = node
            bar = scan.overlaps[node] + (rule.epsilon if rule.dynamics == FLYING else 0.0)
        else:
            last = node
            above = neighbour(rule, bank, scan, live, 0.0, np.int64(NONE), node, np.int64(-1))
            if scan.overlaps[node] >= (least if above == NONE else scan.overlaps[above]):
                return node


@step
def update(rule: Arithmetic, bank: Bank, place: int, inputs: np.ndarray) -> None:
    """One learning step."""
    for i in range(len(inputs)):
        weight = bank.weights[place // LANES, i, place % LANES]
        move = rule.beta * (weight - min(weight, inputs[i]))
        if rule.exact:
            move = (int(move) + (1 << BETA_BITS - 1)) >> BETA_BITS
        bank.weights[place // LANES, i, place % LANES] = weight - move
    price(rule, bank, place)


@step
def commit(rule: Arithmetic, bank: Bank, stacks: Stacks, tag: int, inputs: np.ndarray) -> int:
    """Make a node of the input and return its place, or NONE if there is no room."""
    stack = tag if rule.stacks else 0
    number = stacks.counts[stack]
    if number >= stacks.limits[stack]:
        return NONE
    place = stacks.tops[stack] + 1
    if place % LANES == 0:
        place = stacks.rows[0] * LANES
        stacks.rows[0] += 1
    stacks.tops[stack], stacks.counts[stack] = place, number + 1
    bank.codes[place], bank.numbers[place] = tag, number
    for i in range(len(inputs)):
        bank.weights[place // LANES, i, place % LANES] = rule.one if rule.slow else inputs[i]
    update(rule, bank, place, inputs)
    return place


@step
def settle(
    rule: Arithmetic, bank: Bank, stacks: Stacks, inputs: np.ndarray, node: int, tag: int
) -> tuple[int, int]:
    """Teach `node` the input, or commit if it is NONE. Return the outcome and the place."""
    if node != NONE:
        update(rule, bank, node, inputs)
        return UPDATED, node
    place = commit(rule, bank, stacks, tag, inputs)
    return FULL if place == NONE else COMMITTED, place


@step
def _widen(bounds: Bank, bank: Bank, place: int) -> None:
    """Keep a row's bound true after one of its nodes learns. Scales and offsets only rise."""
    row, norm = place // LANES, 0.0
    for i in range(bank.weights.shape[1]):
        at = row // LANES, i, row % LANES
        bounds.weights[at] = min(bounds.weights[at], bank.weights[row, i, place % LANES])
        norm += bounds.weights[at]
    bounds.norms[row] = norm


@kernel
def learn(
    rule: Arithmetic,
    bank: Bank,
    stacks: Stacks,
    scan: Scan,
    samples: np.ndarray,
    outcomes: np.ndarray,
    places: np.ndarray,
    least: float,
    tags: np.ndarray,
    ahead: Sorted,
) -> None:
    for i in range(len(samples)):
        present(rule, samples, i, scan.inputs)
        node = resonate(rule, bank, ahead, scan, stacks.rows[0], least, tags[i])
        outcomes[i], places[i] = settle(rule, bank, stacks, scan.inputs, node, tags[i])
        if 0 <= node < ahead.rows * LANES:
            _widen(ahead.bounds, bank, node)
