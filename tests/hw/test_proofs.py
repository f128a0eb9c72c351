"""Formal proofs on small cores. Each is also shown to fail on a planted fault.

docs/verification.md says what each covers.
"""

import numpy as np
import pytest

from artchip.hw import messages, timing
from artchip.hw.image import Image
from artchip.sim.checks.formal import always_holds, holds_by_induction, holds_for, z3_holds_for
from tests.hw import faults
from tests.hw.cores import core
from tests.hw.properties import (
    answers_in_time,
    answers_once,
    argmax_delay,
    argmax_is_exact,
    results_wait,
    writes_stay_inside,
)

SMALL = {"ram_registers": False, "crossed_boxes": False}
TAGS = core(1, 1, (3,), 2, 2, queue=2, **SMALL)
STACKS = core(1, 1, (1, 2), 2, 2, "stacks", dynamics="fixed", queue=1, **SMALL)
PRUNED = core(1, 1, (3,), 2, 2, prune=True, **SMALL)
ONE_CLASS = core(1, 1, (3,), 1, 2, dynamics="fixed", queue=1, **SMALL)
ONE_LANE = core(1, 1, (2,), 2, 1, queue=1, **SMALL)
PARTS = core(2, 1, (1,), 1, 1, fold=2, ports="parts", dynamics="fixed", queue=1, **SMALL)
CHAIN = core(4, 1, (3,), 1, 2, fold=4, ports="parts", chains=1, dynamics="fixed", queue=1, **SMALL)
TREES = {
    "three lanes": (core(1, 1, (4,), 1, 3, **SMALL), False),
    "wider choices": (core(1, 2, (4,), 1, 1, **SMALL), False),
    "any order": (core(1, 1, (4,), 1, 4, prune=True, learning=False, **SMALL), False),
    "stacks, reversed": (core(1, 1, (2, 2), 2, 2, "stacks", choice="difference", alpha=1), True),
}


def full(spec):
    """A start from which a few cycles reach the end of the memory."""
    slots = messages.read_all(np.array(spec.depths))
    return Image(
        spec, np.zeros((len(slots), 2 * spec.format.features), int), slots.label, slots.node, 1
    )


@pytest.mark.parametrize("name", TREES)
def test_the_argmax_tree_is_exact(name):
    spec, reverse = TREES[name]
    depth = argmax_delay(spec) + 7
    assert holds_by_induction(argmax_is_exact(spec, reverse), depth)
    with faults.ties_ignore_addresses():
        assert not holds_by_induction(argmax_is_exact(spec, reverse), depth)


def test_z3_agrees_on_the_first_rows_of_a_scan():
    spec = core(1, 1, (4,), 1, 2, **SMALL)
    cycles = argmax_delay(spec) + 4
    assert z3_holds_for(argmax_is_exact(spec), cycles)
    with faults.ties_ignore_addresses():
        assert not z3_holds_for(argmax_is_exact(spec), cycles)


@pytest.mark.parametrize("spec", [TAGS, STACKS, PARTS], ids=["tags", "stacks", "parts"])
def test_a_result_waits_unchanged(spec):
    assert always_holds(results_wait(spec))
    with faults.stalls_are_ignored():
        assert not holds_for(results_wait(spec), 10)


@pytest.mark.parametrize("spec", [ONE_LANE, PARTS], ids=["tags", "parts"])
def test_no_command_is_answered_twice(spec):
    assert always_holds(answers_once(spec))
    with faults.a_result_is_always_offered():
        assert not holds_for(answers_once(spec), 10)


@pytest.mark.parametrize("spec", [ONE_LANE, PARTS], ids=["tags", "parts"])
def test_the_first_commands_are_answered_in_time(spec):
    bound = timing.worst_cycles(spec)
    assert holds_for(answers_in_time(spec, bound, full(spec)), bound + 5)
    too_short = timing.scan_cycles(spec, spec.rows)
    assert not holds_for(answers_in_time(spec, too_short, full(spec)), bound + 5)


@pytest.mark.parametrize("spec", [ONE_CLASS, STACKS, PARTS], ids=["tags", "stacks", "parts"])
def test_no_write_leaves_its_stack_or_the_capacity(spec):
    assert always_holds(writes_stay_inside(spec))
    with faults.there_is_always_room():
        assert not holds_for(writes_stay_inside(spec, full(spec)), 40)


@pytest.mark.parametrize("spec", [PRUNED, CHAIN], ids=["pruned", "chain"])
@pytest.mark.parametrize(
    ("harness", "fault", "cycles"),
    [
        (results_wait, faults.stalls_are_ignored, 30),
        (answers_once, faults.a_result_is_always_offered, 30),
        (lambda spec: writes_stay_inside(spec, full(spec)), faults.there_is_always_room, 40),
    ],
    ids=["waiting", "answers", "writes"],
)
def test_the_first_cycles_from_power_up(spec, harness, fault, cycles):
    """Bounded, since these cores are too deep for the unbounded prover."""
    assert holds_for(harness(spec), cycles)
    with fault():
        assert not holds_for(harness(spec), cycles)
