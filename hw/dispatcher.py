"""The plain dispatcher: classifications overlap, and every other command runs alone."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.opcodes import Op, Status
from artchip.hw.pipeline import flow, queue, register, thermometer
from artchip.hw.spec import CoreSpec
from artchip.hw.vigilance import first_query


def work_signature(spec: CoreSpec) -> wiring.Signature:
    """A dispatcher's side of the controller. Only the oldest command is ever offered.

    A classification comes as its winner, in `classified`. Any other command comes in `jobs`, and is
    taken when it is finished; `status` is its status in the next cycle. Each scan of a search has
    a winner in `searched`: the dispatcher starts the first, and the controller asks for more on
    `again`.
    """
    winners = stream.Signature(layouts.winner(spec))
    return wiring.Signature(
        {
            "classified": Out(winners),
            "jobs": Out(stream.Signature(layouts.job(spec))),
            "searched": Out(winners),
            "again": In(stream.Signature(layouts.query(spec))),
            "status": In(Status),
            "vigilance": In(spec.overlap_bits),
        }
    )


def dispatcher_ports(spec: CoreSpec) -> dict[str, Any]:
    return {
        "jobs": In(stream.Signature(layouts.job(spec))),
        "open": In(1),
        "requests": Out(stream.Signature(layouts.request(spec))),
        "winners": In(flow(layouts.winner(spec))),
        "work": Out(work_signature(spec)),
    }


class Dispatcher(wiring.Component):
    """A scan starts only when its winner has one of `depth` places to wait, so nothing stalls.

    Members
    -------
    jobs, open : In(stream(layouts.job)), In(1)
        Taken while `open`, every other cycle at most.
    requests : Out(stream(layouts.request))
        A job's scan, from the cycle after.
    winners : In(flow(layouts.winner))
    work : Out(work_signature)
        A winner is offered the cycle after it arrives.
    """

    def __init__(self, spec: CoreSpec, depth: int) -> None:
        self._spec, self._depth = spec, depth
        super().__init__(dispatcher_ports(spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, work, requests = self._spec, self.work, self.requests
        held = register(layouts.job(spec), "held")
        full, classify, learn = Signal(), Signal(), Signal()
        m.d.comb += self.jobs.ready.eq(self.open & ~full)
        with m.If(self.jobs.ready):
            m.d.sync += [
                held.eq(self.jobs.payload),
                full.eq(self.jobs.valid),
                classify.eq(self.jobs.valid & (self.jobs.payload.op == Op.CLASSIFY)),
                learn.eq(self.jobs.valid & (self.jobs.payload.op == Op.LEARN)),
            ]
        with m.If(work.jobs.ready):
            m.d.sync += full.eq(0)

        launched, retired = Signal(), work.classified.valid & work.classified.ready
        in_flight = thermometer(m, self._depth, launched, retired)
        arrivals, waiting = queue(m, layouts.winner(spec), self._depth, "waiting")
        m.d.comb += [
            arrivals.valid.eq(self.winners.valid),
            arrivals.payload.eq(self.winners.payload),
            waiting.ready.eq((in_flight[0] & work.classified.ready) | work.searched.ready),
            work.classified.valid.eq(waiting.valid & in_flight[0]),
            work.classified.payload.eq(waiting.payload),
            work.searched.valid.eq(waiting.valid & ~in_flight[0]),
            work.searched.payload.eq(waiting.payload),
            work.jobs.valid.eq(full & ~classify & ~in_flight[0]),
            work.jobs.payload.eq(held),
            requests.payload.sample.eq(held.data),
            requests.payload.slot.eq(held.slot),
        ]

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
