"""The flash store with no link and no flash: commands stream through it between its saves."""

from contextlib import closing

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import wiring

from artchip.hw.commands import Op, Status, core_signature
from artchip.hw.core import Core
from artchip.hw.flash.layout import Layout
from artchip.hw.flash.store import FlashStore
from artchip.hw.messages import Commands
from artchip.hw.verilog import FlatPorts, to_verilog
from artchip.sim.device import SimulatedCore
from artchip.sim.reference import Reference, differing
from artchip.sim.stimulus import Stimulus
from artchip.sim.virtual_board import CLOCK_HZ, REGION
from tests.hw.cores import core

SPEC = core(5, 3, (7,), 3, 2, fold=3, ports="parts")


class Pressed(wiring.Component):
    """CIPO is pulled up, and something keeps pressing both buttons."""

    def __init__(self, image):
        self.spec = SPEC
        self.store = FlashStore(Core(SPEC, image), Layout(SPEC, REGION, 1), clock_hz=CLOCK_HZ)
        super().__init__(core_signature(SPEC))

    def elaborate(self, platform):
        m, time = Module(), Signal(14)
        m.submodules.store = store = self.store
        wiring.connect(m, wiring.flipped(self.command), store.command)
        wiring.connect(m, store.result, wiring.flipped(self.result))
        m.d.sync += time.eq(time + 1)
        m.d.comb += [store.flash.cipo.eq(1), store.save.eq(time[13]), store.revert.eq(~time[13])]
        return m


def test_no_result_is_lost_or_changed():
    stimulus, rng = Stimulus(SPEC, 3), np.random.default_rng(3)
    image, own = stimulus.image(), Commands.of([Op.SAVE, Op.REVERT])
    commands = Commands.join([x for _ in range(30) for x in (stimulus.commands(200), own)])
    commands = Commands.join([commands, Commands.of([Op.LOAD, Op.SAVE, Op.SEAL, Op.SAVE])])
    verilog = to_verilog(FlatPorts(Pressed(image)), "pressed")
    with closing(SimulatedCore(SPEC, verilog=verilog)) as device:
        results = device.run(commands, gaps=rng.random(97) < 0.2, stalls=rng.random(89) < 0.4)
    expected, stored = Reference(SPEC, image).run(commands), np.isin(commands.op, own.op)
    expected.status[stored], expected.status[-3] = Status.FAILED, Status.LOADING
    assert not len(differing(commands, expected, results))
