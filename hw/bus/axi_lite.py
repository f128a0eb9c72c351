"""AXI4-Lite's handshakes in front of the register file."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.bus.register_map import OKAY, SLVERR, WORD_BITS, address_bits
from artchip.hw.bus.registers import access_signature
from artchip.hw.spec import CoreSpec


def lite_signature(spec: CoreSpec) -> wiring.Signature:
    """A manager's side of AXI4-Lite, without the optional AWPROT and ARPROT."""
    address = address_bits(spec)
    members: dict[str, Any] = {}
    for channel, forward, back, fields in (
        ("aw", Out, In, {"addr": address}),
        ("w", Out, In, {"data": WORD_BITS, "strb": WORD_BITS // 8}),
        ("b", In, Out, {"resp": 2}),
        ("ar", Out, In, {"addr": address}),
        ("r", In, Out, {"data": WORD_BITS, "resp": 2}),
    ):
        members |= {f"{channel}valid": forward(1), f"{channel}ready": back(1)}
        members |= {channel + name: forward(bits) for name, bits in fields.items()}
    return wiring.Signature(members)


class AxiLite(wiring.Component):
    """Takes one read and one write at a time. An access that the registers refuse gets SLVERR.

    Members
    -------
    bus : AXI4-Lite. Every output comes from a flip-flop
    access : the register file's ports

    Latency: 2 cycles from an address to its response.
    """

    def __init__(self, spec: CoreSpec) -> None:
        super().__init__({"bus": In(lite_signature(spec)), "access": Out(access_signature(spec))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, read, write = self.bus, self.access.read, self.access.write
        m.d.comb += [
            bus.wready.eq(bus.awready),
            write.enable.eq(bus.awready),
            write.address.eq(bus.awaddr[2:]),
            write.data.eq(bus.wdata),
            write.bytes.eq(bus.wstrb),
            read.address.eq(bus.araddr[2:]),
        ]
        m.d.sync += [
            bus.awready.eq(bus.awvalid & bus.wvalid & ~bus.awready & ~bus.bvalid),
            bus.arready.eq(bus.arvalid & ~bus.arready & ~bus.rvalid),
        ]
        with m.If(bus.awready):
            m.d.sync += [bus.bvalid.eq(1), bus.bresp.eq(Mux(write.refused, SLVERR, OKAY))]
        with m.Elif(bus.bready):
            m.d.sync += bus.bvalid.eq(0)
        with m.If(bus.arready):
            m.d.sync += [bus.rvalid.eq(1), bus.rresp.eq(Mux(read.refused, SLVERR, OKAY))]
            m.d.sync += bus.rdata.eq(read.data)
        with m.Elif(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
        return m
