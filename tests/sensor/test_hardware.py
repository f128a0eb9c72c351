"""The emitted Verilog of the front end, against the model."""

from contextlib import closing

import numpy as np
import pytest

from artchip import SupervisedART
from artchip.errors import InputError
from artchip.host.chip import Chip
from artchip.hw.commands import Status
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.sensor.core import SensorCore, step_cycles
from artchip.hw.sensor.pins import STROBE_CYCLES, SensorPins
from artchip.hw.sensor.program import Program
from artchip.hw.sizing import size_core
from artchip.hw.verilog import FlatPorts, to_verilog
from artchip.model.scaling import on_grid
from artchip.model.sensor.front_end import FrontEnd
from artchip.sim.jit.simulator import Simulator
from artchip.sim.sensor import SimulatedSensor

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")


def wild(window, hop, channels, size, windows=60):
    """Loudness and offset change at every window, up to both rails."""
    rng, steps = np.random.default_rng(window), window + hop * (windows - 1)
    gains = size ** rng.uniform(-0.1, 1.1, (2, steps // window + 1, channels)).repeat(window, 1)
    values = gains[0, :steps] * rng.normal(size=(steps, channels)) + (gains[1, :steps] - 9) / 4
    values[:window], values[-window:] = -size, 0
    return np.rint(values).clip(-size, size - 1).astype(int)


def fitted(values, window, hop, bits=8, keep=slice(None)):
    """Its range holds only the middle windows, so that others saturate or are far."""
    front_end = FrontEnd.suiting(values, window, hop)
    front_end = front_end.keeping(range(len(front_end.features))[keep])
    X = front_end.transform(values)
    low, high = np.quantile(X, [0.04, 0.96], axis=0)
    model = SupervisedART(1, bits=bits, input_range=on_grid((low, high + 1), bits))
    model.fit(X[:9], np.arange(9) % 3).front_end_ = front_end
    return model, X


CASES = {
    "every statistic, in padded parts": (70, 24, 1, 1 << 15, 8, {"fold": 7, "ports": "parts"}),
    "no window": (1, 1, 3, 1 << 22, 12, {}),
    "skipped steps": (5, 9, 2, 100, 3, {"fold": 12, "ports": "parts"}),
}


@pytest.mark.parametrize("case", CASES)
def test_raw_samples_give_the_models_codes_and_decisions_at_the_stated_rate(case):
    window, hop, channels, size, bits, shape = CASES[case]
    values = wild(window, hop, channels, size)
    model, X = fitted(values, window, hop, bits)
    spec, starts = size_core(model, 1, spare_nodes=60, **shape), hop * np.arange(len(X))
    with closing(SimulatedSensor(model, spec)) as device:
        device.period = step_cycles(Program.of(model), spec)
        got, wanted = device.stream(values, starts), model.classify(X, level=1)
        assert not device.waited and (got.status == Status.OK).all()
        assert (got.distance == wanted.distance).all() and (got.familiar == wanted.familiar).all()
        assert (model.code_labels_[got.tag] == wanted.label).all()

        # At full vigilance each window becomes a node, whose weights are its codes.
        chip, device.period, some = Chip(device, model), 0, np.arange(len(X)) % 7 > 0
        chip.set_vigilance(1)
        device.stream(values, starts[some], np.zeros(some.sum(), int))
        model.learn(X[some], model.code_labels_[[0] * some.sum()])
        assert np.array_equal(chip.read_model().weights_, model.weights_)


def test_a_far_window_is_unfamiliar_though_its_codes_match():
    values = wild(*CASES["skipped steps"][:4])
    model, X = fitted(values, 5, 9, 3)
    model = model.with_nodes(model.weights_, model.node_codes_, model.code_labels_, vigilance=0)
    with closing(SimulatedSensor(model, size_core(model, 1))) as device:
        familiar = device.stream(values, 9 * np.arange(len(X))).familiar
    far = model.coding_.encode(X).far
    assert 0 < far.sum() < len(X) and (familiar == ~far).all()


def test_a_range_that_the_chip_cannot_divide_by_is_refused():
    model, X = fitted(wild(5, 9, 1, 100), 5, 9)
    other = SupervisedART(1).fit(X, X[:, 0] > 0)
    other.front_end_ = model.front_end_
    with pytest.raises(InputError, match="cannot scale"):
        Program.of(other)


def test_pins_start_afresh_after_a_broken_step_and_teach_beside_a_busy_host():
    values = wild(4, 4, 2, 1 << 15, windows=12)
    model, X = fitted(values, 4, 4, keep=slice(0, None, 4))
    spec = size_core(model, 1, 3, ports="parts")
    sensor = SensorCore(Core(spec, Image.of(model, spec)), Program.of(model))
    chip = Simulator(to_verilog(SensorPins(FlatPorts(sensor), sensor), "pins"))
    chip.reset()
    seen, host, rng = [], {"sent": 0, "answered": 0}, np.random.default_rng(0)

    def tick(strobe=0):
        chip.port("cmd_last")[0] = host["sent"] % 3 == 2
        chip.port("cmd_valid")[0], chip.port("res_ready")[0] = 1, rng.random() < 0.7
        decided = chip.port("decided")[0]
        chip.play("sample_strobe", [strobe], "decided")
        host["sent"] += int(chip.port("cmd_ready")[0])
        if chip.port("res_valid")[0] and chip.port("res_ready")[0]:
            assert chip.port("res_status")[0] == Status.OK
            host["answered"] += 1
        if chip.port("decided")[0] != decided:
            seen.append((int(chip.port("answer")[0]), bool(chip.port("familiar")[0])))

    def send(steps, nibbles=8, pause=100):
        for step in steps:
            digits = "".join(f"{x & 0xFFFF:04x}" for x in step.tolist()) + "0"
            for place, digit in enumerate(digits[:nibbles]):
                chip.port("sample_data")[0], chip.port("sample_sync")[0] = int(digit, 16), not place
                for cycle in range(STROBE_CYCLES):
                    tick(2 <= cycle < 4)
            for _ in range(pause):
                tick()

    for window, nibbles in enumerate([1, 5, 9]):
        send(values[40:42])
        send(values[:1], nibbles)
        send(values[4 * window :][:1])
        assert chip.port("lost")[0]
        send(values[4 * window + 1 :][:3], pause=500)
    assert seen == _answers(model, X[:3])

    for teach in 1, 0:
        chip.port("teach")[0], chip.port("teach_label")[0] = teach, 5
        send(values[40:44], pause=500)
    assert seen[4][0] == 5 and not chip.port("lost")[0]
    lost = []
    for step in values[:12]:  # faster than the front end
        send([step], pause=0)
        lost.append(chip.port("lost")[0])
    assert any(lost[7:]) and not any(lost[:7])
    assert 0 <= host["sent"] // 3 - host["answered"] <= sensor.in_flight < host["answered"]


def _answers(model, X):
    found = model.classify(X)
    tags = [model.code_labels_.tolist().index(label) for label in found.label]
    return list(zip(tags, found.familiar.tolist(), strict=True))
