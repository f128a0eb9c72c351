"""The lifelong rule as a Numba kernel. `plain` has the same steps, and says what they are for."""

from typing import NamedTuple

import numpy as np

from artchip.model.kernels import simd
from artchip.model.kernels.jit import kernel, step
from artchip.model.kernels.learning import COMMITTED, UPDATED, Stacks
from artchip.model.kernels.search import (
    NONE,
    Arithmetic,
    Bank,
    Scan,
    loosen,
    present,
    price,
    ranks_above,
    record,
)
from artchip.model.kernels.simd import LANES
from artchip.model.lifelong.state import (
    DITHER_BITS,
    LAST_TICK,
    MATURE,
    MOST,
    NEWBORN,
    OLDEST,
    PHASE_BITS,
    REPLACEMENT_WORTH,
)
from artchip.model.rules import Outcome

REPLACED = list(Outcome).index(Outcome.REPLACED)
RADIUS, CLOCK, HAND, CLASSES = range(4)
_REVERSED = np.array([int(f"{n:0{DITHER_BITS}b}"[::-1], 2) for n in range(1 << DITHER_BITS)])
_NO_COST = np.float32(np.inf).view(np.int32)


class Ledger(NamedTuple):
    """What the rule keeps beside the bank, in which a node's place is its number."""

    ages: np.ndarray
    worths: np.ndarray
    credits: np.ndarray
    trusts: np.ndarray
    counts: np.ndarray  # of nodes, by tag
    registers: np.ndarray  # RADIUS, CLOCK, HAND, and the CLASSES that have a node
    shift: int  # k
    alarm_rate: int


@step
def _best(
    rule: Arithmetic, bank: Bank, scan: Scan, rows: int, tag: int, own: bool, least: np.int32
) -> int:
    """The best node in or out of class `tag`, given the bits of that side's lowest cost."""
    found, limit = NONE, loosen(rule, np.int32(least).view(np.float32))
    for start in range(0, rows * LANES * (least != _NO_COST), LANES):
        mask = simd.at_most(simd.load(scan.costs, start), limit)
        while mask:
            place = start + simd.first_lane(mask)
            mask &= mask - 1
            if (bank.codes[place] == tag) == own and (
                found == NONE or ranks_above(rule, bank, scan, place, found)
            ):
                found = place
    return found


@step
def _contenders(rule: Arithmetic, bank: Bank, scan: Scan, rows: int, tag: int) -> tuple[int, int]:
    """P and Q."""
    for row in range(rows):
        record(bank, scan, row, scan.inputs)
    # Costs are not negative, so they order as their bits do, and integer minima vectorise.
    own = rival = _NO_COST
    for place in range(rows * LANES):
        bits, mine = (
            np.float32(scan.costs[place]).view(np.int32),
            bank.codes[place] == np.int32(tag),
        )
        own, rival = min(own, bits if mine else _NO_COST), min(rival, _NO_COST if mine else bits)
    return (
        _best(rule, bank, scan, rows, tag, np.bool_(True), own),
        _best(rule, bank, scan, rows, tag, np.bool_(False), rival),
    )


@step
def _distance(bank: Bank, scan: Scan, node: int) -> int:
    return np.int64(bank.norms[node]) - np.int64(scan.overlaps[node])  # type: ignore[return-value]


@step
def _cost(rule: Arithmetic, bank: Bank, scan: Scan, ledger: Ledger, node: int) -> int:
    return (_distance(bank, scan, node) << ledger.shift) + int(rule.span) - int(bank.norms[node])


@step
def _pace(age: int) -> int:
    return 1 + (age >= 4) + (age >= 16) + (age >= 64) + (age >= 256) + (age >= 1024)


@step
def _move(
    rule: Arithmetic, bank: Bank, scan: Scan, node: int, shifts: tuple[int, int], how: tuple
) -> None:
    """Step a node's weights. `how` is the dither, and 1 to attract or −1 to repel."""
    (outward, inward), (dither, sign), one = shifts, how, int(rule.one)
    row, lane = np.uintp(node // LANES), np.uintp(node % LANES)
    for i in range(len(scan.inputs)):
        weight = np.int64(bank.weights[row, i, lane])
        gap = np.int64(scan.inputs[i]) - weight
        move = gap << DITHER_BITS >> (outward if gap < 0 else inward)
        bank.weights[row, i, lane] = min(
            max(weight + (dither + sign * move >> DITHER_BITS), 0), one
        )
    price(rule, bank, node)


@step
def _track(rule: Arithmetic, ledger: Ledger, distance: int) -> None:
    radius, clock = ledger.registers[RADIUS], ledger.registers[CLOCK]
    ticks, later = clock >> PHASE_BITS, clock + ledger.alarm_rate
    shift = 2 + (ticks >= 2) + (ticks >= 4) + (ticks >= 8) + (ticks >= 16) + (ticks >= 32)
    way = (distance > radius) - ((later >> PHASE_BITS) - ticks)
    ledger.registers[CLOCK] = later - (later >> PHASE_BITS > LAST_TICK) * (1 << PHASE_BITS)
    radius += way * (1 + (radius >> shift))
    if 0 <= radius <= rule.span:
        ledger.registers[RADIUS] = radius


@step
def _move_hand(ledger: Ledger, capacity: int) -> int:
    hand = ledger.registers[HAND]
    ledger.registers[HAND] = (hand + 1) * (hand + 1 < capacity)
    return hand


@step
def _least_worthy(bank: Bank, ledger: Ledger, capacity: int, tag: int) -> int:
    least = none = np.int32(MOST.worth + 1 << 16)
    for node in range(capacity):
        key = np.int32(ledger.worths[node] << 16 | node)
        least = min(least, key if bank.codes[node] == np.int32(tag) else none)
    return least & 0xFFFF  # type: ignore[return-value]


@step
def _place_for_new_class(bank: Bank, ledger: Ledger, count: int, capacity: int) -> int:
    if count < capacity:
        return count
    while True:
        donor = bank.codes[_move_hand(ledger, capacity)]
        if ledger.counts[donor] > 1 or ledger.registers[CLASSES] == capacity:
            return _least_worthy(bank, ledger, capacity, donor)


@step
def _place_for(
    bank: Bank, ledger: Ledger, count: int, capacity: int, own: int, rival: int, verdict: tuple
) -> int:
    (right, near, close), tag = verdict, bank.codes[own]
    share = capacity // ledger.registers[CLASSES]
    half = share + 1 >> 1
    poor = ledger.counts[tag] < half
    if count < capacity:
        return count if poor or close else NONE
    if right and not poor:
        return NONE

    visited = _move_hand(ledger, capacity)
    donor = bank.codes[visited]
    if donor != tag and ledger.counts[donor] <= half:
        return NONE
    victim = _least_worthy(bank, ledger, capacity, donor)
    newcomer = near and ledger.ages[own] < MATURE <= ledger.ages[rival]
    if poor:
        taken = donor != tag
    else:
        taken = ledger.worths[victim] == 0 or (
            newcomer and ledger.counts[tag] < share < ledger.counts[donor]
        )
    if visited != own and visited != rival and ledger.worths[visited]:
        ledger.worths[visited] -= 1
    return victim if taken else NONE


@step
def _challenge(bank: Bank, ledger: Ledger, own: int, rival: int) -> int:
    if ledger.ages[rival] < min(ledger.ages[own], MATURE) and ledger.counts[bank.codes[rival]] > 1:
        if not ledger.trusts[rival]:
            return rival
        ledger.trusts[rival] -= 1
    return NONE


@step
def _enter(bank: Bank, stacks: Stacks, ledger: Ledger, place: int, tag: int) -> int:
    """Give a place to a new node of class `tag`, and return the outcome."""
    replaces = place < stacks.counts[0]
    if replaces:
        ledger.counts[bank.codes[place]] -= 1
        ledger.registers[CLASSES] -= ledger.counts[bank.codes[place]] == 0
    else:
        stacks.counts[0], stacks.tops[0], stacks.rows[0] = place + 1, place, place // LANES + 1
    ledger.registers[CLASSES] += ledger.counts[tag] == 0
    ledger.counts[tag] += 1
    bank.codes[place], bank.numbers[place] = tag, place
    ledger.ages[place], ledger.credits[place] = NEWBORN.age, NEWBORN.credit
    ledger.worths[place] = REPLACEMENT_WORTH if replaces else NEWBORN.worth
    ledger.trusts[place] = NEWBORN.trust
    return REPLACED if replaces else COMMITTED


@step
def _adapt(
    rule: Arithmetic, bank: Bank, stacks: Stacks, scan: Scan, ledger: Ledger, own: int, rival: int
) -> tuple[int, bool]:
    """Learn a sample of a known class. Return the new node's place, and whether it has weights."""
    ages, credits = ledger.ages, ledger.credits
    right, near, close, old_rival, credit = True, False, False, False, 0
    if rival != NONE:
        p, q = _cost(rule, bank, scan, ledger, own), _cost(rule, bank, scan, ledger, rival)
        right = p < q or (p == q and own < rival)
        near, close = q <= 2 * p and p <= 3 * q, 4 * q <= 5 * p
        old_rival, credit = ages[rival] >= MATURE, credits[rival]
    _track(rule, ledger, _distance(bank, scan, own if right else rival))
    old = ages[own] >= MATURE
    calm = old and (right or credit > 0)

    place = NONE if right else _challenge(bank, ledger, own, rival)
    if place == NONE and not calm:
        verdict = right, near, close
        place = _place_for(bank, ledger, stacks.counts[0], stacks.limits[0], own, rival, verdict)
    dither = _REVERSED[ages[own] & (1 << DITHER_BITS) - 1]
    split = place != NONE and rival != NONE and (right or near)
    if split:
        for i in range(len(scan.inputs)):
            weight = bank.weights[own // LANES, i, own % LANES]
            bank.weights[place // LANES, i, place % LANES] = weight
        _move(rule, bank, scan, place, (1, 1 + (right or old_rival)), (dither, 1))

    if near and credit > NEWBORN.credit * (right and old) and rival != place:
        pace = _pace(ages[rival]) + (right or old_rival or credit <= NEWBORN.credit)
        _move(rule, bank, scan, rival, (pace, pace + 1), (dither, -1))
        credits[rival] = max(0, credit - 2 + (right or old))
    elif calm and not right:
        credits[rival] -= 1

    if (right or near) and own != place:
        pace = _pace(ages[own])
        _move(rule, bank, scan, own, (pace, pace + 4 - 2 * near), (dither, 1))
        ages[own] = ages[own] + 1 if ages[own] < MOST.age else OLDEST
        credits[own] = min(credits[own] + 2, MOST.credit)
    if right:
        ledger.worths[own] = min(ledger.worths[own] + 1 + near, MOST.worth)
        ledger.trusts[own] = min(ledger.trusts[own] + 1, MOST.trust)
    return place, split


@kernel
def learn(
    rule: Arithmetic,
    bank: Bank,
    stacks: Stacks,
    scan: Scan,
    samples: np.ndarray,
    outcomes: np.ndarray,
    places: np.ndarray,
    tags: np.ndarray,
    ledger: Ledger,
) -> None:
    for i in range(len(samples)):
        present(rule, samples, i, scan.inputs)
        own, rival = _contenders(rule, bank, scan, stacks.rows[0], tags[i])
        if own == NONE:
            place = _place_for_new_class(bank, ledger, stacks.counts[0], stacks.limits[0])
            split = False
        else:
            place, split = _adapt(rule, bank, stacks, scan, ledger, own, rival)
        if place == NONE:
            outcomes[i], places[i] = UPDATED, own
            continue
        if not split:
            for j in range(len(scan.inputs)):
                bank.weights[place // LANES, j, place % LANES] = scan.inputs[j]
            price(rule, bank, place)
        outcomes[i], places[i] = _enter(bank, stacks, ledger, place, tags[i]), place
