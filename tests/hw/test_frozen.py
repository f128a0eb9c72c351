"""Frozen cores, simulated from their Verilog, against the model."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from artchip import SupervisedART
from artchip.errors import InputError
from artchip.hw import messages, timing
from artchip.hw.commands import Op, Status
from artchip.hw.frozen.terms import terms_of
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.hw.sizing import size_core
from artchip.hw.verilog import core_verilog
from artchip.model.format import Format
from artchip.sim.device import SimulatedCore


def holding(nodes, features, bits, **params):
    """Random boxes, crossed ones and repeats among them, with many edges at the range's ends."""
    rng, top = np.random.default_rng(nodes), (1 << bits) - 1
    empty = SupervisedART(0.6, choice="difference", bits=bits, input_range=(0, top), **params)
    empty.partial_fit(np.zeros((1, features)), [0])
    weights = rng.integers(empty.format_.one + 1, size=(nodes, 2 * features))
    weights = (weights * (rng.random(weights.shape) < 0.6))[rng.integers(nodes, size=nodes)]
    tags = np.sort(rng.integers(3, size=nodes))
    model = empty.with_nodes(weights, tags, list("abcd"))
    return model, rng.integers(top + 1, size=(300, features))


@pytest.mark.parametrize(
    ("nodes", "features", "bits", "params"),
    [
        (1, 1, 1, {}),
        (7, 9, 1, {"alpha": 0.5}),
        (12, 5, 2, {"memory": "stacks"}),
        (9, 4, 4, {"alpha": 0.1, "frac_bits": 2}),
        (5, 4, 5, {"frac_bits": 1}),
        (6, 3, 8, {"capacity": 50, "frac_bits": 1}),
    ],
)
def test_it_answers_as_the_model_does_a_sample_every_clock(nodes, features, bits, params):
    model, X = holding(nodes, features, bits, **params)
    spec, expected = size_core(model, engine="frozen"), model.classify(X)
    level, radius = int(np.quantile(expected.overlap, 0.2)), int(np.median(expected.distance))
    image = replace(Image.of(model, spec), level=level, radius=radius)
    commands = Commands.join([messages.classify(spec, X), Commands.of([Op.LEARN, Op.CLEAR])])
    with closing(SimulatedCore(spec, image)) as core:
        calm = core.run(commands)
        assert set(np.diff(core.received)) == {1}
        assert set(core.received - core.sent) == {timing.classify_latency(spec, spec.rows)}

        core.run(commands, stalls=[True] * 50 + [False], reset_at=30)
        stalls = [True] * 70 + (np.random.default_rng(0).random(131) < 0.4).tolist()
        stalled = core.run(commands, gaps=[False] * 9 + [True], stalls=stalls)
        held = np.arange(1, len(commands) + 1) - np.searchsorted(core.received, core.sent)
        assert held.max() <= timing.in_flight(spec)

    for found in calm, stalled:
        assert found.status.tolist() == [Status.OK] * len(X) + [Status.BAD_OP] * 2
        found = found[: len(X)]
        assert model.code_labels_[found.label].tolist() == expected.label.tolist()
        for name in "node", "overlap", "distance":
            assert getattr(found, name).tolist() == getattr(expected, name).tolist()
        assert (found.familiar == (found.overlap >= level) & (found.distance <= radius)).all()


def test_the_label_alone_leaves_the_other_fields_zero():
    model, X = holding(9, 4, 4)
    spec = size_core(model, engine="frozen-label")
    with closing(SimulatedCore(spec, Image.of(model, spec))) as core:
        found = core.run(messages.classify(spec, X))
    assert model.code_labels_[found.label].tolist() == model.predict(X).tolist()
    assert not np.any([found.node, found.overlap, found.distance, found.familiar])


def test_it_has_no_memory_and_no_multiplier():
    model, _ = holding(40, 4, 4)
    spec = size_core(model, engine="frozen")
    verilog = core_verilog(spec, Image.of(model, spec))
    assert " + " in verilog and " * " not in verilog and "initial" not in verilog


@pytest.mark.parametrize("bits", [4, 8])
def test_edges_at_the_ends_of_the_range_have_no_term(bits):
    assert len(terms_of(Format(3, bits, 0, 0.001, 1), np.array([0, 5, 0, 0, 0, 0]))[0]) == 1


def test_a_model_that_does_not_suit_is_refused_with_what_would():
    X = np.arange(600).reshape(300, 2)
    with pytest.raises(InputError, match="--choice difference"):
        size_core(SupervisedART(0.9).fit(X, X[:, 0] % 4), engine="frozen")
    many = SupervisedART(1.0, choice="difference", bits=10).fit(X, X[:, 0] % 4)
    for engine in "frozen", "parallel":
        with pytest.raises(InputError, match=f"a {engine} core holds 256 nodes.*budget"):
            size_core(many, engine=engine)
