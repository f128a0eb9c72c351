"""Hands each request to the block that serves its opcode."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.link.server import JOB
from artchip.hw.pipeline import delayed, selected


class Switch(wiring.Component):
    """Every handshake crosses a register, since the blocks can lie a chip's width apart.

    An entry takes a cycle to cross, and the next follows three cycles after it is accepted.

    Members:
        i: In, jobs.
        o: Out, an array: first the jobs of any other opcode, and then those of each of `routes`.
    """

    def __init__(self, routes: Sequence[Sequence[int]]) -> None:
        self._routes = routes
        super().__init__({"i": In(JOB), "o": Out(JOB).array(1 + len(routes))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request, reply = self.i.request, self.i.reply
        routed = Cat(self.i.op.matches(*ops) for ops in self._routes)
        chosen = Cat(~routed.any(), routed)
        end = delayed(m, request.p.end, name="end")
        taken = Cat(job.request.valid & job.request.ready for job in self.o).any()
        given, acknowledged = reply.valid & reply.ready, Signal()
        answering = Cat(job.reply.valid for job in self.o)
        m.d.sync += [
            request.ready.eq(taken),
            acknowledged.eq(given),
            reply.valid.eq(answering.any() & ~given & ~acknowledged),
        ]
        payload = selected(answering, [job.reply.p.as_value() for job in self.o])
        m.d.comb += reply.payload.eq(delayed(m, payload, name="reply"))
        for job, its_own in zip(self.o, chosen, strict=True):
            m.d.sync += job.request.valid.eq(its_own & request.valid & ~taken & ~request.ready)
            m.d.comb += [
                job.op.eq(self.i.op),
                job.request.p.byte.eq(request.p.byte),
                job.request.p.end.eq(end),
                job.reply.ready.eq(acknowledged),
            ]
        return m
