"""The header's driver, compiled for this machine, on a simulated core's Wishbone port."""

import ctypes
import warnings
import zlib

import numpy as np
import pytest

from artchip import SupervisedART
from artchip.hw.commands import Op, Status
from artchip.hw.sizing import as_on_core, size_core
from artchip.model.scaling import SaturationWarning
from artchip.sim.integration import write_folder
from artchip.sim.integration.block import to_block
from artchip.sim.jit.simulator import Simulator
from tests.integration.folders import LIFELONG, compile_c

SOURCE = """
#include <stdint.h>
uint32_t (*get)(uint32_t);
void (*put)(uint32_t, uint32_t);
#define CORE_READ(base, offset) get((uint32_t)(base) + (offset))
#define CORE_WRITE(base, offset, value) put((uint32_t)(base) + (offset), value)
#include "core.h"

static struct core_chip chip;
typedef struct core_result result;
uint32_t attach(uint32_t (*reader)(uint32_t), void (*writer)(uint32_t, uint32_t)) {
    get = reader, put = writer;
    return core_open(&chip, 0);
}
void classify(const double *x, result *out) { *out = core_classify(&chip, x); }
void learn(const double *x, uint32_t tag, result *out) { *out = core_learn(&chip, x, tag); }
uint32_t run(enum core_op op, uint32_t *data) { return core_run(0, op, 0, 0, data).status; }
uint32_t forget(uint32_t tag) { return core_forget(&chip, tag); }
void name(uint32_t tag, const char *text) { core_name(&chip, tag, text); }
uint32_t save(uint8_t *block, uint32_t room, uint32_t *size) {
    return core_save(&chip, block, room, size);
}
uint32_t restore(const uint8_t *block, uint32_t room) { return core_restore(&chip, block, room); }
"""
TIMEOUT, WRONG_CORE, DAMAGED, NO_ROOM = range(16, 20)
FIELDS = ["status", "familiar", "label", "node", "overlap", "distance", "state"]
Reader = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_uint32)
Writer = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint32)

X = np.random.default_rng(0).normal(size=(60, 7)) * np.logspace(-2, 4, 7)
Y = np.array(["oats", "maïs", "rye"])[np.digitize(X[:, 0], [-0.005, 0.005])]
# Seven features in five parts leave one part half empty and one wholly.
CORES = {
    "lifelong": (LIFELONG | {"bits": 11, "frac_bits": 2}, {"fold": 5, "ports": "parts"}),
    "stacks": ({"memory": "stacks", "bits": 5}, {"crossed_boxes": False, "spare_nodes": 24}),
}

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")


class Firmware:
    def __init__(self, folder, settings, options):
        self.settings = {"vigilance": 0.6} | settings
        model = SupervisedART(**self.settings).fit(X[:30], Y[:30]).calibrate(X[30:])
        self.spec = size_core(model, 2, spare_classes=1, **options)
        self.built_in = as_on_core(model, self.spec)
        files = write_folder(model, self.spec, folder, name="core", bus="wishbone")
        self.core, self.refusals = Simulator(files["verilog"].read_text()), 0
        self.c = ctypes.CDLL(str(compile_c(SOURCE, folder / "driver.so", "-shared", "-fPIC")))
        self.core.reset()
        assert self.attach(self.access) == Status.OK

    def attach(self, read):
        self._bus = Reader(read), Writer(self.access)
        return self.c.attach(*self._bus)

    def access(self, offset, value=None):
        given = {
            "cyc": 1,
            "adr": offset // 4,
            "sel": 15,
            "we": value is not None,
            "dat": value or 0,
        }
        for name, level in given.items():
            self.core.port(f"wb_{name}_i")[0] = level
        self.refusals += not self.core.play("wb_stb_i", [1, 1], "wb_ack_o")[1]
        return int(self.core.port("wb_dat_o")[0])

    def each(self, function, rows, *tags):
        found = np.zeros((len(rows), len(FIELDS)), np.uint32)
        for row, out, *tag in zip(rows, found, *tags, strict=True):
            function(row.ctypes, *tag, out.ctypes)
        return dict(zip(FIELDS, found.T, strict=True))

    def save(self, room=10_000):
        block, size = ctypes.create_string_buffer(room), ctypes.c_uint32()
        return self.c.save(block, room, ctypes.byref(size)) or block.raw[: size.value]

    def restore(self, block):
        return self.c.restore(block, len(block))

    def assert_classifies_as(self, model, rows):
        found, expected = self.each(self.c.classify, rows), model.classify(rows)
        np.testing.assert_array_equal(model.code_labels_[found["label"]], expected.label)
        for name in "familiar", "node", "overlap", "distance":
            np.testing.assert_array_equal(found[name], getattr(expected, name))
        assert not found["status"].any() and not self.refusals


@pytest.fixture(scope="module", params=CORES)
def built(request, tmp_path_factory):
    with warnings.catch_warnings(action="ignore", category=SaturationWarning):
        firmware = Firmware(tmp_path_factory.mktemp("driver"), *CORES[request.param])
    assert firmware.save() == to_block(firmware.built_in)
    return firmware


@pytest.fixture
def firmware(built):
    assert built.attach(built.access) == built.restore(to_block(built.built_in)) == Status.OK
    return built


def test_it_classifies_learns_and_forgets_as_the_model_does(firmware):
    model = as_on_core(firmware.built_in, firmware.spec)
    firmware.assert_classifies_as(model, X[20:40])
    labels = np.where(np.arange(10) % 3, Y[40:50], "new")
    expected = model.learn(X[40:50], labels)
    tags = [model.code_labels_.tolist().index(label) for label in labels]
    found = firmware.each(firmware.c.learn, X[40:50], tags)
    assert [Status(status).name.lower() for status in found["status"]] == list(expected.outcome)
    firmware.c.name(tags[0], b"new")
    assert firmware.c.forget(1) == Status.OK
    model.forget(model.code_labels_[1])
    firmware.assert_classifies_as(model, X[40:])
    assert firmware.save() == to_block(model)


def test_a_reading_past_the_fence_is_unfamiliar_though_the_core_cannot_tell(firmware):
    model = firmware.built_in
    anywhere = model.format_.input_norm
    model = model.with_nodes(model.weights_, model.node_codes_, model.code_labels_, radius=anywhere)
    assert firmware.restore(to_block(model)) == Status.OK
    rows = np.repeat(X[:1], 4, axis=0)
    least, most = (end[2] for end in model.coding_.scaling.fence)
    rows[:, 2] = least, most, np.nextafter(least, -np.inf), np.nextafter(most, np.inf)
    assert model.classify(rows).familiar.tolist() == [True, True, False, False]
    firmware.assert_classifies_as(model, rows)
    rows[0, 0] = np.nan
    assert firmware.each(firmware.c.classify, rows[:1])["status"] == Status.BAD_RANGE


def test_another_model_brings_its_own_scaling_and_names(firmware):
    update = SupervisedART(**firmware.settings).fit(3 * X[45:] + 1, np.char.upper(Y[45:]))
    assert firmware.restore(to_block(update) + b"\xff" * 9) == Status.OK
    firmware.assert_classifies_as(update, 3 * X[:20] + 1)
    assert firmware.save() == to_block(update)
    assert firmware.save(len(to_block(update)) - 1) == NO_ROOM


def test_a_block_that_cannot_be_restored_changes_nothing(firmware):
    def other(rows=X, labels=Y, **settings):
        return to_block(SupervisedART(**firmware.settings | settings).fit(rows, labels))

    def resealed(body):
        body = body[:4] + (len(body) + 4).to_bytes(4, "little") + body[8:]
        return body + zlib.crc32(body).to_bytes(4, "little")

    good = to_block(firmware.built_in)
    flipped = [good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :] for at in range(len(good))]
    cut = [good[:size] for size in range(len(good))]
    assert {firmware.restore(block) for block in flipped + cut} == {DAMAGED}
    assert firmware.restore(resealed(good[:40])) == firmware.restore(resealed(good[:-5])) == DAMAGED
    assert firmware.restore(other(bits=6)) == firmware.restore(other(X[:, 1:])) == WRONG_CORE
    if firmware.spec.lifelong:
        assert firmware.restore(other(capacity=8)) == WRONG_CORE
    else:
        assert firmware.restore(other(vigilance=1)) == NO_ROOM
    assert firmware.restore(other(X[:5], list("abcde"))) == NO_ROOM
    assert firmware.restore(other(X[:2], ["a", "b" * 48])) == NO_ROOM
    if not firmware.spec.crossed_boxes:
        crossed = firmware.built_in.with_nodes(np.full((1, 14), 31), [0], ["a"])
        assert firmware.restore(to_block(crossed)) == WRONG_CORE
    assert firmware.save() == good


def test_a_threshold_is_never_cut_short(firmware):
    data = np.zeros(-(-firmware.spec.node_bits // 32), np.uint32)
    assert firmware.c.run(Op.SET_LEVEL, data.ctypes) == Status.OK
    data[-1] = 1 << 31
    assert firmware.c.run(Op.SET_LEVEL, data.ctypes) == Status.BAD_RANGE
    assert firmware.c.run(Op.SET_LEVEL, None) == Status.BAD_RANGE


def test_the_driver_gives_up_on_a_core_that_stays_busy(firmware):
    assert firmware.attach(lambda offset: 0xFFFFFFFF) == WRONG_CORE
    assert firmware.each(firmware.c.classify, X[:1])["status"] == TIMEOUT
    assert firmware.save() == firmware.restore(to_block(firmware.built_in)) == TIMEOUT
