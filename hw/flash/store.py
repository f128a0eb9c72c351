"""A core that keeps its nodes through a power cut."""

from enum import Enum
from itertools import pairwise
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, ResetInserter, Signal
from amaranth.lib import cdc, crc, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.commands import Op, Status, core_signature
from artchip.hw.flash.host_port import HostPort
from artchip.hw.flash.layout import (
    ADDRESS_BITS,
    CRC_BITS,
    MARK_BITS,
    UNMARKED,
    Layout,
    entry_layout,
    part_bits,
)
from artchip.hw.flash.spi import PINS, SpiFlash
from artchip.hw.flash.tape import Tape
from artchip.hw.link.server import JOB
from artchip.hw.pipeline import delayed, register

# A save asks the core each of these in turn, and stores the command that puts the answer back.
# The core knows neither SAVE nor REVERT, so it answers those with zeros.
_STORED_AS = {
    Op.SAVE: Op.LOAD,
    Op.GET_VIGILANCE: Op.SET_VIGILANCE,
    Op.GET_LEVEL: Op.SET_LEVEL,
    Op.GET_RADIUS: Op.SET_RADIUS,
    Op.READ: Op.WRITE,
    Op.GET_STATE: Op.SET_STATE,
    Op.REVERT: Op.SEAL,
}


class _Pass(Enum):
    """Why a slot is being gone through."""

    SCAN = 0  # to find the newest save
    CHECK = 1  # before it is trusted
    APPLY = 2
    SAVE = 3  # to write it, and then to read it back


class FlashStore(wiring.Component):
    """Any core, with the commands SAVE and REVERT. It is a core itself, one cycle slower.

    At power-up it loads the newest whole save, or else the built-in model, or else leaves the core
    as it is. Commands wait while it works, for at most `layout.worst_seconds`. A reset abandons a
    save, and starts a load again.

    Members:
        command, result: as any core has them.
        save, revert: In, asynchronous. A rising edge does what the command does, with no result.
        flash: Out, the flash's pins.
        job: In, a link's requests for the flash.
        busy: Out, high while it works.
        reverting: Out, high while it returns to the built-in model.
    """

    def __init__(self, core: Any, layout: Layout, *, clock_hz: float) -> None:
        spec = self.spec = core.spec
        self.latency, self.in_flight, self.layout = core.latency + 1, core.in_flight + 1, layout
        self._core, self._spi, self._tape = core, SpiFlash(clock_hz), Tape(layout.slot_bytes)
        self._asked = [op for op in _STORED_AS if op != Op.GET_STATE or op in spec.ops]
        # The transfer on its way to the core: a client's, a question, or one from the flash.
        self._entry = register(entry_layout(spec), "entry")
        self._pass, self._writing = register(_Pass, "pass"), Signal(name="writing")
        self._serving = Signal(name="serving")  # whether the flash is the host's to use
        self._answering, self._dropping = Signal(name="answering"), Signal(name="dropping")
        self._shifting, self._open = Signal(name="shifting"), Signal(name="open")
        self._whole = register(1, "whole")  # whether the next transfer is the first of a command
        # The lap above the slot. The first save goes to slot 0 on lap 0.
        turns = 2 * layout.slots
        self._newest = register(range(turns), "newest", turns - 1)
        self._slot, self._built_in = register(range(turns), "slot"), register(1, "built_in")
        self._mark = register(MARK_BITS, "mark", UNMARKED)
        self._taught, self._loading = register(1, "taught"), register(1, "loading")
        self._started = register(1, "started")
        self._reverting, self._wanted = Signal(name="reverting"), Signal(name="wanted")
        self._status, self._reading = register(Status, "status"), register(1, "reading")
        # Reflected, as zlib's is, since the bits go in one at a time.
        start = int(f"{layout.seed ^ (1 << CRC_BITS) - 1:032b}"[::-1], 2)
        algorithm = crc.Algorithm(**vars(crc.catalog.CRC32_ISO_HDLC) | {"initial_crc": start})
        self._crc = algorithm(data_width=1).create()
        super().__init__(
            dict(core_signature(spec).members)
            | {"save": In(1), "revert": In(1), "flash": Out(wiring.Signature(PINS))}
            | {"job": In(JOB), "busy": Out(1), "reverting": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        core, entry, tape, layout = self._core, self._entry, self._tape, self.layout
        m.submodules.core, m.submodules.spi, m.submodules.tape = core, self._spi, tape
        m.submodules.port = port = HostPort(layout.region.start)
        clear = Signal()
        m.submodules.crc = ResetInserter(clear)(self._crc)
        wiring.connect(m, self._spi.pins, wiring.flipped(self.flash))
        wiring.connect(m, wiring.flipped(self.job), port.job)

        forwarding = self._serving | self._answering
        starts = Array(Const(layout.slot(n), ADDRESS_BITS) for n in range(layout.slots))
        m.d.comb += [core.command.p[name].eq(entry[name]) for name, _ in core.command.p.shape()]
        m.d.comb += [
            self.result.payload.eq(core.result.payload),
            self.result.valid.eq(core.result.valid & forwarding),
            core.result.ready.eq(Mux(forwarding, self.result.ready, self._dropping)),
            tape.start.eq(Mux(self._built_in, layout.built_in, starts[self._slot[:-1]])),
            tape.write.eq(self._writing),
            port.report.eq(Cat(self._mark, self._taught)),
        ]
        m.d.sync += self._dropping.eq(~self._writing)
        with m.If(self._answering):
            m.d.comb += self.result.p.status.eq(self._status)
        with m.If(core.command.ready):
            m.d.sync += core.command.valid.eq(0)
        with m.If(port.mark.valid):
            m.d.sync += self._mark.eq(port.mark.payload)
        m.d.sync += self._reading.eq(entry.op == Op.READ)
        drained = self._watch(m)
        buttons = self._pressed(m, self.save, "save"), self._pressed(m, self.revert, "revert")
        sound = delayed(m, self._crc.match_detected & (entry.op == Op.SEAL), name="sound")

        self._fill_entry(m, *buttons)

        with m.FSM():
            with m.State("START"):
                m.d.sync += [self._pass.eq(_Pass.SCAN), self._slot.eq(0), self._built_in.eq(0)]
                with m.If(self._started):
                    m.next = "SERVE"
                with m.Else():
                    m.next = "OPEN"
            self._serve(m, drained, drained & self._spi.idle & ~port.o.bits.valid)
            self._go_through(m, clear)
            self._judge(m, sound, drained)

        serving = self._serving
        m.d.comb += [port.granted.eq(serving), self.busy.eq(~self._open)]
        m.d.sync += self.reverting.eq(self._reverting & ~self._started)
        with m.If(serving):
            wiring.connect(m, port.o, self._spi.i)
        with m.Else():
            wiring.connect(m, tape.o, self._spi.i)
        # These need no multiplexer: the port sends its address as data, and an idle tape no bits.
        m.d.comb += [
            self._spi.i.address.eq(tape.o.address),
            tape.o.bits.ready.eq(self._spi.i.bits.ready),
            tape.o.received.eq(self._spi.i.received),
        ]
        return m

    def _watch(self, m: Module) -> Any:
        """Follow what the core is told. Returns whether it has answered all of it."""
        command, result, op = self._core.command, self._core.result, self._entry.op
        sent, answered = (x.valid & x.ready & x.p.last.all() for x in (command, result))
        owed, sealed = Signal(range(self._core.in_flight + 1)), Signal()
        with m.If(sent ^ answered):
            m.d.sync += owed.eq(owed + Mux(sent, 1, -1))
        drained = delayed(m, (owed == 0) & ~command.valid, name="drained") & ~command.valid
        # A reset may drop a SEAL inside the core, so only its answer ends a load.
        with m.If(sealed & drained):
            m.d.sync += self._loading.eq(0)
        with m.If(command.valid), m.Switch(op):
            with m.Case(Op.LOAD):
                m.d.sync += [self._loading.eq(1), sealed.eq(0), self._mark.eq(UNMARKED)]
            with m.Case(Op.SEAL, Op.CLEAR):
                m.d.sync += sealed.eq(1)
        with m.If(command.valid & op.matches(Op.LOAD, Op.LEARN, Op.FORGET)):
            m.d.sync += self._taught.eq(op != Op.LOAD)
        return drained

    def _pressed(self, m: Module, pin: Any, name: str) -> Signal:
        """A flag that the pin's rising edge sets."""
        level, pressed = Signal(name=f"{name}_level"), Signal(name=f"{name}_pressed")
        m.submodules[name] = cdc.FFSynchronizer(pin, level)
        with m.If(level & ~delayed(m, level, name=name)):
            m.d.sync += pressed.eq(1)
        return pressed

    def _ask(self, m: Module, op: Any) -> None:
        m.d.sync += [self._entry.op.eq(op), self._entry.last.eq(1), self._core.command.valid.eq(1)]

    def _fill_entry(self, m: Module, save: Signal, revert: Signal) -> None:
        """From the flash, or from a client until it or a button asks to save or to revert.

        Both depend on flags and not on the state, which keeps the wide enables quick.
        """
        client, command, between = self.command, self._core.command, Signal(init=1)
        bits, part = self._entry.as_value(), part_bits(self.spec)
        received = delayed(m, self._spi.i.received, name="received")
        m.d.sync += self._shifting.eq(0)
        with m.If(self._shifting):
            m.d.sync += bits[:part].eq(Cat(received, bits))
            with m.If(self._whole):
                m.d.sync += bits[part:].eq(bits[part - 1 :])

        pressed = between & (save | revert)
        own = between & client.p.last.all() & client.p.op.matches(Op.SAVE, Op.REVERT)
        with m.If(self._open & (~command.valid | command.ready)):
            m.d.comb += client.ready.eq(~pressed)
            m.d.sync += [self._entry[name].eq(client.p[name]) for name, _ in client.p.shape()]
            m.d.sync += [
                self._wanted.eq(~pressed),
                self._reverting.eq(Mux(pressed, revert, client.p.op == Op.REVERT)),
            ]
            with m.If(pressed):
                m.d.sync += [save.eq(0), revert.eq(0), self._open.eq(0)]
            with m.Elif(client.valid & own):
                m.d.sync += self._open.eq(0)
            with m.Elif(client.valid):
                m.d.sync += [command.valid.eq(1), between.eq(client.p.last.all())]

    def _serve(self, m: Module, drained: Any, alone: Any) -> None:
        """Let commands and results pass, and after a stop wait for those that the core owes."""
        with m.State("SERVE"):
            with m.If(~self._serving):
                m.d.sync += [self._serving.eq(1), self._open.eq(1)]
            with m.Elif(~self._open):
                m.next = "DRAIN"
        with m.State("DRAIN"):
            m.d.sync += [self._status.eq(Status.LOADING), self._built_in.eq(self._reverting)]
            # The cycle that this takes also lets the answer to a SEAL end its load.
            with m.If(self._serving):
                m.d.sync += self._serving.eq(~alone)
            with m.Elif(self._reverting):
                m.d.sync += self._pass.eq(_Pass.CHECK)
                m.next = "OPEN"
            with m.Elif(self._loading):
                m.next = "FINISH"
            with m.Else():
                m.next = "ADVANCE"
        with m.State("FINISH"):
            m.d.sync += self._started.eq(1)
            with m.If(drained & self._wanted):
                self._ask(m, Op.SAVE)  # for a result whose other fields are zero
                m.d.sync += self._answering.eq(1)
                m.next = "ANSWER"
            with m.Elif(drained):
                m.next = "SERVE"
        with m.State("ANSWER"), m.If(self.result.valid & self.result.ready):
            m.d.sync += self._answering.eq(0)
            m.next = "SERVE"

    def _go_through(self, m: Module, clear: Signal) -> None:
        """Read or write one slot: its entries, zeros up to a whole word, and the checksum."""
        entry, run, result, check = self._entry, self._tape.i, self._core.result, self._crc
        writing, whole, part = self._writing, self._whole, part_bits(self.spec)
        bits, received = entry.as_value(), self._tape.o.received
        index, summing = register(range(-1, len(bits) - 1), "index"), register(1, "summing")
        moved = run.valid & run.ready

        def offer(bit: Any) -> Any:
            m.d.sync += [run.valid.eq(~moved), run.p.bit.eq(bit)]
            m.d.comb += check.valid.eq(moved)
            return m.If(moved)

        # Fed its own top bit, the checksum has no feedback and only shifts.
        m.d.comb += check.data.eq(Mux(writing, run.p.bit ^ summing, received))
        with m.State("OPEN"):
            m.d.comb += clear.eq(1)
            m.d.sync += [whole.eq(1), summing.eq(0), entry.label.eq(0), entry.node.eq(0)]
            with m.If(writing):
                self._ask(m, self._asked[0])
            m.next = "ENTRY"
        with m.State("ENTRY"):
            m.d.sync += index.eq(Mux(whole, len(bits), part) - 2)
            no_node = self._reading & (result.p.status != Status.OK)
            with m.If(writing & result.valid & no_node):
                m.d.sync += self._dropping.eq(1)
                m.next = "NO_NODE"
            with m.Elif(~writing | result.valid):
                m.next = "MOVE"
        with m.State("MOVE"):
            stored = self._stored(m)
            with offer(Mux(index[-1], stored[0], stored[1:].bit_select(index[:-1], 1))):
                m.d.sync += index.eq(index - 1)
                m.d.sync += self._shifting.eq(~writing)
                with m.If(index[-1] & writing):
                    m.d.sync += self._dropping.eq(1)
                    m.next = "WRITTEN"
                with m.Elif(index[-1]):
                    m.next = "SHIFT"
        with m.State("SHIFT"):
            m.d.sync += self._core.command.valid.eq(self._pass == _Pass.APPLY)
            m.next = "READ"
        self._ask_next(m)
        with m.State("READ"), m.If(~self._core.command.valid):
            m.d.sync += whole.eq(entry.last.all())
            with m.If(entry.op.all() | self._tape.overrun):  # blank, or endless
                m.next = "CLOSE"
            with m.Elif(entry.op == Op.SEAL):
                m.next = "TAIL"
            with m.Else():
                m.next = "ENTRY"
        with m.State("TAIL"), offer(summing & check.crc[0]), m.If(self._tape.word_ends):
            m.d.sync += summing.eq(1)
            with m.If(summing):
                m.next = "CLOSE"
        with m.State("CLOSE"):
            m.d.comb += run.p.end.eq(1)
            m.d.sync += run.valid.eq(~moved)
            with m.If(moved & writing):
                m.d.sync += writing.eq(0)
                m.next = "OPEN"
            with m.Elif(moved):
                m.next = "JUDGE"

    def _stored(self, m: Module) -> Any:
        """The entry that would put back what the core's waiting result gives."""
        result, asked = self._core.result.p, self._entry.op
        stored = Signal(entry_layout(self.spec))
        m.d.comb += [stored[name].eq(result[name]) for name in ("last", "state", "node", "label")]
        m.d.comb += [stored.mark.eq(self._mark), stored.lap.eq(self._slot[-1])]
        weights = result.data[: 2 * self.spec.port_features * self.spec.format.weight_bits]
        m.d.comb += stored.data.eq(Mux(self._reading, weights, result.overlap | result.distance))
        with m.Switch(asked):
            for op in self._asked:
                with m.Case(op):
                    m.d.comb += stored.op.eq(_STORED_AS[op])
        return stored.as_value()

    def _ask_next(self, m: Module) -> None:
        entry, result, last_stack = self._entry, self._core.result, len(self.spec.depths) - 1

        def next_question() -> None:
            with m.Switch(entry.op):
                for op, then in pairwise(self._asked):
                    with m.Case(op):
                        self._ask(m, then)

        with m.State("WRITTEN"):
            m.d.sync += self._whole.eq(result.p.last.all())
            m.next = "ENTRY"
            with m.If(entry.op == self._asked[-1]):
                m.next = "TAIL"
            with m.Elif(~self._reading):
                next_question()
            with m.Elif(result.p.last.all()):
                m.d.sync += [entry.node.eq(entry.node + 1), self._core.command.valid.eq(1)]
        with m.State("NO_NODE"):
            m.next = "ENTRY"
            with m.If((entry.label != last_stack) if last_stack else 0):
                m.d.sync += [entry.label.eq(entry.label + 1), entry.node.eq(0)]
                m.d.sync += self._core.command.valid.eq(1)
            with m.Else():
                next_question()

    def _judge(self, m: Module, sound: Any, drained: Any) -> None:
        """Act on a slot that has been gone through."""
        entry, slot, newest, why = self._entry, self._slot, self._newest, self._pass
        found = Signal()
        with m.State("JUDGE"), m.Switch(why):
            with m.Case(_Pass.SCAN):
                # The newest is the last on the lap of the first. Those after it are a lap behind.
                with m.If(sound & (~found | (entry.lap == newest[-1]))):
                    m.d.sync += [found.eq(1), newest.eq(Cat(slot[:-1], entry.lap))]
                m.d.sync += slot.eq(slot + 1)
                with m.If(slot[:-1].all()):
                    m.next = "CHOOSE"
                with m.Else():
                    m.next = "OPEN"
            with m.Case(_Pass.CHECK):
                m.d.sync += self._status.eq(Status.FAILED)
                with m.If(sound):
                    m.d.sync += [why.eq(_Pass.APPLY), self._started.eq(0)]
                    m.next = "OPEN"
                with m.Else():
                    m.next = "FINISH"
            with m.Case(_Pass.APPLY):
                m.d.sync += [self._mark.eq(entry.mark), self._taught.eq(~self._built_in)]
                with m.If(self._reverting):
                    m.next = "ADVANCE"
                with m.Else():
                    m.next = "FINISH"
            with m.Case(_Pass.SAVE):
                m.d.sync += self._status.eq(Status.FAILED)
                # A protected flash still holds the sound save of the lap before.
                with m.If(sound & (entry.lap == slot[-1])):
                    m.d.sync += [newest.eq(slot), self._status.eq(Status.OK)]
                m.next = "FINISH"
        with m.State("CHOOSE"):
            m.d.sync += [slot.eq(newest), self._built_in.eq(~found), why.eq(_Pass.CHECK)]
            m.next = "OPEN"
        with m.State("ADVANCE"), m.If(drained):
            m.d.sync += [slot.eq(newest + 1), self._built_in.eq(0), why.eq(_Pass.SAVE)]
            m.d.sync += self._writing.eq(1)
            m.next = "OPEN"
