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
from bench.boards import points
from tests.hw.cores import core

ORDINARY = {
    "stacks": {"memory": "stacks"},
    "slow learning": {"beta": 0.3, "commit": "slow", "capacity": 500},
    "16 bits": {"bits": 16, "vigilance": 0.5},
    "difference": {"choice": "difference"},
    "floating": {"dynamics": "floating", "capacity": 300},
    "lifelong": {"dynamics": "lifelong"},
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
    planned = plan(trained(capacity=1024), "icebreaker", flash=False)
    spec = planned.spec
    assert (spec.capacity, spec.lanes, spec.fold, spec.learning) == (1024, 2, 1, True)
    assert planned.clock_mhz * 1e6 / classify_cycles(spec, spec.rows) >= 70_000


def test_crossed_boxes_go_only_where_they_cost_speed(trained):
    model = trained(capacity=1024)
    assert not plan(model, "ulx3s", fastest=True).spec.crossed_boxes
    assert plan(model, "ulx3s").spec.crossed_boxes
    assert plan(trained("statlog"), "ulx3s").spec.crossed_boxes
    assert plan(holding(trained(), 600), "icebreaker").spec.crossed_boxes


def test_fastest_prunes_or_says_why_not(trained):
    assert "--no-flash" in plan(trained(), "ulx3s", fastest=True).notes[0]
    planned = plan(trained(), "ulx3s", fastest=True, flash=False)
    assert (planned.spec.lanes, planned.spec.prune, planned.notes) == (16, True, ())
    for model, board, reason in (
        (trained(memory="stacks"), "ulx3s", "needs tags"),
        (holding(trained(), 500), "ulx3s", "crossed boxes"),
        (trained(), "tangnano9k", "too large"),
    ):
        planned = plan(model, board, fastest=True)
        assert not planned.spec.prune and reason in planned.notes[0]
    assert "not both" in refusal(trained(), "ulx3s", lanes=4, fastest=True)


def test_logic_does_not_grow_with_the_features():
    narrow, wide = (plan(points(8, features), "ulx3s", lanes=1) for features in (48, 960))
    assert wide.spec.transfers == wide.spec.fold >= 20
    assert wide.estimate.luts < 1.2 * narrow.estimate.luts


def test_the_fastest_core_for_wide_samples_is_chained():
    spec = plan(points(576, 256, capacity=576, choice="difference"), "ulx3s", fastest=True).spec
    assert spec.lanes > 16 and spec.chains and classify_cycles(spec, spec.rows) == 384
    asked = plan(points(64, 64), "ulx3s", lanes=32, flash=False)
    assert asked.spec.chains and not asked.notes
    assert "hours" in plan(points(64, 2), "ulx3s", lanes=32).notes[0]


def test_the_fastest_lifelong_core_is_in_lut_ram(trained):
    spec = plan(trained(dynamics="lifelong", capacity=256), "ulx3s", fastest=True).spec
    assert (spec.lanes, spec.fold, spec.lut_ram) == (32, 1, True)
    most = node_budget(SupervisedART(dynamics="lifelong"), "icebreaker", 6, 16, spare_nodes=0)
    planned = plan(trained(dynamics="lifelong", capacity=most), "icebreaker")
    assert most >= 256 and planned.flash and planned.spec.lifelong


def test_the_icebreaker_takes_to_spram_only_when_block_ram_runs_out():
    hundred = plan(points(48, 100, capacity=48), "icebreaker")
    assert hundred.flash and hundred.preloaded
    digits = points(128, 784, bits=4, capacity=128)
    planned = plan(digits, "icebreaker")
    assert planned.flash and not planned.preloaded and "SPRAM" in planned.notes[0]
    assert "does not fit" in refusal(digits, "icebreaker", flash=False)
    assert "up to 1" in refusal(points(200, 784, bits=4), "icebreaker")


def test_lessons_are_kept_unless_the_user_or_the_board_says_no(trained):
    model = trained(capacity=768)
    slow, fast = (plan(model, "icebreaker", flash=flash) for flash in (True, False))
    assert slow.flash and not fast.flash and slow.spec.lanes < fast.spec.lanes
    assert "--no-flash" in slow.notes[0]
    large = plan(points(400, 200), "ulx3s")
    assert not large.flash and "forgets its lessons" in large.notes[0]
    assert not plan(model, "versa_ecp5").flash


def test_a_core_for_the_user_s_design_has_no_link(trained):
    model = trained("statlog")
    bare, linked = (plan(model, "ulx3s", lanes=2, link=link) for link in (False, True))
    assert (bare.spec.ports, linked.spec.ports, bare.flash) == ("whole", "parts", False)
    assert f"{bare.estimate.luts:,} of 83,640 LUTs" in bare.summary()
    assert bare.estimate.brams == linked.estimate.brams - 2


def test_a_core_that_only_classifies_is_smaller(trained):
    model = trained()
    whole, small = (plan(model, "ulx3s", lanes=4, learning=learning) for learning in (True, False))
    assert small.estimate.luts < whole.estimate.luts and not small.spec.learning


def test_only_the_default_spare_nodes_give_way(trained):
    model, board = trained(vigilance=0.97), "icebreaker"
    planned = plan(model, board, flash=False)
    assert planned.spec.capacity == 1024
    assert f"room for {1024 - model.n_nodes_} spare nodes" in planned.notes[0]
    cure = re.search(r"--spare-nodes (\d+)", refusal(model, board, spare_nodes=200, flash=False))
    assert plan(model, board, spare_nodes=int(cure[1]), flash=False).spec.capacity == 1024
    assert "does not fit" in refusal(trained(vigilance=0.5, capacity=1025), board, flash=False)


def test_what_a_refusal_offers_does_fit(trained):
    model = trained()
    message = refusal(model, "icebreaker", flash=False)
    assert "block RAMs" in message and "up to 1,024 nodes" in message
    assert re.findall(r"or --board (\w+)", message) == ["tangnano9k", "ulx3s"]

    lanes = int(re.search(r"--lanes (\d+)", refusal(model, "tangnano9k", lanes=32))[1])
    assert plan(model, "tangnano9k", lanes=lanes).spec.lanes == lanes
    assert "does not fit" in refusal(model, "tangnano9k", lanes=lanes + 1)
    assert "fewer features" in refusal(points(2, 1000, bits=16), "ice40_hx8k_b_evn")


@pytest.mark.parametrize("board", ["icebreaker", "tangnano9k"])
def test_the_node_budget_is_the_most_that_keeps_the_spares_and_the_speed(trained, board):
    model, most = trained(vigilance=0), node_budget(SupervisedART(), board, features=6, classes=16)
    planned = plan(holding(model, most), board)
    assert planned.spec.capacity == most + default_spare_nodes(most)
    assert planned.flash and planned.preloaded and "spare" not in str(planned.notes)
    over = plan(holding(model, most + 1), board)
    slower = over.spec.lanes * planned.spec.fold < planned.spec.lanes * over.spec.fold
    assert slower or "spare" in str(over.notes)


def test_a_node_budget_gives_up_the_flash_where_no_node_fits_beside_it():
    network = SupervisedART(dynamics="lifelong", bits=16)
    most = node_budget(network, "icebreaker", features=200, classes=4, spare_nodes=0)
    model = network.set_params(capacity=most).fit(np.eye(4, 200), range(4))
    planned = plan(model, "icebreaker")
    assert planned.spec.capacity == most and "forgets its lessons" in planned.notes[0]


def test_spare_nodes_that_cost_much_speed_are_pointed_out(trained):
    model = holding(trained(vigilance=0), 740)
    slow = plan(model, "icebreaker")
    spares, gain = re.search(r"--spare-nodes (\d+) .* (\d+) times", slow.notes[0]).groups()
    fast = plan(model, "icebreaker", spare_nodes=int(spares)).spec
    assert slow.spec.capacity == 740 + default_spare_nodes(740)
    assert fast.lanes / fast.fold >= int(gain) * slow.spec.lanes / slow.spec.fold


def test_a_node_budget_holds_for_stacks_and_clusters(trained):
    most = node_budget(SupervisedART(memory="stacks"), "icebreaker", features=6, classes=16)
    planned = plan(holding(trained(vigilance=0, memory="stacks"), most), "icebreaker")
    assert planned.flash and "spare" not in str(planned.notes)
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
