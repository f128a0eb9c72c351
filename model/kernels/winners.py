"""Kernels that classify: by a scan of every row, or of the few rows that bounds cannot rule out."""

from typing import NamedTuple

import numpy as np

from artchip.model.kernels import simd
from artchip.model.kernels.jit import kernel, step
from artchip.model.kernels.search import (
    NONE,
    Arithmetic,
    Bank,
    Scan,
    loosen,
    lowest,
    measure,
    outranks,
    present,
    record,
)
from artchip.model.kernels.simd import LANES


class Batch(NamedTuple):
    """Samples that take each stage of the pruned search together.

    One sample's stages each wait for the last, and end in branches that cannot be predicted. The
    same stage of many samples overlaps in the processor, and shares the weights in its cache.
    """

    inputs: np.ndarray  # (sample, weight)
    floors: np.ndarray  # (sample, row): no node of the row costs less
    limits: np.ndarray  # by sample: only rows with a floor below it matter
    starts: np.ndarray  # by sample: the row with the lowest floor
    pairs: np.ndarray  # sample · LANES + lane, for the rows of one group that matter


@step
def _contest(
    rule: Arithmetic, bank: Bank, scan: Scan, row: int, limit: float, best: tuple[int, float]
) -> tuple[int, float]:
    """The best place and overlap, of `best` and a recorded row's nodes that cost under `limit`."""
    found, overlap = best
    mask = simd.below(simd.load(scan.costs, row * LANES), limit)
    while mask:
        place = row * LANES + simd.first_lane(mask)
        mask &= mask - 1
        if found == NONE or outranks(rule, bank, place, scan.overlaps[place], found, overlap):
            found, overlap = place, scan.overlaps[place]
    return found, overlap


@kernel
def by_scan(
    rule: Arithmetic,
    bank: Bank,
    scan: Scan,
    samples: np.ndarray,
    places: np.ndarray,
    overlaps: np.ndarray,
    rows: int,
) -> None:
    for i in range(len(samples)):
        present(rule, samples, i, scan.inputs)
        for row in range(rows):
            record(bank, scan, row, scan.inputs)
        limit = loosen(rule, lowest(scan.costs, rows))
        best = np.int64(NONE), overlaps[i]
        for row in range(rows):
            best = _contest(rule, bank, scan, row, limit, best)
        places[i], overlaps[i] = best


@step
def _bound(bounds: Bank, batch: Batch, i: int) -> None:
    """Find a sample's floors, and the row to start from."""
    groups, floors = len(bounds.weights), batch.floors[i]
    for group in range(groups):
        simd.store(floors, group * LANES, measure(bounds, group, batch.inputs[i])[1])
    least, start = lowest(floors, groups), 0
    for group in range(groups):
        mask = simd.equal(simd.load(floors, group * LANES), least)
        start = max(start, (group * LANES + simd.first_lane(mask)) * (mask != 0))
    batch.starts[i] = start


@step
def _gather(batch: Batch, size: int, group: int, stride: int) -> int:
    """List the rows that matter in a group of LANES, and return how many there are."""
    pairs = 0
    for i in range(size):
        mask = simd.below(simd.load(batch.floors[i], group * LANES), batch.limits[i])
        while True:
            for _ in range(stride):  # written blind and kept if real, which spares a branch each
                batch.pairs[np.uintp(pairs)] = i * LANES + simd.first_lane(mask)
                pairs += mask != 0
                mask &= mask - 1
            if not mask:
                break
    return pairs


@step
def _raise_floor(bank: Bank, batch: Batch, i: int, row: int) -> np.float32:
    """Replace a row's floor by its true least cost."""
    batch.floors[i, row] = cost = simd.least(measure(bank, row, batch.inputs[i])[1])
    return cost


@kernel
def by_bounds(
    rule: Arithmetic,
    bank: Bank,
    scan: Scan,
    samples: np.ndarray,
    places: np.ndarray,
    overlaps: np.ndarray,
    bounds: Bank,
    batch: Batch,
) -> None:
    """As `by_scan`. Node r of `bounds` never costs more than any node in row r of `bank`."""
    groups = len(bounds.weights)
    for first in range(0, len(samples), len(batch.inputs)):
        size = min(len(batch.inputs), len(samples) - first)
        for i in range(size):
            present(rule, samples, first + i, batch.inputs[i])
        for i in range(size):
            _bound(bounds, batch, i)
        for i in range(size):
            batch.limits[i] = _raise_floor(bank, batch, i, batch.starts[i])
        for group in range(groups):
            for pair in range(_gather(batch, size, group, 4)):
                i, lane = divmod(batch.pairs[pair], LANES)
                _raise_floor(bank, batch, i, group * LANES + lane)
        # The lowest floor is now a real node's cost. Compare exactly all that come near it.
        for i in range(size):
            batch.limits[i] = loosen(rule, lowest(batch.floors[i], groups))
            places[first + i] = NONE
        for group in range(groups):
            for pair in range(_gather(batch, size, group, 1)):
                i, lane = divmod(batch.pairs[pair], LANES)
                row, at = group * LANES + lane, first + i
                record(bank, scan, row, batch.inputs[i])
                places[at], overlaps[at] = _contest(
                    rule, bank, scan, row, batch.limits[i], (places[at], overlaps[at])
                )


@kernel
def class_costs(
    rule: Arithmetic,
    bank: Bank,
    scan: Scan,
    samples: np.ndarray,
    limits: np.ndarray,
    out: np.ndarray,
    bounds: Bank,
    batch: Batch,
) -> None:
    """Lower out[sample, tag] to the class's least cost, where that is under the limit."""
    for first in range(0, len(samples), len(batch.inputs)):
        size = min(len(batch.inputs), len(samples) - first)
        for i in range(size):
            present(rule, samples, first + i, batch.inputs[i])
            _bound(bounds, batch, i)
            batch.limits[i] = limits[first + i]
        for group in range(len(bounds.weights)):
            for pair in range(_gather(batch, size, group, 4)):
                i, lane = divmod(batch.pairs[pair], LANES)
                row, least = group * LANES + lane, out[first + i]
                record(bank, scan, row, batch.inputs[i])
                mask = simd.below(simd.load(scan.costs, row * LANES), batch.limits[i])
                while mask:
                    place = row * LANES + simd.first_lane(mask)
                    mask &= mask - 1
                    least[bank.codes[place]] = min(least[bank.codes[place]], scan.costs[place])
