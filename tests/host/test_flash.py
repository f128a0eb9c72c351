"""The flash store's Verilog, with the simulated flash on its pins and the driver on its line."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from artchip import connect, load
from artchip.errors import CheckError, InputError
from artchip.host.contents import read_image
from artchip.host.errors import ChipRestartError
from artchip.host.serial_link import SerialLink
from artchip.host.session import Request
from artchip.hw import messages
from artchip.hw.commands import Op, Status
from artchip.hw.flash.contents import BuiltIn, described, save_bytes
from artchip.hw.flash.layout import BUILT_IN, NOTES_BYTES, SECTOR
from artchip.hw.image import Image
from artchip.hw.link_protocol import LinkOp
from artchip.sim.power_cuts import cut_saves
from artchip.sim.reference import Reference, differing
from artchip.sim.stimulus import Stimulus
from artchip.sim.virtual_board import REGION
from artchip.workflows.teaching import Lesson, teach
from tests.host.rig import assert_same, noise, rows, trained

X, Y = rows(60, classes=5, seed=7)
SAVE = messages.Commands.of(Op.SAVE)


@pytest.fixture
def line(board_with_flash):
    return board_with_flash("stacks")


def after_power_cut(line):
    line.pins.power_cycle()
    return connect(line.reopened()).read_model()


def taught(line, count=None):
    chip = connect(line)
    chip.learn(X[:count], Y[:count])
    return chip


@pytest.mark.parametrize("memory", ["lifelong", "stacks"])
def test_a_lesson_outlasts_the_power_with_its_names(board_with_flash, memory):
    line = board_with_flash(memory)
    assert_same(connect(line).read_model(), trained(memory))
    model = trained(memory, input_range=(-5, 300)).calibrate(rows(60, seed=8)[0])
    lesson = Lesson(X, Y, ["elm"])
    result = teach(model, lesson, lambda *_: None, lambda model: connect(line, model))
    found = after_power_cut(line)
    assert result.saved and "fir" in found.classes_
    assert_same(found, result.model)
    assert_same(found, model.forget("elm").partial_fit(X, Y))
    assert (found.vigilance_, found.radius_) == (model.vigilance_, model.radius_)
    assert_same(connect(line).learn(X, Y), model.learn(X, Y))
    line.pins.power_cycle()
    assert_same(connect(line).classify(X), result.model.classify(X))
    assert not line.storage.flash.state["ignored"]


@pytest.mark.parametrize("memory", ["lifelong", "stacks"])
def test_other_commands_pass_through_and_a_save_is_as_documented(board_with_flash, memory):
    line = board_with_flash(memory)
    link, layout = SerialLink(line), line.storage.layout
    commands = Stimulus(line.spec).commands(150)
    commands = commands[~np.isin(commands.op, [Op.SAVE, Op.REVERT])]
    expected = Reference(line.spec, Image.of(trained(memory), line.spec)).run(commands)
    assert not len(differing(commands, expected, link.run(commands)))
    line.pins.power_cycle()
    link = SerialLink(line)
    link.run(messages.learn(line.spec, Stimulus(line.spec).samples(90), np.arange(90) % 6))
    answer = link.run(SAVE)
    assert not any(column.any() for column in answer.columns().values())
    content = save_bytes(layout, read_image(line.spec, link.run), BUILT_IN)
    assert line.storage.flash.cells[layout.slot(0) :][: len(content)].tobytes() == content


def test_saves_go_round_the_slots_and_touch_nothing_else(line):
    flash, layout, chip = line.storage.flash, line.storage.layout, connect(line)
    before = flash.cells[: layout.slot(0)].copy()
    for count in range(2 * layout.slots + 1):
        chip.set_vigilance(0.5 + count / 50)
        line.pins.press("save")
        line.settle()
        if count % 3 == 1:
            assert after_power_cut(line).vigilance_ == pytest.approx(0.5 + count / 50, abs=0.003)
            chip = connect(line)
    assert np.array_equal(flash.cells[: layout.slot(0)], before)
    assert flash.erases[flash.erases > 0].tolist() == [3] + [2] * (layout.slots - 1)


def test_a_host_can_write_only_among_the_notes(line):
    link, flash = SerialLink(line), line.storage.flash
    before = flash.cells.copy()
    for address in 0, line.storage.layout.built_in, 0xFFF000:
        for op, content in (LinkOp.ERASE_NOTE, b""), (LinkOp.WRITE_NOTE, bytes(8)):
            link.exchange([Request(op, address.to_bytes(3) + content)])
    changed = np.flatnonzero(flash.cells != before) - REGION.start
    assert len(changed) and changed.min() >= 0 and changed.max() < NOTES_BYTES


@pytest.mark.parametrize("by", ["command", "pin"])
def test_returning_to_the_built_in_model(line, by):
    chip = taught(line)
    chip.save()
    if by == "pin":
        line.pins.press("revert")
        line.settle()
        with pytest.raises(ChipRestartError):
            chip.classify(X)
    assert_same(chip.attach(trained("stacks")) if by == "pin" else chip.revert(), trained("stacks"))
    assert_same(chip.classify(X), trained("stacks").classify(X))
    assert_same(after_power_cut(line), trained("stacks"))


def test_a_save_by_pin_has_the_names_of_what_is_loaded(line):
    other = trained("stacks").with_nodes([], [], []).partial_fit(X[::-1], Y[::-1])
    connect(line, other)
    line.pins.press("save")
    line.settle()
    # More descriptions than there are notes, none of them saved.
    chip = connect(line)
    for name in range(15):
        chip.load(other.with_nodes([], [], [name]))
    assert_same(after_power_cut(line), other)


def test_a_class_taught_with_no_host_is_unnamed_and_rescued(line, data_folder):
    SerialLink(line).run(messages.learn(line.spec, np.array([[1, 2, 3]]), 4))
    line.pins.press("save")
    line.settle()
    line.pins.power_cycle()
    with pytest.warns(UserWarning, match=r"were saved to.*unnamed-4"):
        connect(line, trained("stacks"))
    (path,) = data_folder.rglob("*.json")
    assert load(path).classes_.tolist() == ["ash", "elm", "oak", "unnamed-4"]


def test_half_a_load_is_never_saved(line):
    link = SerialLink(line)
    link.run(messages.Commands.of(Op.LOAD))
    assert link.run(SAVE).status == Status.LOADING
    line.pins.press("save")
    line.settle()
    assert_same(after_power_cut(line), trained("stacks"))


def test_another_build_s_saves_and_damaged_ones_are_passed_over(line):
    flash, layout = line.storage.flash, line.storage.layout
    chip = taught(line, 5)
    chip.save()
    first = chip.read_model()
    chip.learn(X, Y)
    chip.save()
    flash.cells[layout.slot(1) + 40] ^= 4
    other = replace(layout, build=layout.build + 1)
    flash.program(layout.slot(2), save_bytes(other, Image.empty(line.spec), BUILT_IN))
    flash.program(layout.slot(3), bytes(SECTOR))
    assert_same(after_power_cut(line), first)
    assert BuiltIn.of(first, line.spec, REGION).layout.build != layout.build


def test_a_protected_flash_fails_the_save_and_nothing_else(line):
    line.storage.flash.state["protected"] = 1
    chip = taught(line)
    with pytest.raises(CheckError, match="write-protected"):
        chip.save()
    with pytest.raises(InputError, match="does not hold the names"):
        connect(line)
    model = trained("stacks").partial_fit(X, Y)
    assert_same(connect(line.reopened(), model, load=False).classify(X), model.classify(X))


def test_a_blank_flash_leaves_the_core_working(line):
    line.storage.flash.cells[:] = 0xFF
    line.pins.power_cycle()
    chip = connect(line, trained("stacks"))
    with pytest.raises(CheckError, match="without the built-in"):
        chip.revert()
    chip.save()
    assert_same(after_power_cut(line), trained("stacks"))


def test_resets_and_noise_lose_no_save(line):
    chip = taught(line, 5)
    for moment in 3000, 30_000, 60_000, 90_000:
        chip.learn(X[moment % 7 :][:9], Y[moment % 7 :][:9])
        line.down, line.up = noise(moment, 0.002), noise(moment + 1, 0.002)
        line.at(moment, line.pins.reset)
        chip.save()
        model = chip.read_model()
        line.mend()
        line.pins.power_cycle()
        line.at(moment // 10, line.pins.reset)
        chip = connect(line)
        assert_same(chip.read_model(), model)


def test_a_chip_without_flash_says_so(line_to):
    line = line_to("tags")
    chip = connect(line, trained())
    for work in chip.save, chip.revert:
        with pytest.raises(InputError, match="no flash store"):
            work()
    with pytest.raises(InputError, match="does not hold the names"):
        connect(line)


def test_a_power_cut_leaves_the_last_save_or_the_one_before(line):
    counts = cut_saves(line.pins, line.storage, 25, seed=1)
    assert len({doing for doing, _ in counts}) >= 4
    assert {kept for _, kept in counts} == {"old", "new"}


def test_version_1_of_the_format(line):
    """The fixture has the bytes at each address of a board that was taught and saved."""
    fixture = json.loads((Path(__file__).parents[1] / "fixtures/flash_v1.json").read_text())
    layout = replace(line.storage.layout, build=fixture["build"])
    note, save = (bytes.fromhex(fixture[name]) for name in ("note", "save"))
    assert [layout.note(fixture["mark"]), layout.slot(0)] == fixture["addresses"]
    assert described(layout, note).code_labels_.tolist() == fixture["labels"]
    nodes = (np.array(fixture[name]) for name in ("weights", "tags", "numbers"))
    assert (
        save_bytes(layout, Image(line.spec, *nodes, *fixture["thresholds"]), fixture["mark"])
        == save
    )
