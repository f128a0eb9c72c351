"""The plain dispatcher: classifications overlap, and every other command runs alone."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.category_layer import Schedule
from artchip.hw.commands import Op, command_layout
from artchip.hw.controller import job_signature
from artchip.hw.pipeline import flow, queue, register
from artchip.hw.spec import CoreSpec
from artchip.hw.vigilance import first_query


def dispatcher_ports(spec: CoreSpec) -> dict[str, Any]:
    """A dispatcher takes commands while `open`, and starts their scans."""
    return {
        "command": In(stream.Signature(command_layout(spec))),
        "open": In(1),
        "requests": Out(stream.Signature(layouts.request(spec))),
        "winners": In(flow(layouts.winner(spec))),
        "work": Out(job_signature(spec)),
    }


def queue_depth(spec: CoreSpec) -> int:
    """By default, enough to keep the layer full when scans are one row long."""
    return spec.queue or Schedule(spec).winner // 2 + 5


class Dispatcher(wiring.Component):
    """Takes a command every other cycle at most, and requests its scan the cycle after.

    A scan starts only when its winner has a place to wait, so the layer never has to stall.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        super().__init__(dispatcher_ports(spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, work, requests = self._spec, self.work, self.requests
        depth = queue_depth(spec)
        arrivals, waiting = queue(m, layouts.winner(spec), depth, "waiting")
        m.d.comb += [arrivals.valid.eq(self.winners.valid), arrivals.p.eq(self.winners.p)]
        wiring.connect(m, waiting, wiring.flipped(work.winners))

        held = register(command_layout(spec), "held")
        full, classify, learn = Signal(), Signal(), Signal()
        m.d.comb += self.command.ready.eq(self.open & ~full)
        with m.If(self.command.ready):
            m.d.sync += [
                held.eq(self.command.payload),
                full.eq(self.command.valid),
                classify.eq(self.command.valid & (self.command.payload.op == Op.CLASSIFY)),
                learn.eq(self.command.valid & (self.command.payload.op == Op.LEARN)),
            ]

        # One bit for each classification in flight, so that both limits are single flip-flops.
        in_flight = Signal(depth)
        launched, retired = Signal(), work.finished & in_flight[0]
        with m.If(launched & ~retired):
            m.d.sync += in_flight.eq(in_flight << 1 | 1)
        with m.Elif(retired & ~launched):
            m.d.sync += in_flight.eq(in_flight >> 1)

        m.d.comb += [
            requests.payload.sample.eq(held.data),
            work.job.eq(held),
            work.classify.eq(in_flight[0]),
            work.other.eq(full & ~classify & ~in_flight[0]),
        ]
        with m.If(work.finished & ~in_flight[0]):
            m.d.sync += full.eq(0)

        with m.If(classify):
            m.d.comb += [
                requests.valid.eq(~in_flight[-1]),
                launched.eq(requests.valid & requests.ready),
            ]
            with m.If(launched):
                m.d.sync += [full.eq(0), classify.eq(0)]
        if spec.learning:
            first = first_query(m, spec, held.label, work.vigilance)
            with m.If(learn & ~in_flight[0]):
                m.d.comb += [requests.valid.eq(1), requests.payload.query.eq(first)]
                m.d.sync += learn.eq(~requests.ready)
            with m.If(work.again.valid):
                m.d.comb += [requests.valid.eq(1), requests.payload.query.eq(work.again.payload)]
            m.d.comb += work.again.ready.eq(requests.ready)
        return m
