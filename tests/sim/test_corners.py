"""Each directed corner catches the smallest error of its kind."""

from dataclasses import replace

import pytest

from artchip.sim.corners import corners
from artchip.sim.device import SimulatedCore
from artchip.sim.reference import Reference, differing
from tests.hw import faults
from tests.hw.cores import COVERED, core

SPEC = core(3, 6, (5,), 2, 2, frac_bits=2, alpha=0.1, beta=0.3, commit="slow")
DIFFERENCE = replace(SPEC, rules=replace(SPEC.rules, choice="difference"))


def failing(spec, device):
    reference, found = Reference(spec), []
    for name, commands in corners(spec).items():
        if len(differing(commands, reference.run(commands), device.run(commands))):
            found.append(name)
    return found


@pytest.mark.parametrize(
    ("spec", "part", "change", "corner"),
    [
        (SPEC, "format", {"beta": 76 / 256}, "learning_steps"),
        (SPEC, "format", {"beta": 78 / 256}, "learning_steps"),
        (SPEC, "format", {"alpha": 100 / 1008}, "close_choices"),
        (SPEC, "format", {"alpha": 102 / 1008}, "close_choices"),
        (DIFFERENCE, "format", {"alpha": 1 / 4}, "close_choices"),
        (DIFFERENCE, "format", {"alpha": 1 / 16}, "close_choices"),
        (SPEC, "rules", {"dynamics": "flying-minus"}, "match_tracking"),
    ],
)
def test_a_constant_that_is_one_step_off(spec, part, change, corner):
    assert (SPEC.format.beta_q, SPEC.format.alpha_q, SPEC.format.shift) == (77, 101, 3)
    wrong = replace(spec, **{part: replace(getattr(spec, part), **change)})
    assert corner in failing(spec, Reference(wrong))


@pytest.mark.parametrize(
    ("fault", "corner"),
    [
        (lambda: faults.threshold_is_off("radius", -1), "thresholds"),
        (faults.top_bit_of_a_threshold_is_ignored, "ranges"),
    ],
    ids=["radius", "range"],
)
def test_a_faulty_threshold(fault, corner):
    spec = COVERED["tags"]
    with fault():
        assert corner in failing(spec, SimulatedCore(spec))
