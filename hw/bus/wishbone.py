"""A core as a Wishbone slave."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.bus.register_map import WORD_BITS, address_bits
from artchip.hw.bus.registers import Registers
from artchip.hw.core import Core


class WishbonePorts(wiring.Component):
    """A core's registers on Wishbone B4, with classic cycles, 32 bits and a select for each byte.

    An access that the registers refuse ends with ERR. One that the master abandons changes nothing.

    Members
    -------
    wb_cyc_i, wb_stb_i, wb_we_i, wb_sel_i, wb_dat_i : the access
    wb_adr_i : its address, in words. ID reads `identity`
    wb_ack_o, wb_err_o : its end. They fall with CYC or STB, within the cycle
    wb_dat_o : what was read
    irq : high while an enabled interrupt is pending

    Latency: one wait state, whatever the core is doing.
    """

    def __init__(self, core: Core, identity: int = 0) -> None:
        self._core, self._identity = core, identity
        super().__init__(
            {
                "wb_cyc_i": In(1),
                "wb_stb_i": In(1),
                "wb_we_i": In(1),
                "wb_adr_i": In(address_bits(core.spec) - 2),
                "wb_sel_i": In(WORD_BITS // 8),
                "wb_dat_i": In(WORD_BITS),
                "wb_dat_o": Out(WORD_BITS),
                "wb_ack_o": Out(1),
                "wb_err_o": Out(1),
                "irq": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        m.submodules.registers = registers = Registers(core.spec, self._identity)
        wiring.connect(m, registers.core.command, core.command)
        wiring.connect(m, core.result, registers.core.result)

        read, write = registers.access.read, registers.access.write
        selected, ending, refused = self.wb_cyc_i & self.wb_stb_i, Signal(), Signal()
        m.d.sync += ending.eq(selected & ~ending)
        with m.If(selected):
            m.d.sync += refused.eq(Mux(self.wb_we_i, write.refused, read.refused))
            m.d.sync += self.wb_dat_o.eq(read.data)
        m.d.comb += [
            self.wb_ack_o.eq(selected & ending & ~refused),
            self.wb_err_o.eq(selected & ending & refused),
            read.address.eq(self.wb_adr_i),
            write.address.eq(self.wb_adr_i),
            write.data.eq(self.wb_dat_i),
            write.bytes.eq(self.wb_sel_i),
            write.enable.eq(self.wb_ack_o & self.wb_we_i),
            self.irq.eq(registers.irq),
        ]
        return m
