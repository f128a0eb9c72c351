"""Raw samples through a simulated design that has a front end."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba import njit
from sklearn.base import is_classifier

from artchip.data.rows import Samples
from artchip.errors import CheckError
from artchip.hw.commands import Status
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.sensor.core import SensorCore
from artchip.hw.sensor.ports import SensorPorts
from artchip.hw.sensor.program import Program
from artchip.hw.spec import CoreSpec
from artchip.hw.timing import worst_cycles
from artchip.hw.verilog import CORE_MODULE, FlatPorts, to_verilog
from artchip.model.estimators.boxes import BoxEstimator
from artchip.progress import Progress, silent
from artchip.sim.device import SimulatedCore
from artchip.sim.jit import loops
from artchip.sim.jit.simulator import Simulator
from artchip.sim.verify import Verification

_IN = "valid", "ready", "value", "first", "teach", "label"
_OUT = "valid", "ready", "status", "familiar", "label", "distance"
_SLICE = 1 << 18  # cycles between returns to Python, for progress and Ctrl-C
_SENT, _DECIDED, _WAITED = range(3)


@dataclass(frozen=True)
class Decisions:
    status: np.ndarray
    familiar: np.ndarray
    tag: np.ndarray
    distance: np.ndarray


def _transfers(
    samples: np.ndarray, starts: np.ndarray, window: int, hop: int, tags: np.ndarray | None
) -> np.ndarray:
    """Rows of value, first, teach and label that make a chip see the windows at `starts`.

    `samples` are (step, channel). With `tags` each window is taught.
    """
    first = np.diff(starts, prepend=starts[0] - hop - 1) != hop
    ends, lengths = starts + window, np.where(first, window, hop)
    owners = np.repeat(np.arange(len(starts)), lengths)
    steps = (ends - np.cumsum(lengths))[owners] + np.arange(len(owners))
    rows = np.zeros((len(steps), samples.shape[1], 4), np.int32)
    rows[..., 0] = samples[steps]
    rows[(np.cumsum(lengths) - lengths)[first], 0, 1] = 1
    if tags is not None:
        rows[..., 2], rows[..., 3] = 1, tags[owners, None]
    return rows.reshape(-1, 4)


class SampleFeed:
    """Drives the `sample` and `decision` ports of a simulated design.

    A time step is offered every `period` cycles, or with 0 as fast as it is taken. After a stream,
    `waited` is the number of cycles for which samples were held up.
    """

    def __init__(self, simulator: Simulator, program: Program, spec: CoreSpec) -> None:
        self.simulator, self._front_end = simulator, program.front_end
        self._longest = program.cycles + worst_cycles(spec) + _SLICE
        self.period = self.waited = 0

    def stream(
        self, values: np.ndarray, starts: np.ndarray, tags: Any = None, progress: Progress = silent
    ) -> Decisions:
        """Classify the windows at `starts` of a recording or, with `tags`, teach them."""
        simulator, front_end = self.simulator, self._front_end
        into, out = (
            np.array([simulator.places(f"{prefix}_{name}")[0] for name in names])
            for prefix, names in (("sample", _IN), ("decision", _OUT))
        )
        samples = front_end.samples(values) & (1 << front_end.sample_bits) - 1
        rows = _transfers(samples, starts, front_end.window, front_end.hop, tags)
        found, done = np.zeros((len(starts), len(_OUT) - 2), np.int64), np.zeros(3, np.int64)
        pace, idle = (simulator.cycle, self.period / front_end.channels), 0
        while done[_DECIDED] < len(starts):
            before = done[:_WAITED].sum()
            _stream(*simulator.design, into, out, rows, found, done, *pace)
            idle = idle + _SLICE if done[:_WAITED].sum() == before else 0
            if idle > self._longest + self.period:
                raise CheckError(f"the design gave {done[_DECIDED]:,} of {len(starts):,} decisions")
            progress("Streaming raw samples", int(done[_DECIDED]), len(starts))
        self.waited = int(done[_WAITED])
        status, familiar, tag, distance = found.T
        return Decisions(status, familiar != 0, tag, distance)


class SimulatedSensor(SimulatedCore, SampleFeed):
    """A model's core and front end, as a device that also takes raw samples."""

    def __init__(self, model: BoxEstimator, spec: CoreSpec, **options: Any) -> None:
        program = Program.of(model)
        sensor = SensorCore(Core(spec, Image.of(model, spec)), program)
        verilog = to_verilog(SensorPorts(FlatPorts(sensor), sensor), CORE_MODULE)
        SimulatedCore.__init__(self, spec, verilog=verilog, **options)
        SampleFeed.__init__(self, self.simulator, program, spec)


@njit(cache=True, nogil=True, _nrt=False)
def _stream(
    design: Any,
    words: Any,
    into: Any,
    out: Any,
    rows: Any,
    found: Any,
    done: Any,
    start: int,
    period: float,
) -> None:
    words[out[1]] = 1
    for _ in range(_SLICE):
        sent = done[_SENT]
        offered = sent < len(rows) and np.int64(design.state[0]) - start >= sent * period
        words[into[0]] = offered
        for column in range(rows.shape[1] if offered else 0):
            words[into[2 + column]] = rows[sent, column]
        loops.tick(design)
        if offered:
            done[_SENT if words[into[1]] else _WAITED] += 1
        if words[out[0]]:
            for column in range(found.shape[1]):
                found[done[_DECIDED], column] = words[out[2 + column]]
            done[_DECIDED] += 1
            if done[_DECIDED] == len(found):
                break
    words[into[0]] = 0


def differing(decisions: Decisions, model: BoxEstimator, X: np.ndarray) -> np.ndarray:
    """The windows, of features `X`, that `model` would classify otherwise."""
    wanted = model.classify(X)
    wrong = (decisions.distance != wanted.distance) | (decisions.familiar != wanted.familiar)
    if is_classifier(model):
        wrong |= decisions.tag != model.coding_.assign(wanted.label, len(X))[1]
    return np.flatnonzero(wrong | (decisions.status != Status.OK))


def with_front_end(
    found: Verification, model: BoxEstimator, spec: CoreSpec, samples: Samples, progress: Progress
) -> Verification:
    """`found`, and for a recording also the differences when its raw samples are streamed."""
    if not samples.windows:
        return found
    _, values, starts = samples.windows
    with closing(SimulatedSensor(model, spec, progress=progress)) as device:
        wrong = differing(device.stream(values, starts, progress=progress), model, samples.X)
    first = next((f"Streaming raw samples, window {at} (counting from 0)" for at in wrong), None)
    mismatches = found.mismatches + len(wrong)
    return replace(found, mismatches=mismatches, first_difference=found.first_difference or first)
