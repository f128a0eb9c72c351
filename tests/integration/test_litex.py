"""Real firmware on a simulated RISC-V CPU, in a LiteX system that one line gave a core."""

from pathlib import Path

import numpy as np
import pytest

from artchip import SupervisedART
from artchip.hw import timing
from artchip.hw.commands import Status
from artchip.hw.sizing import size_core
from artchip.litex import add_core
from artchip.sim.integration.block import to_block
from tests.integration.soc import System, booted, compiled

ROWS, FEATURES, SIZES = 12, 24, {"lanes": 2}
RESULT = [(name, "<u4") for name in "status familiar label node overlap distance state".split()]  # noqa: SIM905

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")


def readings(count, seed):
    """Signed integers from four sources, on scales from tens to millions."""
    rng, centres = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(4, FEATURES))
    kinds = np.arange(count) % 4
    values = (centres[kinds] + rng.normal(0, 0.3, (count, FEATURES))) * np.logspace(1, 6, FEATURES)
    return values.astype(np.int32), np.array(["idle", "walk", "run", "new"])[kinds]


def c_array(kind, name, values):
    shape = "".join(f"[{size}]" for size in np.shape(values))
    text = str(np.asarray(values).tolist()).replace("[", "{").replace("]", "}")
    return f"static const {kind} {name}{shape} = {text};\n"


def assert_same(found, model, rows):
    expected = model.classify(rows)
    assert not found["status"].any()
    np.testing.assert_array_equal(model.code_labels_[found["label"]], expected.label)
    for name in "familiar", "node", "overlap", "distance":
        np.testing.assert_array_equal(found[name], getattr(expected, name))


def test_firmware_classifies_learns_saves_and_restores_as_the_model_does(tmp_path):
    (X, y), (probes, _), (lessons, labels) = readings(160, 1), readings(ROWS, 2), readings(ROWS, 3)
    known = y != "new"
    model = SupervisedART(vigilance=0.93, capacity=72).fit(X[known][:60], y[known][:60])
    model.calibrate(X[known][60:]).save(tmp_path / "model.json")
    update = SupervisedART(vigilance=0.8).fit(2 * X[:40] - 5, y[:40])
    probes[-1, 0] = np.iinfo(np.int32).min

    system = System()
    add_core(system, tmp_path / "model.json", name="crops", folder=tmp_path, **SIZES)
    system.finalize()
    tags = [[*model.code_labels_, "new"].index(label) for label in labels]
    (tmp_path / "generated.h").write_text(
        f"{system.addresses()}\n#define ROWS {ROWS}\n"
        + c_array("int32_t", "probes", probes)
        + c_array("int32_t", "lessons", lessons)
        + c_array("uint32_t", "tags", tags)
        + c_array("uint8_t", "update", list(to_block(update)))
    )
    program = compiled(Path(__file__).with_name("firmware.c"), tmp_path)
    layout = np.dtype(
        [("done", "<u4"), ("alarms", "<u4"), ("statuses", "<u4", 6), ("saved_bytes", "<u4")]
        + [("cycles", "<u4", ROWS), ("built_in", RESULT, ROWS), ("as_doubles", RESULT, 2)]
        + [(name, RESULT, ROWS) for name in ("lessons", "restored", "updated")]
        + [("saved", "u1", 8000)]
    )
    (report,) = booted(system.verilog(), program, layout.itemsize // 4, 4_000_000).view(layout)

    latency = timing.classify_latency(size_core(model, **SIZES), -(-model.n_nodes_ // 2))
    print(f"Cycles from raw values to label, {latency} of them in the core:", report["cycles"])
    assert not report["statuses"].any()
    assert_same(report["built_in"], model, probes)
    assert_same(report["as_doubles"], model, probes[:2])
    assert_same(report["updated"], update, probes)
    assert report["cycles"].max() < 2000

    outcomes = model.learn(lessons, labels).outcome
    assert [Status(x).name.lower() for x in report["lessons"]["status"]] == list(outcomes)
    assert report["saved"][: report["saved_bytes"]].tobytes() == to_block(model)
    assert_same(report["restored"], model, probes)
    assert 0 < report["alarms"] == (report["restored"]["distance"] > model.radius_).sum()
