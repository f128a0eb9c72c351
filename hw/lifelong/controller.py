"""A lifelong core's controller: the learner takes the match tracker's place."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib.wiring import Out

from artchip.hw.controller import Controller
from artchip.hw.image import Image
from artchip.hw.lifelong.learner import lesson_signature
from artchip.hw.opcodes import Op, Status
from artchip.hw.pipeline import less, register
from artchip.hw.spec import CoreSpec
from artchip.hw.vigilance import first_query
from artchip.model.lifelong.state import CLOCK_BITS


class LifelongController(Controller):
    """A `Controller` that also answers for states, and lets the learner set the radius.

    Members
    -------
    work, find, found, task, done, forget, clear, result
        As `Controller`'s.
    lesson : Out(lesson_signature)
        A LEARN's result follows its verdict by two cycles.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._hand_fits = register(1, "hand_fits")
        super().__init__(spec, image, lesson=Out(lesson_signature(spec)))

    def elaborate(self, platform: Any) -> Module:
        m = super().elaborate(platform)
        lesson, job, thresholds = self.lesson, self.work.jobs.payload, self._thresholds
        m.d.comb += [
            lesson.radius.eq(thresholds.radius),
            lesson.new_state.payload.eq(job.state),
            self.work.again.valid.eq(lesson.again),
            self.work.again.payload.eq(first_query(m, self._spec, job.label, thresholds.vigilance)),
        ]
        m.d.sync += self._hand_fits.eq(less(job.state[CLOCK_BITS:], self._spec.capacity))
        with m.If(lesson.tracking):
            m.d.comb += [
                thresholds.op.eq(Op.SET_RADIUS),
                thresholds.data.eq(lesson.new_radius),
                thresholds.enable.eq(lesson.tracked),
            ]
        with m.If(self.done.valid & self.work.jobs.valid & (job.op == Op.READ)):
            m.d.sync += self._answer.state.eq(lesson.node_state)
        return m

    def _idle(self, m: Module) -> None:
        super()._idle(m)
        m.d.sync += self._answer.state.eq(0)

    def _decode(self, m: Module, known_label: Any) -> None:
        super()._decode(m, known_label)
        job, answer = self.work.jobs.payload, self._answer
        valid = self._hand_fits
        with m.If(job.op == Op.SET_STATE):
            m.d.comb += self.lesson.new_state.valid.eq(valid)
            m.d.sync += answer.status.eq(Mux(valid, Status.OK, Status.BAD_RANGE))
        with m.If(job.op == Op.GET_STATE):
            m.d.sync += [answer.status.eq(Status.OK), answer.state.eq(self.lesson.state)]

    def _search(self, m: Module, known_label: Any) -> None:
        lesson, answer, loading = self.lesson, self._answer, self._sought.loading
        m.d.comb += lesson.refused.eq(loading | ~known_label)
        with m.State("SEARCH"):
            m.d.comb += lesson.verdict.ready.eq(1)
            with m.If(lesson.refused):
                m.d.sync += [
                    answer.status.eq(Mux(loading, Status.LOADING, Status.BAD_RANGE)),
                    answer.node.eq(0),
                ]
            with m.Else():
                verdict = lesson.verdict.payload
                m.d.sync += [answer.status.eq(verdict.status), answer.node.eq(verdict.number)]
            with m.If(lesson.verdict.valid):
                m.next = "DONE"
