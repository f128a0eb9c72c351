"""Formal proofs on small cores. Each is also shown to fail on a planted fault.

docs/verification.md says what each covers.
"""

import numpy as np
import pytest

from artchip.hw import messages, timing
from artchip.hw.argmax_tree import argmax_delay
from artchip.hw.image import Image
from artchip.sim.checks.formal import always_holds, holds_by_induction, holds_for, z3_holds_for
from artchip.sim.checks.properties import (
    answers_once,
    argmax_is_exact,
    results_wait,
    writes_stay_inside,
)
from tests.hw.cores import core

SMALL = {"ram_registers": False, "crossed_boxes": False}
TAGS = core(1, 1, (3,), 2, 2, queue=2, **SMALL)
STACKS = core(1, 1, (1, 2), 2, 2, "stacks", dynamics="fixed", queue=1, **SMALL)
PRUNED = core(1, 1, (3,), 2, 2, prune=True, **SMALL)
ONE_CLASS = core(1, 1, (3,), 1, 2, dynamics="fixed", queue=1, **SMALL)
ONE_LANE = core(1, 1, (2,), 2, 1, queue=1, **SMALL)
TREES = {
    "three lanes": (core(1, 2, (4,), 1, 3, **SMALL), False),
    "any order": (core(1, 1, (4,), 1, 4, prune=True, learning=False, **SMALL), False),
    "stacks, reversed": (core(1, 1, (2, 2), 2, 2, "stacks", choice="difference", alpha=1), True),
}


def full(spec):
    """A start from which a few cycles reach the end of the memory."""
    slots = messages.read_all(np.array(spec.depths))
    return Image(spec, np.tile([0, 1], (len(slots), 1)), slots.label, slots.node, 1)


def planted(harness, *fault):
    harness.probe.force(*fault)
    return harness


@pytest.mark.parametrize("name", TREES)
def test_the_argmax_tree_is_exact(name):
    spec, reverse = TREES[name]
    depth = argmax_delay(spec) + 7
    assert holds_by_induction(argmax_is_exact(spec, reverse), depth)
    ties_ignore_addresses = "running.compare", "b_first_0", 0
    faulty = planted(argmax_is_exact(spec, reverse), *ties_ignore_addresses)
    assert not holds_by_induction(faulty, depth)


def test_z3_agrees_on_the_first_rows_of_a_scan():
    spec = core(1, 1, (4,), 1, 2, **SMALL)
    cycles = argmax_delay(spec) + 4
    assert z3_holds_for(argmax_is_exact(spec), cycles)
    faulty = planted(argmax_is_exact(spec), "running.compare", "b_first_0", 0)
    assert not z3_holds_for(faulty, cycles)


@pytest.mark.parametrize("spec", [TAGS, STACKS], ids=["tags", "stacks"])
def test_a_result_waits_unchanged(spec):
    assert always_holds(results_wait(spec))
    assert not always_holds(planted(results_wait(spec), "controller", "free", 1))


def test_every_command_is_answered_once_within_the_bound():
    spec, bound = ONE_LANE, timing.worst_cycles(ONE_LANE)
    assert always_holds(answers_once(spec, bound))
    # A bound that leaves no time for match tracking, and a result that nobody asked for.
    assert not holds_for(answers_once(spec, timing.learn_cycles(spec, spec.rows, 1)), 4 * bound)
    assert not holds_for(planted(answers_once(spec, bound), "controller", "result__valid", 1), 10)


@pytest.mark.parametrize("spec", [ONE_CLASS, STACKS], ids=["tags", "stacks"])
def test_no_write_leaves_its_stack_or_the_capacity(spec):
    assert always_holds(writes_stay_inside(spec))
    assert not holds_for(planted(writes_stay_inside(spec, full(spec)), "memory", "room_0", 1), 40)


@pytest.mark.parametrize(
    ("harness", "fault", "cycles"),
    [
        (lambda: results_wait(PRUNED), ("controller", "free", 1), 30),
        (lambda: answers_once(PRUNED, 30), ("controller", "result__valid", 1), 30),
        (lambda: writes_stay_inside(PRUNED, full(PRUNED)), ("memory", "room_0", 1), 40),
    ],
    ids=["waiting", "answers", "writes"],
)
def test_a_pruned_core_from_power_up(harness, fault, cycles):
    """Bounded, since its queues are too deep for the unbounded prover."""
    assert holds_for(harness(), cycles)
    assert not holds_for(planted(harness(), *fault), cycles)
