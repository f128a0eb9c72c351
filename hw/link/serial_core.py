"""A core behind a UART. docs/protocol.md describes what crosses the line."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.commands import core_signature
from artchip.hw.flash.spi import PINS
from artchip.hw.flash.store import FlashStore
from artchip.hw.link.frames import Framer, Inbox
from artchip.hw.link.identity import Identity
from artchip.hw.link.records import Records
from artchip.hw.link.server import JOB, Server
from artchip.hw.link.switch import Switch
from artchip.hw.link.uart import Receiver, Transmitter, bit_cycles
from artchip.hw.link_protocol import FLASH_OPS, slot_bytes, window

_PINS = {"rx": In(1, init=1), "tx": Out(1, init=1), "busy": Out(1)}
_STORE_PINS = {"save": In(1), "revert": In(1)} | {f"flash_{name}": x for name, x in PINS.items()}


class Link(wiring.Component):
    """Everything between the pins and a core's streams. A request runs once it has all arrived.

    Members:
        rx, tx, busy: as `SerialCore` has them.
        core: Out, a core's `command` and `result`.
        store: Out, the requests for a flash store.
        evict: In, ends the host's session.
    """

    def __init__(self, identity: Identity, baud: int) -> None:
        self._identity = identity
        self._bit_cycles = bit_cycles(identity.clock_hz, baud)
        super().__init__(
            _PINS
            | {"core": Out(core_signature(identity.spec).flip()), "store": Out(JOB), "evict": In(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec = self._identity.spec
        m.submodules.receiver = receiver = Receiver(self._bit_cycles)
        m.submodules.inbox = inbox = Inbox(window(spec), slot_bytes(spec), spec.ram_registers)
        m.submodules.server = server = Server(self._identity)
        m.submodules.switch = switch = Switch([FLASH_OPS] if self._identity.flash else [])
        m.submodules.records = records = Records(spec)
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = Transmitter(self._bit_cycles)
        for source, sink in (
            (receiver.o, inbox.i),
            (inbox.o, server.i),
            (server.job, switch.i),
            *zip(switch.o, [records.job, wiring.flipped(self.store)], strict=False),
            (records.core, wiring.flipped(self.core)),
            (server.o, framer.i),
            (framer.o, transmitter.i),
        ):
            wiring.connect(m, source, sink)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]
        m.d.comb += [self.busy.eq(inbox.waiting), server.evict.eq(self.evict)]
        return m


class SerialCore(wiring.Component):
    """Any core, behind the link. A reset keeps the nodes and the host's session.

    docs/protocol.md gives the latency, which the line sets.

    Members:
        rx: In, the line from the host. It may be asynchronous.
        tx: Out, the line to the host.
        busy: Out, high while a request waits or runs, or the store works.
        save, revert, flash_cs_n, flash_sck, flash_copi, flash_cipo: the pins of `store`, if there
            is one. It is `core`, or lies inside it.
    """

    def __init__(
        self, core: Any, *, clock_hz: float, baud: int, store: FlashStore | None = None
    ) -> None:
        self._core, self._store = core, store
        self._link = Link(Identity(core.spec, round(clock_hz), store and store.layout), baud)
        super().__init__(_PINS | _STORE_PINS if store else _PINS)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.link = link = self._link
        m.submodules.core = core = self._core
        wiring.connect(m, link.core.command, core.command)
        wiring.connect(m, core.result, link.core.result)
        m.d.comb += [link.rx.eq(self.rx), self.tx.eq(link.tx), self.busy.eq(link.busy)]
        if store := self._store:
            wiring.connect(m, link.store, store.job)
            m.d.comb += [
                link.evict.eq(store.reverting),
                self.busy.eq(link.busy | store.busy),
                store.save.eq(self.save),
                store.revert.eq(self.revert),
                self.flash_cs_n.eq(store.flash.cs_n),
                self.flash_sck.eq(store.flash.sck),
                self.flash_copi.eq(store.flash.copi),
                store.flash.cipo.eq(self.flash_cipo),
            ]
        return m
