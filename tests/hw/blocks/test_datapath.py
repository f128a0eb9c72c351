"""The blocks that handle weights, each alone against integer Python."""

import math
from fractions import Fraction
from random import Random

import pytest

from artchip.hw.chain.stage import Links, Stage
from artchip.hw.lane import Lane
from artchip.hw.learning_rule import LearningRule
from artchip.hw.min_accumulator import MinAccumulator, Part
from artchip.hw.norm import Norm
from tests.hw.blocks.drive import split, trace, word

PARTS = [Part(2, 1), Part(6, 8), Part(2, 5, fold=3), Part(10, 4, fold=2)]


def draw(rng, part, top=None):
    """A node or a sample, as a list of parts."""
    top = (1 << part.width) - 1 if top is None else top
    return [[rng.randint(0, top) for _ in range(part.count)] for _ in range(part.fold)]


def distance(node, sample):
    pairs = (pair for both in zip(node, sample, strict=True) for pair in zip(*both, strict=True))
    return sum(w - min(a, w) for w, a in pairs)


@pytest.mark.parametrize("part", PARTS)
def test_the_min_accumulator_sums_what_the_input_lacks_and_skips_idle_cycles(part):
    rng, cycles, expected = Random(0), [], {}
    for _ in range(20):
        node, sample = draw(rng, part), draw(rng, part)
        for index, (w, a) in enumerate(zip(node, sample, strict=True)):
            cycles += [{"enable": 0, "first": 1, "inputs": 0}] * rng.randrange(2)
            data = {"weights": word(w, part.width), "inputs": word(a, part.width)}
            cycles.append(data | {"enable": 1, "first": index == 0})
        expected[len(cycles) - 1 + part.sum_delay] = distance(node, sample)
    seen = trace(MinAccumulator(part, 12), cycles, "distance", more=part.sum_delay)
    assert {cycle: seen[cycle] for cycle in expected} == expected


@pytest.mark.parametrize("fold", [1, 3])
def test_a_node_fits_unless_its_norm_or_a_weight_is_too_large(fold):
    rng, part, one, most = Random(1), Part(2, 4, fold), 12, 14 * fold
    nodes = [draw(rng, part, top=13) for _ in range(60)]
    cycles = [
        {"weights": word(w, 4), "enable": 1, "first": index == 0}
        for node in nodes
        for index, w in enumerate(node)
    ]
    norms, fits = trace(Norm(part, one, most), cycles, "norm", "fits", more=part.sum_delay + 1)
    kinds = set()
    for number, node in enumerate(nodes):
        at, norm = (number + 1) * fold - 1 + part.sum_delay, sum(map(sum, node))
        kind = norm <= most, max(map(max, node)) <= one
        assert fits[at + 1] == all(kind) and (norms[at] == norm or not kind[0])
        kinds.add(kind)
    assert len(kinds) == 4


@pytest.mark.parametrize("beta_q", [1, 77, 128, 255, 256])
@pytest.mark.parametrize(("fast", "frozen"), [(0, 0), (1, 0), (0, 1)])
def test_learning_moves_a_weight_by_beta_of_its_gap_rounding_halves_up(beta_q, fast, frozen):
    pairs = [((w, 0), (0, w)) for w in range(256)]
    beta, delay = (
        Fraction(0 if frozen else 256 if fast else beta_q, 256),
        LearningRule.delay(beta_q),
    )
    cycles = [
        {"old": word(w, 8), "inputs": word(a, 8), "fast": fast, "frozen": frozen} for w, a in pairs
    ]
    seen = trace(LearningRule(Part(2, 8, fold=2), beta_q), cycles, "new", more=delay)[delay:]
    assert [split(new, 8, 2) for new in seen] == [
        [
            w - math.floor(beta * (w - min(a, w)) + Fraction(1, 2))
            for w, a in zip(*pair, strict=True)
        ]
        for pair in pairs
    ]


@pytest.mark.parametrize("ram_delay", [1, 2])
def test_a_lane_measures_what_it_powered_up_with_and_what_was_written(ram_delay):
    rng, part = Random(2), Part(4, 6)
    nodes, sample = [draw(rng, part) for _ in range(5)], draw(rng, part)
    lane = Lane(part, 8, [word(w, 6) for (w,) in nodes], ram_delay)
    nodes[3] = draw(rng, part)
    cycles = [{"address": 3, "write": 1, "new_weights": word(nodes[3][0], 6)}]
    cycles += [{"address": at, "write": 0, "inputs": word(sample[0], 6)} for at in range(5)]
    weights, distances = trace(lane, cycles, "weights", "distance", more=ram_delay + part.sum_delay)
    assert weights[1 + ram_delay :][:5] == [word(w, 6) for (w,) in nodes]
    assert distances[1 + ram_delay + part.sum_delay :] == [distance(x, sample) for x in nodes]


def test_a_stage_returns_both_distances_in_order_and_otherwise_relays():
    rng, part = Random(3), Part(2, 4, fold=4)
    nodes, sample = [draw(rng, part) for _ in range(2)], draw(rng, part)
    links = Links(part, distance_bits=7, depth=4, length=4, ram_delay=2)
    stage = Stage(links, 1, [[word(w, 4) for w in node] for node in nodes])
    cycles = [{"back_i.data": 200, "i.summed": 0, "i.read": 0} for _ in range(20)]
    for index, inputs in enumerate(sample):
        cycles[index] |= {"i.address": index}
        cycles[index + 2] |= {"i.data": word(inputs, 4), "i.first": index == 0}
    summed = 3 + 2 + part.sum_delay
    cycles[summed] |= {"i.summed": 1}
    cycles[13] |= {"i.address": 2, "i.read": 1, "i.lane": 3}
    cycles[14] |= {"i.read": 1, "i.lane": 1}  # another stage's

    expected = [200] * 20
    expected[summed + 2 : summed + 4] = [distance(node, sample) for node in nodes]
    expected[13 + 4] = word(nodes[1][2], 4)
    data, read, onward = trace(stage, cycles, "back_o.data", "back_o.read", "o.lane")
    assert data[1:] == expected[1:]
    assert [cycle for cycle, high in enumerate(read) if high] == [17]
    assert onward[14:16] == [3, 1]
