"""The front end: raw samples in, a window's codes out. It is `model.sensor`'s exact twin.

It trades cycles for logic. Each feature is a pass over the window in RAM, and one accumulator
totals it, takes its logarithm and scales it. So logic does not grow with channels or features.
"""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.pipeline import delayed, register
from artchip.hw.sensor.program import WORD_BITS, Program
from artchip.hw.sensor.ring import Ring, sample_stream
from artchip.model.sensor.statistics import LOG_BITS


class WindowCoder(wiring.Component):
    """Members
    -------
    i : In(sample_stream)
    o : Out(stream(code))
        Each window's codes in the order of the features.
    far, teach, label : Out
        Whether a feature so far lay beyond the fence, and what came with the window's last sample.
        They hold from the last code until `release`.
    release : In(1)
        Ends the window, after its last code.

    Latency: at most `program.cycles` to the last code.
    """

    def __init__(self, program: Program, label_bits: int) -> None:
        self._program, self._ring = program, Ring(program, label_bits)
        self._total = register(signed(program.total_bits), "total")
        self._addend = register(signed(program.total_bits), "addend")
        self._carry = register(1, "carry")
        super().__init__(
            {"i": In(sample_stream(program, label_bits))}
            | {"o": Out(stream.Signature(program.scaling.bits)), "far": Out(1)}
            | {"teach": Out(1), "label": Out(label_bits), "release": In(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        program, total, code = self._program, self._total, self.o.payload
        m.submodules.ring = ring = self._ring
        wiring.connect(m, wiring.flipped(self.i), ring.i)
        m.d.comb += [self.teach.eq(ring.teach), self.label.eq(ring.label)]

        width, words = program.word_bits, program.words
        m.submodules.program = rom = memory.Memory(
            shape=width, depth=len(words), init=words, attrs={"ram_style": "block"}
        )
        fetch, word, turn = rom.read_port(), Signal(WORD_BITS), Signal(range(len(program.passes)))
        m.d.comb += fetch.addr.eq(Cat(word, turn))
        now = program.instruction(fetch.data[: program.instruction.size])

        begin, scaling, dividing, asked = (
            Signal(name=x) for x in ["begin", "scaling", "dividing", "asked"]
        )
        value, whole, finished = self._blocks(m, now, begin)

        # A block's greatest sample is held inverted, and its least is not.
        negate = Mux(scaling, dividing, now.subtract | (now.rectify & value[-1]))
        negative = register(1, "negative")  # the remainder, so that the divisor is added back
        negate &= ~(dividing & negative)
        invert = negate ^ (~scaling & now.peak & ~now.least)
        operand = Mux(scaling, fetch.data[: len(total)].as_signed(), value)
        m.d.sync += [
            self._addend.eq(operand ^ invert.replicate(len(total))),
            self._carry.eq(negate),
        ]
        adding = delayed(m, whole | asked, name="adding", reset=True)
        with m.If(adding):
            m.d.sync += total.eq((Cat(1, total) + Cat(self._carry, self._addend))[1:])

        count = register(range(max(len(total), program.scaling.bits)), "count")
        above, below = register(1, "above"), register(1, "below")
        bits = program.scaling.bits

        def next_pass() -> None:
            m.d.sync += [turn.eq(turn + 1), word.eq(0)]
            m.next = "FETCH"

        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [turn.eq(0), word.eq(0), total.eq(0), self.far.eq(0)]
                with m.If(ring.held):
                    m.next = "FETCH"
            with m.State("FETCH"):
                m.next = "BEGIN"
            with m.State("BEGIN"):
                m.d.comb += begin.eq(1)
                m.next = "READ"
            with m.State("READ"):
                m.d.sync += count.eq(len(total) - 2)
                with m.If(finished & now.more):
                    next_pass()
                with m.Elif(finished & now.log):
                    m.next = "LOG"
                with m.Elif(finished):
                    m.next = "SCALE"
            with m.State("LOG"):
                m.d.sync += [total.eq(total << 1), count.eq(count - 1)]
                with m.If(total[-2] | (count == 0)):
                    m.d.sync += total.eq(Cat(total[-2 - LOG_BITS : -2], count))
                    m.next = "SCALE"
            with m.State("SCALE"):
                m.d.sync += [word.eq(1), scaling.eq(1), count.eq(bits - 1), negative.eq(0)]
                m.next = "CONSTANT"
            # The sign that each constant leaves is seen while the next one is fetched.
            with m.State("CONSTANT"):
                m.next = "ASK"
                with m.Switch(word):
                    with m.Case(2, 3):
                        m.d.sync += self.far.eq(self.far | (total[-1] ^ word[0]))
                    with m.Case(4):
                        m.d.sync += above.eq(~total[-1])
                    with m.Case(5):
                        m.d.sync += [below.eq(total[-1]), dividing.eq(1)]
            with m.State("ASK"):
                m.d.comb += asked.eq(1)
                m.next = "ADD"
            with m.State("ADD"):
                with m.If(dividing):
                    m.next = "SHIFT"
                with m.Else():
                    m.d.sync += word.eq(word + 1)
                    m.next = "CONSTANT"
            with m.State("SHIFT"):  # of a non-restoring division
                bit = above | (~below & ~total[-1])
                m.d.sync += [code.eq(Cat(bit, code)), negative.eq(total[-1])]
                m.d.sync += [total.eq(total << 1), count.eq(count - 1)]
                with m.If(count == 0):
                    m.next = "OFFER"
                with m.Else():
                    m.next = "ASK"
            with m.State("OFFER"):
                m.d.comb += self.o.valid.eq(1)
                m.d.sync += [total.eq(0), scaling.eq(0), dividing.eq(0)]
                with m.If(self.o.ready & (turn == len(program.passes) - 1)):
                    m.next = "DONE"
                with m.Elif(self.o.ready):
                    next_pass()
            with m.State("DONE"), m.If(self.release):
                m.d.comb += ring.release.eq(1)
                m.next = "IDLE"
        return m

    def _blocks(self, m: Module, now: Any, begin: Signal) -> tuple[Signal, Any, Any]:
        """Read a channel of the window, from `begin`.

        Returns a block's value, when it is whole, and when the last one has reached the total.
        """
        front_end, ring = self._program.front_end, self._ring
        reading, place = Signal(), register(range(max(2, front_end.window)), "place")
        address = register(len(ring.address), "address")
        read, last = reading & ring.readable, place == front_end.window - 1
        m.d.comb += ring.address.eq(address)
        with m.If(begin):
            m.d.sync += [reading.eq(1), place.eq(0), address.eq(ring.end + now.start)]
        with m.Elif(read):
            m.d.sync += [reading.eq(~last), place.eq(place + 1)]
            m.d.sync += address.eq(address + Const(front_end.channels))

        flip = delayed(m, now.least | (place & now.mask).xor(), name="flip")
        ends = last | ~now.peak
        ends &= (place & now.within) == now.within
        term = delayed(m, ring.value ^ flip.replicate(len(ring.value)).as_signed(), name="term")
        carry = delayed(m, flip & ~now.peak, name="flipped")
        arrived, closes = delayed(m, read, 2, "arrived", True), delayed(m, ends, 2, "closes")

        # A block never starts with a minus. Under `peak` the sum is the term's lead, less one.
        bits = front_end.sample_bits + self._program.block_bits + 1
        value, fresh = register(signed(bits), "value"), register(1, "fresh")
        summed = (Cat(1, value).as_signed() + Cat(carry, term).as_signed())[1 : bits + 1]
        with m.If(arrived):
            m.d.sync += fresh.eq(closes)
            with m.If(fresh | ~now.peak | ~summed[-1]):
                loaded = term ^ now.peak.replicate(len(term)).as_signed()
                m.d.sync += value.eq(Mux(fresh | now.peak, loaded, summed.as_signed()))
        with m.If(begin):
            m.d.sync += fresh.eq(1)
        whole = delayed(m, arrived & closes, name="whole", reset=True)
        return value, whole, delayed(m, read & last, 4, "finished", True)
