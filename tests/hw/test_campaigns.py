"""Random commands with gaps, stalls and resets, on the compiled Verilog and on the model."""

from contextlib import closing

import numpy as np
import pytest

from artchip.hw.commands import Op, Status
from artchip.hw.messages import Commands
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
        campaign.run(12, resets=6)
    assert campaign.commands > 1500 and campaign.resets > 40


@pytest.mark.parametrize("name", COVERED)
def test_a_refused_command_changes_nothing(name):
    """The core is compared with itself here, so a fault that the model shares would show."""
    stimulus = Stimulus(COVERED[name])
    image, stock = stimulus.image(), inventory(COVERED[name].depths)
    rare = Commands.of([Op.SAVE, Op.LOAD, Op.LEARN])  # no core has SAVE
    commands = Commands.join([stimulus.commands(1000), rare])
    each = [part for at in range(len(commands)) for part in (commands[at : at + 1], stock)]
    with closing(CountedCore(image.spec, image)) as core:
        results = core.run(Commands.join([stock, *each]))
    sent = np.arange(len(stock), len(results), len(stock) + 1)
    refused = sent[np.isin(results.status[sent], REFUSALS)]
    for at in refused:
        check_equal(stock, results[at - len(stock) : at], results[at + 1 :][: len(stock)])
    assert set(results.status[refused]) == set(REFUSALS)


def test_a_pruned_core_overlaps_the_learning_of_distant_samples():
    image = Stimulus(COVERED["pruned"]).image()
    with closing(CountedCore(image.spec, image)) as core:
        check_overlapped_learning(core)
