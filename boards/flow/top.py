"""The top level on a board: pins, PLL and reset around a Verilog module."""

from typing import Any

from amaranth import ClockDomain, ClockSignal, Elaboratable, Instance, Module, Signal
from amaranth.lib import cdc, io

from artchip.boards.board import Board
from artchip.boards.family import Family, Pll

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


class BoardTop(Elaboratable):
    """`module` has the ports clk, rst, rx, tx and busy. The first LED shows `busy`."""

    def __init__(self, family: Family, pll: Pll, module: str) -> None:
        self._family, self._pll, self._module = family, pll, module

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = ClockDomain(reset_less=True)
        locked, oscillator = Signal(), platform.request(platform.default_clk, dir="-")
        self._family.add_pll(m, self._pll, oscillator, ClockSignal(), locked)

        uart = platform.request("uart", 0, dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.submodules.led = led = io.Buffer("o", platform.request("led", 0, dir="-"))
        m.submodules.chip = Instance(
            self._module,
            i_clk=ClockSignal(),
            i_rst=start_up_reset(m, locked),
            i_rx=rx.i,
            o_tx=tx.o,
            o_busy=led.o,
        )
        return m


def top_files(board: Board, pll: Pll, module: str) -> dict[str, str]:
    """The top level's RTLIL and its pin constraints, by file name."""
    top = BoardTop(board.family, pll, module)
    files = board.platform().prepare(top, "top", emit_src=False).files
    return {name: files[name] for name in ("top.il", board.family.constraints)}
