"""Both Fuzzy ARTMAP baselines, simulated from their Verilog, against the two-module model."""

from contextlib import closing

import numpy as np
import pytest

from artchip import FuzzyARTMAP, SupervisedART
from artchip.host.chip import Chip
from artchip.hw import messages, timing
from artchip.hw.baseline.artmap import ArtMap, art_b_spec
from artchip.hw.commands import Op
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.hw.sizing import size_core
from artchip.hw.verilog import CORE_MODULE, FlatPorts, to_verilog
from artchip.sim.device import SimulatedCore
from artchip.sim.reference import Reference, differing
from artchip.sim.stimulus import Stimulus

SETTINGS = {"vigilance": 0.95, "bits": 5, "capacity": 150, "input_range": (0, 31)}
CLASSES = 19  # enough to fold ART_b

rng = np.random.default_rng(0)
X, PROBES = rng.integers(32, size=(2, 400, 2))
Y = (X[:, 0] // 7 * 4 + X[:, 1] // 8 + (rng.random(len(X)) < 0.1)) % CLASSES

SEED = SupervisedART(**SETTINGS).partial_fit(X[:3], Y[:3])
SPEC = size_core(SEED, 2, spare_classes=CLASSES - len(SEED.classes_), class_memory="map")
IMAGE = Image.of(SEED, SPEC)


def simulated(design):
    verilog = to_verilog(FlatPorts(design(SPEC, IMAGE)), CORE_MODULE)
    return closing(SimulatedCore(SPEC, verilog=verilog))


@pytest.fixture(params=[Core, ArtMap])
def core(request):
    with simulated(request.param) as device:
        yield device


def test_it_learns_and_classifies_as_fuzzy_artmap_does(core):
    model, chip = FuzzyARTMAP(**SETTINGS).partial_fit(X[:3], Y[:3]), Chip(core, SEED)
    expected, learned = model.learn(X[3:], Y[3:]), chip.learn(X[3:], Y[3:])
    assert set(expected.outcome) == {"updated", "committed", "full"}
    np.testing.assert_equal(vars(learned), vars(expected))
    np.testing.assert_equal(vars(chip.classify(PROBES)), vars(model.classify(PROBES)))
    held = chip.read_model()
    np.testing.assert_array_equal(held.weights_, model.weights_)
    np.testing.assert_array_equal(np.eye(CLASSES)[held.node_codes_], model.map_field_)


def test_any_commands_get_a_plain_cores_answers(core):
    # Class codes arrive in no order here, so ART_b's node numbers differ from them.
    commands = Stimulus(SPEC, seed=1).commands(3000)
    expected = Reference(SPEC, IMAGE).run(commands)
    assert not len(differing(commands, expected, core.run(commands)))


def test_art_b_works_in_the_shadow_of_art_a():
    def cycles(design):
        with simulated(design) as core:
            core.run(Commands.join([Commands.of(Op.CLEAR), messages.learn(SPEC, X, Y)]))
            totals = []
            for commands in messages.learn(SPEC, X, Y), messages.classify(SPEC, PROBES):
                core.run(commands)
                totals.append(core.cycles)
            return np.array(totals)

    # Hundreds of samples cost no more than one pass through ART_b in all.
    small = art_b_spec(SPEC)
    extra = cycles(ArtMap) - cycles(Core)
    assert small.fold > 1
    assert 0 < extra.max() <= timing.learn_cycles(small, small.rows, 1)
