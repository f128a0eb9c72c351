"""The driver and the simulated Verilog, over a line that fails."""

import numpy as np
import pytest

from artchip import connect
from artchip.errors import CheckError, InputError
from artchip.host.errors import ChipResetError, ChipRestartError, LinkError
from artchip.host.serial_link import SerialLink
from artchip.hw import messages, timing
from artchip.hw.commands import Op
from artchip.hw.link_protocol import DEFAULT_BAUD, HEADER, frame_records, framed, link_rate
from artchip.hw.sizing import as_on_core
from artchip.sim.reference import Reference, differing
from artchip.sim.stimulus import Stimulus
from artchip.sim.virtual_board import CLOCK_HZ
from tests.host.rig import NAMES, assert_same, noise, rows, spec_of, trained

X, Y = rows(300, seed=1)


@pytest.fixture
def line(line_to):
    return line_to("stacks")


@pytest.fixture
def chip(line):
    return connect(line, trained("stacks"))


def taught(chip, X, y):
    model = as_on_core(trained("stacks"), chip.spec)
    return model.partial_fit(X, y) if len(X) else model


def rows_learned(chip, error, X=X, y=Y):
    """How many rows the chip holds the effect of, which must be what the error allows."""
    weights = chip.read_model().weights_
    allowed = range(error.done, error.done + error.unsure + 1)
    counts = [n for n in allowed if np.array_equal(taught(chip, X[:n], y[:n]).weights_, weights)]
    assert counts and f"first {error.done:,} are learned" in str(error)
    return counts[0]


@pytest.mark.parametrize("seed", range(4))
def test_noise_changes_no_result(line, seed):
    line.down, line.up = noise(seed, 0.004), noise(100 + seed, 0.004)
    link, stimulus = SerialLink(line, timeout=1e4), Stimulus(line.spec, seed)
    many = messages.learn(line.spec, stimulus.samples(400), stimulus.labels(400))
    commands = messages.Commands.join([stimulus.commands(300), many, stimulus.commands(300)])
    assert not len(differing(commands, Reference(line.spec).run(commands), link.run(commands)))
    assert link.session.resent > 10


def test_every_frame_twice(line, chip):
    line.down = lambda sent: 2 * sent
    model = taught(chip, X[:0], Y[:0])
    assert_same(chip.learn(X, Y), model.learn(X, Y))
    assert_same(chip.read_model(), model)


def test_stale_bytes_of_an_earlier_program(line, chip):
    def die():
        raise KeyboardInterrupt

    line.at(9000, die)
    with pytest.raises(KeyboardInterrupt):
        chip.classify(X)
    line.write(framed(HEADER.pack(Op.CLEAR, 0, 0, 0))[:-3])
    model = trained("stacks", vigilance=0.7)
    assert_same(connect(line, model).classify(X[::-1]), model.classify(X[::-1]))


def test_after_ctrl_c_results_go_to_their_own_rows(line, chip):
    def interrupt():
        raise KeyboardInterrupt

    line.at(9000, interrupt)
    with pytest.raises(KeyboardInterrupt, match="had answered"):
        chip.learn(X, Y)
    assert_same(chip.classify(X), chip.read_model().classify(X))


def test_resets_do_not_disturb_classifying_or_loading(line, chip):
    model = taught(chip, X, Y)
    for work in lambda: chip.load(model), lambda: assert_same(chip.classify(X), model.classify(X)):
        line.at(9000, line.pins.reset)
        work()
    assert_same(chip.read_model(), model)


def test_a_reset_between_batches_goes_unnoticed(line, chip):
    chip.learn(X[:50], Y[:50])
    line.pins.reset()
    chip.learn(X[50:], Y[50:])
    assert_same(chip.read_model(), taught(chip, X, Y))


def test_a_reset_while_learning_recovers_or_says_what_was_learned(line, chip):
    torn = 0
    for moment in range(500, 21_000, 1700):
        chip.load(trained("stacks"))
        line.at(moment, line.pins.reset)
        try:
            chip.learn(X[:120], Y[:120])
            assert_same(chip.read_model(), taught(chip, X[:120], Y[:120]))
        except ChipResetError as error:
            assert error.unsure <= frame_records(chip.spec, Op.LEARN)
            rows_learned(chip, error)
            torn += 1
    assert 0 < torn < 13


def test_a_cut_line_times_out_and_keeps_only_the_classes_that_may_have_arrived(line, chip):
    X, y = rows(900, seed=2)
    y[10], y[-1] = "yew", "fir"
    line.at(20_000, line.cut)
    with pytest.raises(LinkError, match="no answer") as caught:
        chip.learn(X, y)
    assert 5 < line.now() < 6 and caught.value.done > 10
    line.mend()
    rows_learned(chip, caught.value, X, y)
    assert chip.read_model().code_labels_[3:].tolist() == ["yew"]


@pytest.mark.parametrize("while_cut", [False, True])
def test_a_power_cycle_is_an_error_until_the_next_load(line, chip, while_cut):
    line.at(12_000, line.pins.power_cycle)
    if while_cut:
        line.at(11_000, line.cut)
        with pytest.raises(LinkError, match="no answer"):
            chip.learn(X, Y)
        line.mend()
    with pytest.raises(ChipRestartError, match=r"lost power.*first 0 are learned"):
        chip.learn(X, Y)
    for refused in lambda: chip.classify(X), lambda: chip.learn(X, Y), chip.read_model:
        with pytest.raises(ChipRestartError, match="load it again"):
            refused()
    chip.load(trained("stacks"))
    assert_same(chip.classify(X), trained("stacks").classify(X))


def test_clearing_after_a_power_cycle_keeps_the_vigilance(line, chip):
    line.pins.power_cycle()
    chip.clear()
    fresh = trained("stacks").with_nodes([], [], [], max_classes=chip.spec.classes)
    assert_same(chip.learn(X, Y), fresh.learn(X, Y))


def test_another_core_on_the_same_port_is_refused(line, chip, lines, monkeypatch):
    monkeypatch.setattr(line, "pins", lines(spec_of("tags")).renewed().pins)
    for _ in range(2):
        with pytest.raises(CheckError, match="another core"):
            chip.load(trained("stacks"))


def test_a_failed_load_leaves_the_chip_empty_or_as_it_was(line, chip):
    old = trained("stacks")
    new = old.with_nodes([], [], []).partial_fit(X[::-1], Y[::-1])
    found = set()
    for moment in 0, 2000, 6000, 12_000:
        chip.load(old)
        line.at(moment, line.cut) if moment else line.cut()
        with pytest.raises(LinkError):
            chip.load(new)
        line.mend()
        found.add(chip.read_model().n_nodes_)
        if chip.read_model().n_nodes_:
            assert_same(chip.classify(X), old.classify(X))
            continue
        with pytest.raises(InputError, match="empty"):
            chip.classify(X)
        with pytest.raises(InputError, match="load was cut short"):
            chip.learn(X[:1], NAMES[-1:])
        assert NAMES[-1] not in chip.read_model().code_labels_
    assert found == {0, old.n_nodes_}


def test_the_driver_keeps_the_line_busy(line_to):
    """Counted in cycles. WRITE leaves the core time even at the four cycles a bit used here."""
    line = line_to("tags")
    link, stimulus = SerialLink(line), Stimulus(line.spec)
    start, commands = line.cycles, messages.write(line.spec, stimulus.weights(1500), 0, 0)
    link.run(commands)
    rate = len(commands) * CLOCK_HZ / (line.cycles - start)
    assert 0.97 < rate / link_rate(line.spec, DEFAULT_BAUD, Op.WRITE) < 1


def test_the_cycle_counter_confirms_the_timing_formulas(line_to):
    model = trained()
    chip, rows_in_use = connect(line_to("tags"), model), -(-model.n_nodes_ // 2)
    measured = chip.measure(X[:5])
    assert measured.latency_cycles == timing.classify_latency(chip.spec, rows_in_use)
    assert measured.cycles_per_classify == timing.classify_cycles(chip.spec, rows_in_use)
    assert measured.clock_hz == CLOCK_HZ
