"""The fast kernel against the plain statement of the rule."""

import pickle

import numpy as np
import pytest

from artchip.errors import InputError
from artchip.model.format import Format
from artchip.model.lifelong.network import LifelongNetwork
from artchip.model.lifelong.plain import LifelongOracle, Record
from artchip.model.rules import Outcome
from tests.lifelong.streams import RULES, aged_nodes, stream

# features, bits, frac_bits, alpha, capacity, classes, unfamiliar
CASES = [
    (3, 8, 2, 0.125, 24, 4, 0.05),
    (2, 2, 0, 0.125, 9, 3, 0.5),  # ties everywhere
    (1, 1, 0, 0.5, 1, 3, 0.0),
    (2, 6, 1, 0.001, 5, 8, 0.0001),  # more classes than nodes
    (4, 16, 8, 0.001, 40, 2, 0.2),  # costs that a float32 cannot tell apart
    (5, 4, 2, 0.25, 70, 12, 0.05),
]


def held_by(oracle):
    return (
        [node.weights for node in oracle.nodes],
        [node.tag for node in oracle.nodes],
        [n.age + (n.worth << 11) + (n.credit << 16) + (n.trust << 19) for n in oracle.nodes],
        oracle.phase + (oracle.ticks << 10) + (oracle.hand << 16),
        oracle.radius,
    )


def held_in(network):
    extras = network.extras()
    arrays = *network.nodes(), extras["node_states"]
    return *(array.tolist() for array in arrays), extras["state"], network.radius


@pytest.mark.parametrize("aged", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_the_kernel_follows_the_plain_rule(case, aged):
    features, bits, frac_bits, alpha, capacity, classes, unfamiliar = case
    rng = np.random.default_rng([capacity, aged])
    fmt = Format(features, bits, frac_bits, alpha, 1.0, unfamiliar)
    oracle = LifelongOracle(
        alpha=alpha, bits=bits, frac_bits=frac_bits, capacity=capacity, unfamiliar=unfamiliar
    )
    nodes = aged_nodes(rng, fmt, classes, aged * (capacity - 1))
    for number, (weights, tag, state) in enumerate(zip(*nodes, strict=True)):
        oracle.nodes.append(Record(weights.tolist(), int(tag), number, *state))
    oracle.ticks = 30 * aged
    weights, tags, node_states, state, _ = held_by(oracle)
    network = LifelongNetwork.of(fmt, RULES, capacity).holding(weights, tags, 0, node_states, state)

    seen = set()
    for _ in range(3):
        samples, tags = stream(rng, features, bits, classes, 250)
        expected = list(map(oracle.learn, samples.tolist(), tags.tolist()))
        outcomes, places = network.learn(samples, tags)
        names = [list(Outcome)[outcome] for outcome in outcomes]
        assert list(zip(names, network.numbers(places), strict=True)) == expected
        assert held_in(network) == held_by(oracle)
        seen |= set(names)
        for side in oracle, network:
            side.forget(int(tags[-1]))
        network = pickle.loads(pickle.dumps(network))
    assert seen == {"updated", "committed", "replaced"}


@pytest.mark.parametrize(
    "extras",
    [
        {"node_states": [1, 2]},
        {"node_states": [1 << 21]},
        {"node_states": [-1]},
        {"node_states": [0.5]},
        {"state": 1 << 32},
        {"state": -1},
        {"state": "0"},
    ],
)
def test_states_that_no_chip_could_hold_are_refused(extras):
    network = LifelongNetwork.of(Format(1, 8, 2, 0.125, 1.0), RULES, 4)
    with pytest.raises(InputError, match="state"):
        network.holding([[0, 0]], [0], **extras)
