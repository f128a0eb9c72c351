"""The core behind a UART. docs/protocol.md describes what crosses the line."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.commands import core_signature
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.link.frames import Framer, Inbox
from artchip.hw.link.identity import Identity
from artchip.hw.link.server import Server
from artchip.hw.link.uart import Receiver, Transmitter, bit_cycles
from artchip.hw.spec import CoreSpec

_PINS = {"rx": In(1, init=1), "tx": Out(1, init=1), "busy": Out(1)}


class Link(wiring.Component):
    """Everything between the pins and a core's streams."""

    def __init__(self, spec: CoreSpec, *, clock_hz: float, baud: int) -> None:
        self._identity = Identity(spec, round(clock_hz))
        self._bit_cycles = bit_cycles(clock_hz, baud)
        super().__init__(_PINS | {"core": Out(core_signature(spec).flip())})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._bit_cycles)
        m.submodules.inbox = inbox = Inbox(self._identity.spec)
        m.submodules.server = server = Server(self._identity)
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = Transmitter(self._bit_cycles)
        for source, sink in (
            (receiver.o, inbox.line),
            (inbox.request, server.request),
            (server.core, wiring.flipped(self.core)),
            (server.reply, framer.reply),
            (framer.line, transmitter.i),
        ):
            wiring.connect(m, source, sink)
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            self.busy.eq(inbox.request.waiting),
        ]
        return m


class SerialCore(wiring.Component):
    """`rx` may be asynchronous. `busy` is high while a request waits or runs.

    The core powers up holding `image`, or empty. A reset keeps the nodes and the host's session.
    """

    def __init__(self, spec: CoreSpec, image: Image | None, *, clock_hz: float, baud: int) -> None:
        self._link = Link(spec, clock_hz=clock_hz, baud=baud)
        self._core = Core(spec, image)
        super().__init__(_PINS)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.link = link = self._link
        m.submodules.core = core = self._core
        wiring.connect(m, link.core.command, core.command)
        wiring.connect(m, core.result, link.core.result)
        m.d.comb += [link.rx.eq(self.rx), self.tx.eq(link.tx), self.busy.eq(link.busy)]
        return m
