"""The lifelong core's Verilog against the model, on long lessons. The campaigns add resets."""

from contextlib import closing

import numpy as np
import pytest

from artchip.hw import messages, timing
from artchip.hw.commands import Op, Status
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.hw.spec import CoreSpec
from artchip.model.format import Format
from artchip.model.lifelong.network import LifelongNetwork
from artchip.model.rules import Outcome
from artchip.sim.device import SimulatedCore
from tests.lifelong.streams import RULES, aged_nodes, stream


def spec_of(features, bits, frac_bits, capacity, classes, lanes, alpha=0.125, **options):
    fmt = Format(features, bits, frac_bits, alpha, 1.0, unfamiliar=0.2)
    return CoreSpec(fmt, RULES, "tags", (capacity,), classes, lanes, **options)


SPECS = {
    "LUT RAM": spec_of(2, 6, 2, 21, 5, 8),
    "one folded lane": spec_of(3, 4, 1, 6, 9, 1, fold=2, ports="parts", ram_registers=False),
}


def check_holds(core, network):
    weights, tags = network.nodes()
    nodes = core.run(messages.read_all(np.array([len(network)])))
    learner = core.run(Commands.of([Op.GET_STATE, Op.GET_RADIUS, Op.COUNT]))
    np.testing.assert_array_equal(nodes.weights(core.spec), weights)
    np.testing.assert_array_equal(nodes.label, tags)
    np.testing.assert_array_equal(nodes.state, network.extras()["node_states"])
    held = learner.state[0], learner.distance[1], learner.node[2]
    assert held == (network.extras()["state"], network.radius, len(network))


def follow(spec, rounds=20):
    """Lessons from aged nodes, with a class forgotten after each. Returns the slowest's cycles."""
    fmt, rng, slowest = spec.format, np.random.default_rng(0), 0
    weights, tags, states = aged_nodes(rng, fmt, spec.classes, spec.capacity - 1)
    states = np.array([state.packed() for state in states], np.int64)
    network = LifelongNetwork.of(fmt, RULES, spec.capacity).holding(weights, tags, 1, states, 0)
    image = Image(spec, weights, tags, np.arange(len(tags)), 0, 0, 1, states)
    with closing(SimulatedCore(spec, image)) as core:
        for turn in range(rounds):
            samples, tags = stream(rng, fmt.features, fmt.bits, spec.classes, 300)
            known = np.isin(tags, network.nodes()[1]) & (np.arange(len(tags)) > 0)
            outcomes, places = network.learn(samples, tags)
            traffic = {"alone": True} if turn % 2 else {"stalls": [True] * turn * 5 + [False]}
            learned = core.run(messages.learn(spec, samples, tags), **traffic)
            assert [Status(s).name for s in learned.status] == [
                list(Outcome)[outcome].name for outcome in outcomes
            ]
            np.testing.assert_array_equal(learned.node, places)
            if turn % 2:
                cycles = core.received - core.sent
                assert cycles.max() <= timing.learn_cycles(spec, spec.rows, timing.most_scans(spec))
                if spec.classes <= spec.capacity // 2:  # else a class may be lost, and new again
                    slowest = max(slowest, cycles[known].max())
            check_holds(core, network)

            answers = core.run(messages.classify(spec, samples[:20]))
            places, overlaps = network.classify(samples[:20])
            distances = network.distances(places, overlaps)
            expected = (
                places,
                network.tags(places),
                overlaps,
                distances,
                distances <= network.radius,
            )
            names = "node", "label", "overlap", "distance", "familiar"
            np.testing.assert_array_equal([getattr(answers, name) for name in names], expected)

            network.forget(tags[-1])
            core.run(Commands.of(Op.FORGET, tags[-1:]))
            check_holds(core, network)
    return slowest


@pytest.mark.parametrize("name", SPECS)
def test_the_core_learns_as_the_model_does(name):
    spec = SPECS[name]
    assert follow(spec) in (0, timing.learn_cycles(spec, spec.rows, 1))
