"""Cycle counts on the emitted Verilog, against `artchip.hw.timing`."""

from contextlib import closing

import numpy as np
import pytest

from artchip.hw import messages, timing
from artchip.hw.commands import Op, Status
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.hw.spec import ceil_div
from artchip.sim.device import SimulatedCore
from artchip.sim.stimulus import Stimulus
from tests.hw.cores import core

TAGS = core(3, 4, (60,), 3, 4)
OWN_STACK = core(2, 4, (40, 6, 9), 3, 2, "stacks", dynamics="fixed", fold=2)
FOLDED = core(5, 4, (21,), 2, 3, fold=3, ram_registers=False)
CHAINED = core(9, 4, (21,), 2, 8, fold=7, chains=2, ports="parts")
PRUNED = core(2, 8, (256,), 2, 4, prune=True)


def fill(device, counts, weights=None):
    """Load that many nodes into each stack. Returns the rows that they take."""
    spec, slots = device.spec, messages.read_all(np.array(counts))
    weights = Stimulus(spec).weights(len(slots)) if weights is None else weights
    image = Image(spec, weights, slots.label, slots.node, spec.format.input_norm)
    assert not device.run(messages.sealed(image)).status.any()
    return sum(ceil_div(count, spec.lanes) for count in counts)


def alone(device, commands):
    results = device.run(commands, alone=True)
    return results, (device.received - device.sent).tolist()


@pytest.mark.parametrize(
    ("spec", "fills"),
    [
        (TAGS, [[0], [1], [4], [5], [9], [33], [60]]),
        (FOLDED, [[1], [3], [4], [21]]),
        (CHAINED, [[1], [8], [9], [21]]),
        (OWN_STACK, [[0, 0, 0], [0, 0, 1], [1, 1, 1], [7, 0, 2], [40, 6, 9]]),
    ],
)
def test_classifying_costs_the_rows_in_use_and_no_drain(spec, fills):
    samples = messages.classify(spec, Stimulus(spec).samples(101))
    with closing(SimulatedCore(spec)) as device:
        for counts in fills:
            rows = fill(device, counts)
            assert set(alone(device, samples[:5])[1]) == {timing.classify_latency(spec, rows)}
            device.run(samples)
            each = (device.received[-1] - device.received[0]) / 100
            beats = max(1, rows) * spec.fold
            assert beats <= each <= timing.classify_cycles(spec, rows) <= beats + 1


def test_learning_under_fixed_scans_only_the_samples_own_stack():
    spec = OWN_STACK
    lesson = messages.learn(spec, np.array([[7, 7]]), 1)

    def cycles(counts):
        fill(device, counts, np.zeros((sum(counts), 4), int))
        results, (taken,) = alone(device, lesson)
        assert results.status.tolist() == [Status.COMMITTED]
        return taken

    with closing(SimulatedCore(spec)) as device:
        assert cycles([40, 2, 9]) == cycles([0, 2, 0]) <= timing.learn_cycles(spec, 1, 1)
        assert cycles([40, 5, 9]) == cycles([0, 2, 0]) + 2 * spec.fold


@pytest.mark.parametrize("spec", [TAGS, FOLDED])
def test_each_match_track_costs_one_scan(spec):
    """Each node ranks lower than the one before and overlaps more. The last has the class."""
    features, one = spec.format.features, spec.format.one
    sample = messages.learn(spec, np.zeros((1, features), int), 1)
    slack = set()
    with closing(SimulatedCore(spec)) as device:
        for wrong in range(4):
            weights = np.zeros((wrong + 1, 2 * features), int)
            weights[:, features] = np.arange(1, wrong + 2)
            weights[:, 0] = np.minimum(one, np.arange(1, wrong + 2) ** 2)
            rows = fill(device, [wrong + 1], weights)
            device.run(messages.write(spec, weights[-1:], 1, wrong))
            device.run(messages.set_threshold(spec, Op.SET_VIGILANCE, 0))
            results, (taken,) = alone(device, sample)
            assert (results.status[0], results.node[0]) == (Status.UPDATED, wrong)
            slack.add(timing.learn_cycles(spec, rows, wrong + 1) - taken)
    assert slack in ({0}, {1})


@pytest.mark.parametrize("spec", [TAGS, FOLDED, OWN_STACK, CHAINED])
def test_a_write_and_a_read_take_the_longest_accesses(spec):
    with closing(SimulatedCore(spec)) as device:
        _, (write,) = alone(device, messages.write(spec, Stimulus(spec).weights(1), 0, 0))
        _, (read,) = alone(device, Commands.of(Op.READ))
        others = [op for op in Op if op > Op.WRITE and op != Op.FORGET]
        assert max(alone(device, Commands.of(others))[1]) < write == timing.write_cycles(spec)
    assert read == timing.read_cycles(spec)


def test_a_pruned_core_skips_most_rows():
    spec, grid = PRUNED, np.arange(8, 256, 16)
    points = np.stack(np.meshgrid(grid, grid), axis=-1).reshape(-1, 2)
    with closing(SimulatedCore(spec)) as device:
        rows = fill(device, [256], np.hstack([points, 255 - points]))
        results = device.run(messages.classify(spec, points + 1))
        assert results.node.tolist() == list(range(256))
        assert device.cycles / 256 < 0.6 * rows
