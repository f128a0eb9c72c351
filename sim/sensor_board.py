"""A board with a sensor and no computer: front end, core, flash store and an idle link."""

import numpy as np

from artchip.errors import CheckError
from artchip.hw.core import Core
from artchip.hw.flash.store import FlashStore
from artchip.hw.link.serial_core import SerialCore
from artchip.hw.link_protocol import DEFAULT_BAUD
from artchip.hw.sensor.core import SensorCore
from artchip.hw.sensor.ports import SensorPorts
from artchip.hw.sensor.program import Program
from artchip.hw.spec import CoreSpec
from artchip.hw.verilog import to_verilog
from artchip.model.estimators.boxes import BoxEstimator
from artchip.progress import Progress, silent
from artchip.sim.jit.simulator import Simulator
from artchip.sim.sensor import SampleFeed
from artchip.sim.virtual_board import CLOCK_HZ, Storage

_SLICE, _PATIENCE = 1 << 14, 1 << 12


class SensorBoard(SampleFeed):
    """Its core powers up empty, and takes `model`, or a later save, from the flash."""

    def __init__(self, model: BoxEstimator, spec: CoreSpec, progress: Progress = silent) -> None:
        program, self._storage = Program.of(model), Storage.programmed(model, spec)
        store = FlashStore(Core(spec), self._storage.layout, clock_hz=CLOCK_HZ)
        sensor = SensorCore(store, program)
        linked = SerialCore(sensor, clock_hz=CLOCK_HZ, baud=DEFAULT_BAUD, store=store)
        self._verilog = to_verilog(SensorPorts(linked, sensor), "artchip_sensor")
        super().__init__(self._powered(progress), program, spec)
        self._press("rst")

    def save(self) -> None:
        self._press("save")

    def power_cycle(self) -> None:
        self.simulator = self._powered(silent)
        self._press("rst")

    def _powered(self, progress: Progress) -> Simulator:
        simulator = Simulator(self._verilog, progress=progress)
        simulator.port("rx")[:] = 1
        self._storage.flash.power_up()
        return simulator

    def _press(self, pin: str) -> None:
        """Raise a pin for a moment, and wait for the store to finish."""
        for turn in range(_PATIENCE):
            levels = (np.arange(_SLICE) == 0) & (turn == 0)
            if not self._storage.flash.play(self.simulator, pin, levels, "busy")[-1]:
                return
        raise CheckError("the flash store is still busy")
