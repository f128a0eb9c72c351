"""The top level on a board: pins, clock and reset around a Verilog module."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from amaranth import ClockDomain, ClockSignal, Elaboratable, Instance, Module, Signal
from amaranth.lib import cdc, io

from artchip.boards.board import Board
from artchip.boards.family import Pll
from artchip.boards.flow.pins import hold_idle, optional_pin, request_uart, store_pins
from artchip.boards.flow.sensor_pins import SensorSites, sensor_pins
from artchip.boards.platforms import oscillator

# iCE40 block RAM reads as zeros for some microseconds after configuration.
START_CYCLES = 4096


def start_up_reset(m: Module, locked: Signal) -> Signal:
    """High from power-on, and from any loss of lock, until `START_CYCLES` after lock."""
    steady, reset = Signal(), Signal(init=1)
    waited = Signal(range(START_CYCLES + 1))
    m.submodules.lock_synchroniser = cdc.FFSynchronizer(locked, steady)
    m.d.sync += reset.eq(~waited[-1])
    with m.If(~steady):
        m.d.sync += waited.eq(0)
    with m.Elif(~waited[-1]):
        m.d.sync += waited.eq(waited + 1)
    return reset


@dataclass(frozen=True)
class Extras:
    """The ports that a module has besides the serial link's."""

    flash: bool = False  # a flash store's, for the flash and the first two buttons
    sensor: SensorSites = field(default_factory=dict)


NO_EXTRAS = Extras()


class BoardTop(Elaboratable):
    """`module` has the ports clk, rst, rx, tx and busy. The first LED, if any, shows `busy`."""

    def __init__(self, board: Board, pll: Pll, module: str, extras: Extras) -> None:
        self._board, self._pll, self._module, self._extras = board, pll, module, extras

    def elaborate(self, platform: Any) -> Module:
        resource = oscillator(platform)
        source = platform.request(resource.name, resource.number, dir="-")
        uart = request_uart(platform, self._board)

        m = Module()
        m.domains.sync = ClockDomain(reset_less=True)
        locked, busy = Signal(), Signal()
        if self._pll.parameters:
            self._board.family.add_pll(m, self._pll, source, ClockSignal(), locked)
        else:
            m.submodules.oscillator = crystal = io.Buffer("i", source)
            m.d.comb += [ClockSignal().eq(crystal.i), locked.eq(1)]

        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.submodules.chip = Instance(
            self._module,
            i_clk=ClockSignal(),
            i_rst=start_up_reset(m, locked),
            i_rx=rx.i,
            o_tx=tx.o,
            o_busy=busy,
            **(store_pins(m, platform, self._board) if self._extras.flash else {}),
            **sensor_pins(m, platform, self._board, self._extras.sensor),
        )
        if (led := optional_pin(m, platform, "led")) is not None:
            m.d.comb += led.o.eq(busy)
        hold_idle(m, platform)
        return m


def top_files(board: Board, pll: Pll, module: str, extras: Extras = NO_EXTRAS) -> dict[str, str]:
    """What the platform writes for the top level, by file name: RTLIL, pins and scripts."""
    files = dict(board.platform().prepare(BoardTop(board, pll, module, extras), "top").files)
    # Paths of sources would spoil the cache, and not every platform takes `emit_src`.
    return files | {"top.il": re.sub(r" *attribute \\src .*\n", "", files["top.il"])}


def packing(files: dict[str, str]) -> list[list[str]]:
    """From `top_files`, the platform's commands after nextpnr: the packer, then any others."""
    return json.loads(files["build_top.json"])["commands"][2:]
