"""A slot of the flash as one run of bits, with no pages or sectors to mind."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.flash.layout import ADDRESS_BITS, CRC_BITS, PAGE, SECTOR
from artchip.hw.flash.spi import ACCESSES, BITS, Access

_PAGE_BITS = (PAGE - 1).bit_length()


class Tape(wiring.Component):
    """Reads or writes a slot from its start, erasing each sector as a write reaches it.

    It adds no latency. `start` and `write` hold until the `end` of a run.

    Members:
        i: In, a run of bits. They mean nothing in a read.
        start: In, the slot's address, a multiple of its size.
        write: In.
        o: Out, accesses to the flash, whose `received` goes with `i`.
        word_ends: Out, high at the last bit of each 32.
        overrun: Out, high once a run has passed the end of its slot.
    """

    def __init__(self, slot_bytes: int) -> None:
        self._slot_bits = (slot_bytes - 1).bit_length()
        inputs = {"i": In(BITS), "start": In(ADDRESS_BITS), "write": In(1)}
        super().__init__(inputs | {"o": Out(ACCESSES), "word_ends": Out(1), "overrun": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        run, bits = self.i, self.o.bits
        place = Signal(3 + self._slot_bits + 1)
        page = place[3 + _PAGE_BITS : -1]
        page_full, erased = Signal(), Signal()

        def last_of(size: int) -> Any:
            return place[: (size - 1).bit_length()].all()

        # Closing a page and erasing a sector are each an `end` of the tape's own.
        own = self.write & ~run.p.end & (page_full | ~erased)
        m.d.comb += [
            bits.valid.eq(run.valid),
            bits.p.bit.eq(run.p.bit),
            bits.p.end.eq(run.p.end | own),
            run.ready.eq(bits.ready & ~own),
            # An access only ever begins at the start of a page.
            self.o.address.eq(Cat(Const(0, _PAGE_BITS), page, self.start[self._slot_bits :])),
            self.o.addressed.eq(1),
            self.word_ends.eq(last_of(CRC_BITS)),
            self.overrun.eq(place[-1]),
        ]
        with m.If(self.write & ~erased):
            m.d.comb += self.o.kind.eq(Access.ERASE_SECTOR)
        with m.Elif(self.write):
            m.d.comb += self.o.kind.eq(Access.PROGRAM)

        with m.If(bits.valid & bits.ready):
            with m.If(run.p.end):
                m.d.sync += [place.eq(0), page_full.eq(0), erased.eq(0)]
            with m.Elif(own):
                m.d.sync += [page_full.eq(0), erased.eq(erased | ~page_full)]
            with m.Else():
                m.d.sync += [
                    place.eq(place + 1),
                    page_full.eq(last_of(8 * PAGE)),
                    erased.eq(~last_of(8 * SECTOR)),
                ]
        return m
