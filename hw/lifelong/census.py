"""How many nodes each class has, against an equal share of the memory."""

from typing import Any

from amaranth import Array, Const, Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.lifelong.layouts import STANDING
from artchip.hw.pipeline import delayed, less, register
from artchip.hw.spec import CoreSpec


class Census(wiring.Component):
    """A count for each class, in a RAM. The share comes from a table, so nothing is divided.

    Members
    -------
    label, up, down : In
        A class to look up, and to count one more or one fewer node of. A change takes three cycles
        to show, and two more to reach the share.
    standing : Out(STANDING)
        Two cycles after `label`.
    crowded : Out(1)
        There are as many classes as places.
    wipe, wiped : In(1), Out(1)
        While `wipe` is held, a count is zeroed each cycle. `wiped` marks the last.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        flags = {"up": In(1), "down": In(1), "wipe": In(1), "wiped": Out(1), "crowded": Out(1)}
        super().__init__({"label": In(spec.label_bits), "standing": Out(STANDING), **flags})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, standing = self._spec, self.standing
        m.submodules.counts = ram = memory.Memory(
            shape=spec.count_bits,
            depth=1 << spec.label_bits,
            init=[],
            attrs={"no_rw_check": 1},  # a count is not looked up while it changes
        )
        read, write, swept = ram.read_port(), ram.write_port(), Signal(spec.label_bits)
        count = delayed(m, read.data, name="count")
        up, down = delayed(m, self.up, 2, "up"), delayed(m, self.down, 2, "down")
        m.d.sync += swept.eq(Mux(self.wipe, swept + 1, 0))
        m.d.comb += [
            read.addr.eq(self.label),
            write.addr.eq(Mux(self.wipe, swept, delayed(m, self.label, 2, "label"))),
            write.data.eq(Mux(self.wipe, 0, count + Mux(up, 1, -1))),
            write.en.eq(self.wipe | up | down),
            self.wiped.eq(swept.all()),
        ]

        most = min(spec.classes, spec.capacity)
        classes = register(range(most + 1), "classes")
        with m.If(self.wipe):
            m.d.sync += classes.eq(0)
        with m.Elif(Mux(up, count == 0, down & (count == 1))):
            m.d.sync += classes.eq(classes + Mux(up, 1, -1))
        shares = Array(Const(spec.capacity // max(1, n), spec.count_bits) for n in range(most + 1))
        share = delayed(m, shares[classes], name="share")
        half = delayed(m, (share + 1)[1:], name="half")
        m.d.comb += [
            self.crowded.eq(classes == spec.capacity),
            standing.several.eq(count[1:].any()),
            standing.under_half.eq(less(count, half)),
            standing.over_half.eq(less(half, count)),
            standing.under_share.eq(less(count, share)),
            standing.over_share.eq(less(share, count)),
        ]
        return m
