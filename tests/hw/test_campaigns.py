"""Random commands with gaps, stalls and resets, on the compiled Verilog and on the model."""

from contextlib import closing

import numpy as np
import pytest

from artchip.hw.commands import Status
from artchip.sim.campaign import Campaign
from artchip.sim.device import SimulatedCore
from artchip.sim.reference import check_equal
from artchip.sim.scoreboard import inventory
from artchip.sim.stimulus import Stimulus
from tests.hw.cores import CORNERS, COVERED, COVERED_ROUNDS, RANDOM
from tests.hw.counters import CountedCore
from tests.hw.overlap import check_overlapped_learning

OTHERS = CORNERS | RANDOM
REFUSALS = [Status.FULL, Status.EMPTY, Status.BAD_OP, Status.BAD_RANGE, Status.LOADING]


@pytest.mark.parametrize("name", COVERED)
def test_every_coverage_bin_fills(name):
    image = Stimulus(COVERED[name]).image()
    with closing(CountedCore(image.spec, image)) as core:
        campaign = Campaign(core, image)
        campaign.run(COVERED_ROUNDS)
        counts = dict(campaign.counts) | core.counts()
    print(*(f"{count:8,}  {corner}" for corner, count in counts.items()), sep="\n")
    assert [corner for corner, count in counts.items() if not count] == []


@pytest.mark.parametrize("name", OTHERS)
def test_core_agrees_with_model(name):
    image = Stimulus(OTHERS[name]).image()
    with closing(SimulatedCore(image.spec, image)) as core:
        campaign = Campaign(core, image)
        campaign.run(15, resets=5)
    assert campaign.commands > 1500 and campaign.resets > 50


@pytest.mark.parametrize("name", COVERED)
def test_a_refused_command_changes_nothing(name):
    """The core is compared with itself here, so a fault that the model shares would show."""
    stimulus = Stimulus(COVERED[name])
    image, stock = stimulus.image(), inventory(COVERED[name].depths)
    commands, seen = stimulus.commands(1000), set()
    with closing(CountedCore(image.spec, image)) as core:
        before = core.run(stock)
        for at in range(len(commands)):
            (status,), after = core.run(commands[at : at + 1]).status, core.run(stock)
            if np.isin(status, REFUSALS):
                check_equal(stock, before, after)
                seen.add(status)
            before = after
    assert seen == set(REFUSALS)


def test_a_pruned_core_overlaps_the_learning_of_distant_samples():
    image = Stimulus(COVERED["pruned"]).image()
    with closing(CountedCore(image.spec, image)) as core:
        check_overlapped_learning(core)
