"""`verify` and the campaigns find differences that are planted in the hardware."""

import re
from contextlib import closing

import numpy as np
import pytest

from artchip import SupervisedART
from artchip.errors import CheckError
from artchip.hw.commands import Op
from artchip.hw.messages import Commands
from artchip.hw.sizing import size_core
from artchip.hw.verilog import core_verilog
from artchip.sim.campaign import Campaign
from artchip.sim.device import SimulatedCore
from artchip.sim.stimulus import Stimulus
from artchip.sim.verify import WAVEFORM_CYCLES, verify
from tests.hw import faults
from tests.hw.cores import COVERED

X = np.random.default_rng(0).integers(16, size=(60, 2))
Y = np.where(X[:, 0] > X[:, 1], "wheat", "corn")


@pytest.fixture
def trial():
    model = SupervisedART(vigilance=0.8, bits=4, input_range=(0, 15)).partial_fit(X, Y)
    return model, size_core(model, lanes=2, spare_nodes=2, spare_classes=0), X, Y


def test_a_sound_core_shows_no_difference(trial):
    found = verify(*trial)
    assert (found.mismatches, found.first_difference, found.learned) == (0, None, 60)
    assert found.nodes == trial[0].n_nodes_
    assert found.classified.label.tolist() == trial[0].predict(X).tolist()


def test_a_frozen_core_only_classifies():
    model = SupervisedART(vigilance=0.8, bits=4, input_range=(0, 15), choice="difference").fit(X, Y)
    found = verify(model, size_core(model, engine="frozen"), X, Y)
    assert (found.mismatches, found.learned, found.summary()["cycles_per_learn"]) == (0, 0, None)
    assert found.classified.label.tolist() == model.predict(X).tolist()


def test_a_lifelong_core_ends_with_the_models_states():
    model = SupervisedART(dynamics="lifelong", capacity=6, bits=4, input_range=(0, 15)).fit(X, Y)
    found = verify(model, size_core(model, lanes=2), X, Y)
    assert (found.mismatches, found.nodes) == (0, 6)


def test_a_wrong_distance_is_a_difference(trial):
    with faults.distance_loses_its_low_bit():
        found = verify(*trial[:2], X, Y, X_classify=15 - X)
    assert found.mismatches == 2 * (trial[0].classify(15 - X).distance % 2).sum() > 0


def test_the_first_difference_is_shown_and_lies_in_the_waveform(trial, tmp_path):
    with faults.only_an_imperfect_match_is_familiar(30):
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
    assert " res_familiar " in waveform and "module controller" in waveform


def test_a_campaign_finds_a_node_torn_by_a_reset():
    image = Stimulus(COVERED["stacks"]).image()
    with faults.reset_cuts_a_write_short():
        verilog = core_verilog(image.spec, image)
    Campaign(SimulatedCore(image.spec, verilog=verilog), image).run(5, resets=0)
    with pytest.raises(CheckError):
        Campaign(SimulatedCore(image.spec, verilog=verilog), image).run(100)


def test_a_campaign_leaves_gaps_inside_commands():
    image = Stimulus(COVERED["parts"]).image()
    with faults.a_gap_counts_as_a_transfer():
        core = SimulatedCore(image.spec, image)
    with pytest.raises(CheckError):
        Campaign(core, image).run(10, resets=0)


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
