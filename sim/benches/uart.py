"""A cocotb bench: the real driver talks to an iCE40 board's top level through its UART pins.

The PLL has no simulation model, so the bench drives its two outputs.
"""

from dataclasses import dataclass
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, Timer
from cocotbext.uart import UartSink, UartSource

from artchip.host.serial_link import SerialLink
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.sim.icarus import bench_context
from artchip.sim.reference import Reference, differing

_SILENT_BYTES = 400  # byte times without a reply, after which the design is taken to be stuck


@dataclass(frozen=True)
class Trial:
    """The design was built with `image`, `clock_hz` and `baud`. The host's rate is `skew` times."""

    image: Image
    clock_hz: float
    baud: int
    start_cycles: int
    commands: Commands
    skew: float = 1.0


class _Port:
    """What the driver needs of pyserial, over cocotbext-uart. Called from the driver's thread."""

    name, is_open, in_waiting = "the UART pins", True, 0

    def __init__(self, rx: Any, tx: Any, baud: float) -> None:
        self.baudrate = baud
        self._source, self._sink = UartSource(rx, baud=baud), UartSink(tx, baud=baud)

    @resume
    async def write(self, line: bytes) -> None:
        await self._source.write(line)

    @resume
    async def read(self, size: int) -> bytes:
        for _ in range(_SILENT_BYTES):
            if not self._sink.empty():
                return bytes(self._sink.read_nowait())
            await Timer(round(1e10 / self.baudrate), "ns")
        raise AssertionError("the design has stopped answering")


@cocotb.test()
async def answers_as_the_model_does(dut: Any) -> None:
    trial: Trial = bench_context()
    port = _Port(dut.uart_0__rx__io, dut.uart_0__tx__io, trial.baud * trial.skew)
    dut.pll.LOCK.value = 0
    clock = Clock(dut.pll.PLLOUTGLOBAL, 2 * round(5e11 / trial.clock_hz), "ps", impl="gpi")
    clock.start(start_high=False)  # an edge at time zero would come before any logic has settled
    await ClockCycles(dut.pll.PLLOUTGLOBAL, 10)
    dut.pll.LOCK.value = 1
    await ClockCycles(dut.pll.PLLOUTGLOBAL, trial.start_cycles + 10)

    link = await bridge(SerialLink)(port, 600)
    results = await bridge(link.run)(trial.commands)
    expected = Reference(trial.image.spec, trial.image).run(trial.commands)
    assert link.spec == trial.image.spec
    assert not len(differing(trial.commands, expected, results))
    assert link.session.resent == 0
