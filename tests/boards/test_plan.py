import re
from contextlib import closing
from dataclasses import astuple

import numpy as np
import pytest

from artchip import FuzzyART, SupervisedART
from artchip.boards.board import board_names, find_board
from artchip.boards.plan import node_budget, plan
from artchip.data.bundled import pines
from artchip.errors import InputError
from artchip.hw import messages
from artchip.hw.image import Image
from artchip.hw.sizing import check_suits, default_spare_nodes
from artchip.hw.timing import classify_cycles
from artchip.sim.device import SimulatedCore
from artchip.sim.stimulus import Stimulus
from tests.hw.cores import core

ORDINARY = {
    "stacks": {"memory": "stacks"},
    "slow learning": {"beta": 0.3, "commit": "slow", "capacity": 500},
    "16 bits": {"bits": 16, "vigilance": 0.5},
    "difference": {"choice": "difference"},
    "floating": {"dynamics": "floating", "capacity": 300},
}


def refusal(*args, **options):
    with pytest.raises(InputError) as caught:
        plan(*args, **options)
    return str(caught.value)


def holding(model, nodes):
    """`model` with this many nodes, as a budget would leave it: some boxes are crossed."""
    weights = np.full((nodes, 2 * model.n_features_in_), model.format_.one)
    return model.with_nodes(weights, np.zeros(nodes, int), model.code_labels_)


@pytest.mark.parametrize("board", board_names())
@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_model_gets_a_core_that_suits_it(trained, board, kind):
    model = trained(**{"vigilance": 0.8} | ORDINARY[kind])
    planned = plan(model, board)
    check_suits(model, planned.spec)
    assert np.less_equal(astuple(planned.estimate), astuple(planned.board.resources)).all()
    assert not planned.spec.prune and planned.spec.lanes <= 8


def test_the_icebreaker_learns_in_1024_nodes(trained):
    planned = plan(trained(capacity=1024), "icebreaker")
    spec = planned.spec
    assert (spec.capacity, spec.lanes, spec.fold, spec.learning) == (1024, 4, 1, True)
    assert planned.clock_mhz * 1e6 / classify_cycles(spec, spec.rows) >= 150_000


def test_crossed_boxes_go_only_where_they_cost_speed(trained):
    model = trained(capacity=1024)
    assert not plan(model, "icebreaker").spec.crossed_boxes
    assert plan(model, "ulx3s").spec.crossed_boxes
    assert plan(trained("statlog"), "ulx3s").spec.crossed_boxes
    assert plan(holding(trained(), 600), "icebreaker").spec.crossed_boxes


def test_fastest_prunes_or_says_why_not(trained):
    planned = plan(trained(), "ulx3s", fastest=True)
    assert (planned.spec.lanes, planned.spec.prune, planned.notes) == (16, True, ())
    for model, board, reason in (
        (trained(memory="stacks"), "ulx3s", "needs tags"),
        (holding(trained(), 500), "ulx3s", "crossed boxes"),
        (trained(), "tangnano9k", "too large"),
    ):
        planned = plan(model, board, fastest=True)
        assert not planned.spec.prune and reason in planned.notes[0]
    assert "not both" in refusal(trained(), "ulx3s", lanes=4, fastest=True)


def test_wide_samples_are_folded(trained):
    assert plan(trained("statlog"), "ulx3s").spec.fold > 1
    spec = plan(SupervisedART(vigilance=0).fit(np.eye(200)[:2], [0, 1]), "ulx3s").spec
    assert spec.fold > 1 and spec.lanes > 1


def test_a_core_that_only_classifies_is_smaller(trained):
    model = trained()
    whole, small = (plan(model, "ulx3s", lanes=4, learning=learning) for learning in (True, False))
    assert small.estimate.luts < whole.estimate.luts and not small.spec.learning


def test_only_the_default_spare_nodes_give_way(trained):
    model = trained(vigilance=0.97)
    planned = plan(model, "icebreaker")
    assert planned.spec.capacity == 1024
    assert f"room for {1024 - model.n_nodes_} spare nodes" in planned.notes[0]
    cure = re.search(r"--spare-nodes (\d+)", refusal(model, "icebreaker", spare_nodes=200))
    assert plan(model, "icebreaker", spare_nodes=int(cure[1])).spec.capacity == 1024
    assert "does not fit" in refusal(trained(vigilance=0.5, capacity=1025), "icebreaker")


def test_what_a_refusal_offers_does_fit(trained):
    model = trained()
    message = refusal(model, "icebreaker")
    assert "block RAMs" in message and "up to 1,024 nodes" in message
    assert re.findall(r"or --board (\w+)", message) == ["tangnano9k", "ulx3s"]

    lanes = int(re.search(r"--lanes (\d+)", refusal(model, "tangnano9k", lanes=32))[1])
    assert plan(model, "tangnano9k", lanes=lanes).spec.lanes == lanes
    assert "does not fit" in refusal(model, "tangnano9k", lanes=lanes + 1)

    wide = SupervisedART(vigilance=0).fit(np.eye(300)[:2], [0, 1])
    assert "fewer features" in refusal(wide, "icebreaker")


@pytest.mark.parametrize("board", ["icebreaker", "tangnano9k"])
def test_the_node_budget_is_the_most_that_keeps_the_spares_and_the_speed(trained, board):
    model, most = trained(vigilance=0), node_budget(SupervisedART(), board, features=6, classes=16)
    planned = plan(holding(model, most), board)
    assert (planned.spec.capacity, planned.notes) == (most + default_spare_nodes(most), ())
    assert planned.spec.lanes > 2 and planned.spec.fold == 1
    over = plan(holding(model, most + 1), board)
    assert over.notes or over.spec.lanes < planned.spec.lanes or over.spec.fold > 1


def test_spare_nodes_that_cost_much_speed_are_pointed_out(trained):
    model = holding(trained(vigilance=0), 740)
    slow = plan(model, "icebreaker")
    spares, gain = re.search(r"--spare-nodes (\d+) .* (\d+) times", slow.notes[0]).groups()
    fast = plan(model, "icebreaker", spare_nodes=int(spares)).spec
    assert slow.spec.capacity == 740 + default_spare_nodes(740)
    assert fast.lanes / fast.fold >= int(gain) * slow.spec.lanes / slow.spec.fold


def test_a_node_budget_holds_for_stacks_and_clusters(trained):
    most = node_budget(SupervisedART(memory="stacks"), "icebreaker", features=6, classes=16)
    assert not plan(holding(trained(vigilance=0, memory="stacks"), most), "icebreaker").notes
    most = node_budget(FuzzyART(), "icebreaker", features=6, classes=0)
    assert plan(FuzzyART(capacity=most).fit(pines().X_train), "icebreaker").spec.capacity == most


@pytest.mark.parametrize("nodes", [2, 30, 200])
def test_the_reported_rate_is_the_simulated_one(nodes):
    spec = core(2, 4, (200,), 2, 2, ram_registers=False, queue=2)
    stimulus, numbers = Stimulus(spec), np.arange(nodes)
    image = Image(spec, stimulus.weights(nodes), numbers % 2, numbers, 0)
    with closing(SimulatedCore(spec)) as chip:
        chip.run(messages.load(image))
        chip.run(messages.classify(spec, stimulus.samples(41)))
    cycles = np.diff(chip.received).mean()
    assert cycles <= classify_cycles(spec, nodes // 2) <= cycles + 1


def test_a_board_can_be_a_file(trained, tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        "from dataclasses import replace\n"
        "from artchip.boards.board_ulx3s import BOARD\n"
        "from artchip.boards.family import Resources\n"
        "BOARD = replace(BOARD, name='mine', resources=Resources(24288, 56, dsps=4))\n"
    )
    assert plan(trained(), str(path)).spec.lanes == 2
    path.write_text("")
    with pytest.raises(InputError, match="must set BOARD"):
        find_board(str(path))
    with pytest.raises(InputError, match=r"is it icebreaker.*icebreaker, tangnano9k, ulx3s"):
        find_board("icebraker")
