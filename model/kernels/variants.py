"""Learning kernels for the rest of the family, each a different walk over the same search."""

import numpy as np

from artchip.model.kernels.jit import kernel, step
from artchip.model.kernels.learning import Stacks, settle
from artchip.model.kernels.search import (
    NONE,
    Arithmetic,
    Bank,
    Scan,
    lead,
    neighbour,
    present,
    ranks_above,
    scan_rows,
)

ORIGINAL, FLAGGED, COMPACT = range(3)


@step
def _tournament(rule: Arithmetic, bank: Bank, scan: Scan, nodes: int, pool: int) -> tuple[int, int]:
    """The winner among the first `pool` nodes, and the comparisons made to find it.

    Uncommitted nodes, from `nodes` on, rank below committed ones but above any that is shut off.
    """
    winner, comparisons = 0, 0
    for node in range(1, pool):
        comparisons += 1
        if winner < nodes and scan.costs[winner] == np.inf:
            winner = node
        elif node < nodes and scan.costs[node] != np.inf:
            winner = node if ranks_above(rule, bank, scan, node, winner) else winner
    return winner, comparisons


@kernel
def learn_counting(
    rule: Arithmetic,
    bank: Bank,
    stacks: Stacks,
    scan: Scan,
    samples: np.ndarray,
    outcomes: np.ndarray,
    places: np.ndarray,
    least: float,
    search: int,
    size: int,
    comparisons: np.ndarray,
) -> None:
    """Fuzzy ART as the thesis runs it, on a layer of `size` nodes: one winner at a time."""
    none, zero = np.int64(NONE), np.int64(0)
    for i in range(len(samples)):
        present(rule, samples, i, scan.inputs)
        scan_rows(bank, scan, stacks.rows[0], 0.0, none)
        nodes, found = stacks.counts[0], none
        pool = size if search == ORIGINAL else min(nodes + (search == FLAGGED), size)
        for _ in range(pool):
            winner, made = _tournament(rule, bank, scan, nodes, pool)
            comparisons[0] += made
            if winner >= nodes:
                break
            if scan.overlaps[winner] >= least:
                found = winner
                break
            scan.costs[winner] = np.inf  # shut off
        outcomes[i], places[i] = settle(rule, bank, stacks, scan.inputs, found, zero)


@kernel
def learn_binary(
    rule: Arithmetic,
    bank: Bank,
    stacks: Stacks,
    scan: Scan,
    samples: np.ndarray,
    outcomes: np.ndarray,
    places: np.ndarray,
    thresholds: np.ndarray,
) -> None:
    """ART1, where an input with k ones must overlap a node by thresholds[k]."""
    none, zero = np.int64(NONE), np.int64(0)
    for i in range(len(samples)):
        present(rule, samples, i, scan.inputs)
        ones = 0
        for j in range(len(scan.inputs)):
            ones += scan.inputs[j] != 0
        if ones == 0:
            outcomes[i] = places[i] = NONE
            continue
        least = float(thresholds[ones])
        live = scan_rows(bank, scan, stacks.rows[0], least, none)
        node = neighbour(rule, bank, scan, live, least, none, none, np.int64(1))
        if node != NONE:
            overlap, norm = float(scan.overlaps[node]), float(bank.norms[node])
            if lead(rule, overlap, norm, float(ones), float(len(scan.inputs))) < 0:
                node = none  # an uncommitted node ranks higher
        outcomes[i], places[i] = settle(rule, bank, stacks, scan.inputs, node, zero)


@kernel
def learn_mapped(
    rule: Arithmetic,
    bank: Bank,
    stacks: Stacks,
    scan: Scan,
    samples: np.ndarray,
    outcomes: np.ndarray,
    places: np.ndarray,
    least: float,
    tags: np.ndarray,
    targets: np.ndarray,
    field: np.ndarray,
    map_least: float,
) -> None:
    """Fuzzy ARTMAP's ART_a and map field, given ART_b's output for each sample in `targets`."""
    none = np.int64(NONE)
    for i in range(len(samples)):
        present(rule, samples, i, scan.inputs)
        live = scan_rows(bank, scan, stacks.rows[0], least, none)
        node, bar = none, least
        while True:
            node = neighbour(rule, bank, scan, live, bar, none, node, np.int64(1))
            if node == NONE:
                break
            match = 0.0
            for k in range(targets.shape[1]):
                match += min(targets[i, k], field[node, k])
            if match >= map_least:
                break
            bar = scan.overlaps[node] + rule.epsilon
        outcomes[i], places[i] = settle(rule, bank, stacks, scan.inputs, node, tags[i])
        for k in range(targets.shape[1] if places[i] != NONE else 0):
            # An uncommitted node's links are all one.
            field[places[i], k] = min(targets[i, k], 1 if node == NONE else field[node, k])
