"""`verify` and the campaigns find differences that are planted in the hardware."""

import re
from contextlib import closing

import numpy as np
import pytest
from amaranth import ResetSignal

from artchip import SupervisedART
from artchip.errors import CheckError
from artchip.hw.commands import Op
from artchip.hw.core import Core
from artchip.hw.messages import Commands
from artchip.hw.sizing import size_core
from artchip.sim.campaign import Campaign
from artchip.sim.checks.probe import Probe
from artchip.sim.device import SimulatedCore
from artchip.sim.stimulus import Stimulus
from artchip.sim.verify import WAVEFORM_CYCLES, verify
from tests.hw.cores import COVERED

X = np.random.default_rng(0).integers(16, size=(60, 2))
Y = np.where(X[:, 0] > X[:, 1], "wheat", "corn")


@pytest.fixture
def plant(monkeypatch):
    """From then on, every core that is generated has `fault(probe)` done to it."""

    def plant(fault):
        class FaultyCore(Core):
            def elaborate(self, platform):
                probe = Probe(super().elaborate(platform))
                fault(probe)
                return probe.fragment

        monkeypatch.setattr("artchip.hw.verilog.Core", FaultyCore)

    return plant


@pytest.fixture
def trial():
    model = SupervisedART(vigilance=0.8, bits=4, input_range=(0, 15)).partial_fit(X, Y)
    return model, size_core(model, lanes=2, spare_nodes=2, spare_classes=0), X, Y


def test_a_sound_core_shows_no_difference(trial):
    found = verify(*trial)
    assert (found.mismatches, found.first_difference, found.learned) == (0, None, 60)
    assert found.nodes == trial[0].n_nodes_
    assert found.classified.label.tolist() == trial[0].predict(X).tolist()


def test_the_first_difference_is_shown_and_lies_in_the_waveform(trial, plant, tmp_path):
    def familiar_below_a_perfect_match(probe):
        winner = probe.part("controller").work.winners.payload
        probe.force("controller", "answer", winner.node.overlap != 30, bits=slice(3, 4))

    plant(familiar_below_a_perfect_match)
    found = verify(*trial, waveform=tmp_path / "the run.vcd")
    expected = trial[0].classify(X)
    wrong = np.flatnonzero(expected.familiar != (expected.overlap != 30))
    assert found.mismatches == 2 * len(wrong) > 0

    at, (heading, given, model, chip) = wrong[0], found.first_difference.splitlines()
    assert f"preloaded, entry {at} " in heading and str(X[at].tolist()) in given
    assert f"label={expected.label[at].item()!r}" in model
    assert f"familiar={expected.familiar[at]}" in model
    assert f"familiar={not expected.familiar[at]}" in chip

    waveform = (tmp_path / "the run.vcd").read_text()
    cycles = [int(time) // 10 for time in re.findall(r"^#(\d+)$", waveform, re.MULTILINE)]
    moment = int(re.search(r"cycle ([\d,]+)", heading)[1].replace(",", ""))
    assert cycles[0] <= moment < cycles[-1] <= cycles[0] + WAVEFORM_CYCLES
    assert " res_familiar " in waveform and " fsm_state " in waveform


def test_a_campaign_finds_a_node_torn_by_a_reset(plant):
    def reset_cuts_a_write_short(probe):
        sending = probe.signal("updater", "sending")
        probe.force("updater", "sent_0", sending & ~ResetSignal())

    plant(reset_cuts_a_write_short)
    image = Stimulus(COVERED["stacks"]).image()
    with closing(SimulatedCore(image.spec, image)) as core:
        Campaign(core, image).run(5, resets=0)
    with closing(SimulatedCore(image.spec, image)) as core, pytest.raises(CheckError):
        Campaign(core, image).run(100)


def test_pauses_and_a_reset_fall_on_the_cycles_asked_for(trial):
    commands, one_in_16 = Commands.of([Op.GET_LEVEL] * 20), [False] + [True] * 15
    with closing(SimulatedCore(trial[1])) as core:
        core.run(commands, gaps=one_in_16)
        assert set(core.sent % 16) == {0} != set(core.received % 16)
        core.run(commands, stalls=one_in_16)
        assert set(core.received % 16) == {0} != set(core.sent % 16)
        start = core.simulator.cycle
        assert 0 < len(core.run(commands, reset_at=30)) < 20
        assert core.simulator.cycle == start + 31
        assert len(core.run(commands)) == 20
