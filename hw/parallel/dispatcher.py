"""The parallel core's dispatcher: a classification every cycle, and other commands alone."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring

from artchip.hw import layouts
from artchip.hw.dispatcher import dispatcher_ports
from artchip.hw.opcodes import Op
from artchip.hw.pipeline import delayed, named, register, thermometer
from artchip.hw.shift_queue import ShiftQueue
from artchip.hw.spec import CoreSpec
from artchip.hw.vigilance import first_query

QUEUE_DELAY = 3
# A place in the queue is taken a cycle late and given back a cycle late.
CREDIT_DELAY = 2


class StreamingDispatcher(wiring.Component):
    """A classification is taken only when its winner has one of `depth` places to wait.

    Members
    -------
    jobs, open, winners
        As `Dispatcher`'s, but a job may be taken every cycle.
    requests : Out(stream(layouts.request))
        The cycle after a classification is taken. It must always be ready.
    work : Out(work_signature)
        A classification's winner is offered QUEUE_DELAY cycles after it arrives.
    """

    def __init__(self, spec: CoreSpec, depth: int) -> None:
        self._spec, self._depth = spec, depth
        super().__init__(dispatcher_ports(spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, work, requests = self._spec, self.work, self.requests
        held, classify, other = register(layouts.job(spec), "held"), Signal(), Signal()
        retired = work.classified.valid & work.classified.ready
        in_flight = thermometer(m, self._depth, classify, delayed(m, retired, 1, "retired", True))
        m.d.comb += self.jobs.ready.eq(self.open & ~other & ~in_flight[-2])
        taken = named(m, self.jobs.valid & self.jobs.ready, "taken")
        m.d.sync += classify.eq(taken & (self.jobs.payload.op == Op.CLASSIFY))
        with m.If(self.open & ~other):
            m.d.sync += [
                held.eq(self.jobs.payload),
                other.eq(taken & (self.jobs.payload.op != Op.CLASSIFY)),
            ]
        with m.If(work.jobs.ready):
            m.d.sync += other.eq(0)
        m.d.sync += work.jobs.valid.eq(other & ~in_flight[0] & ~work.jobs.ready)

        m.submodules.waiting = waiting = ShiftQueue(layouts.winner(spec), self._depth)
        m.submodules.skid = skid = ShiftQueue(layouts.winner(spec), 2)
        wiring.connect(m, waiting.o, skid.i)
        wiring.connect(m, skid.o, wiring.flipped(work.classified))
        classified = self.winners.valid & ~work.jobs.valid
        m.d.comb += [
            waiting.i.valid.eq(delayed(m, classified, name="classified", reset=True)),
            waiting.i.payload.eq(delayed(m, self.winners.payload, name="arrived")),
            # A copy, so that the controller is not drawn out towards the layer.
            work.jobs.payload.eq(delayed(m, held, name="job")),
            requests.valid.eq(classify),
            requests.payload.sample.eq(held.data),
        ]
        if spec.learning:
            self._search(m, held)
        return m

    def _search(self, m: Module, held: Any) -> None:
        """Start each scan of a search, and hold its winner for the controller."""
        work, requests = self.work, self.requests
        begins = work.jobs.valid & ~delayed(m, work.jobs.valid, 1, "begun", True)
        starts = delayed(m, begins & (held.op == Op.LEARN), 1, "starts", True)
        winner = register(layouts.winner(self._spec), "winner")
        m.d.comb += [work.searched.payload.eq(winner), work.again.ready.eq(1)]
        with m.If(starts):
            first = first_query(m, self._spec, held.label, work.vigilance)
            m.d.comb += [requests.valid.eq(1), requests.payload.query.eq(first)]
        with m.If(work.again.valid):
            m.d.comb += [requests.valid.eq(1), requests.payload.query.eq(work.again.payload)]
        with m.If(work.searched.ready):
            m.d.sync += work.searched.valid.eq(0)
        with m.If(self.winners.valid):
            m.d.sync += [winner.eq(self.winners.payload), work.searched.valid.eq(work.jobs.valid)]
