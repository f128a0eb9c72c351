"""The controller: finishes one command at a time, in order, and gives its result."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.commands import Op, Status, result_layout
from artchip.hw.dispatcher import work_signature
from artchip.hw.image import Image
from artchip.hw.layouts import Action
from artchip.hw.match_tracker import MatchTracker
from artchip.hw.pipeline import delayed, flow, named, one_of, register
from artchip.hw.spec import CoreSpec
from artchip.hw.thresholds import Thresholds, is_familiar


class Controller(wiring.Component):
    """The thresholds, and whether a load is under way, outlive a reset as the nodes do.

    Members
    -------
    work : In(work_signature)
    find, found : Out(stream), In(flow)
        To the class memory, and back.
    task, done : Out(stream), In(flow)
        To the updater, which must be idle, and back.
    forget : Out(stream(label))
        Taken once the class is gone.
    clear : Out(1)
        Forget every node.
    result : Out(stream(result_layout))
        A classification's follows its winner by one cycle, at up to one a cycle.
    """

    def __init__(self, spec: CoreSpec, image: Image, **ports: Any) -> None:
        self._spec = spec
        self._thresholds = Thresholds(
            spec.format.input_norm,
            layouts.job(spec)["data"].width,
            vigilance=image.threshold,
            level=image.level,
            radius=image.radius,
        )
        self._answer = register(result_layout(spec), "answer")
        self._sought = register(layouts.find(spec), "sought")
        self._action, self._part = register(Action, "action"), register(range(spec.fold), "part")
        super().__init__(
            {
                "work": In(work_signature(spec)),
                "find": Out(stream.Signature(layouts.find(spec))),
                "found": In(flow(layouts.found(spec))),
                "task": Out(stream.Signature(layouts.task(spec))),
                "done": In(flow(layouts.done(spec))),
                "forget": Out(stream.Signature(spec.label_bits)),
                "clear": Out(1),
                "result": Out(stream.Signature(result_layout(spec))),
                **ports,
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, work, job = self._spec, self.work, self.work.jobs.payload
        task, found = self.task.payload, self.found.payload
        m.submodules.thresholds = thresholds = self._thresholds
        m.d.comb += [
            thresholds.op.eq(job.op),
            thresholds.data.eq(job.data),
            work.vigilance.eq(thresholds.vigilance),
            work.status.eq(self._answer.status),
            self.find.payload.eq(self._sought),
            self.find.payload.label.eq(job.label),
            self.forget.payload.eq(job.label),
            task.action.eq(self._action),
            task.place.eq(found.place),
            task.source.row.eq(found.place.row),
            task.source.lane.eq(found.place.lane),
            task.part.eq(self._part),
            task.new.eq(found.new),
            self.result.payload.eq(self._answer),
            self.result.payload.data.eq(self.done.payload.weights),
        ]
        known_label = delayed(m, job.label < spec.classes, name="known_label")
        free = named(m, ~self.result.valid | self.result.ready, "free")
        with m.If(self.result.ready):
            m.d.sync += self.result.valid.eq(0)
        with m.If(self.found.valid):
            m.d.sync += self.find.valid.eq(0)

        # A state fills in the answer without waiting to learn whether it is the last one. That
        # keeps its conditions out of the answer's enables, which would otherwise set the clock.
        with m.FSM() as fsm:
            with m.State("IDLE"), m.If(free):
                self._idle(m)
            with m.State("DECODE"):
                self._decode(m, known_label)
            if spec.learning:
                self._search(m, known_label)
            self._access(m)
            with m.State("FORGET"), m.If(self.forget.ready):
                m.next = "DONE"
            with m.State("DONE"):
                m.next = "IDLE"

        # A classification is only ever offered in IDLE, so its handshake need not ask the state.
        m.d.comb += [
            work.classified.ready.eq(free),
            work.jobs.ready.eq(fsm.ongoing("DONE")),
            self.forget.valid.eq(fsm.ongoing("FORGET")),
        ]
        with m.If(work.jobs.ready | (work.classified.valid & free)):
            m.d.sync += self.result.valid.eq(1)
        return m

    def _idle(self, m: Module) -> None:
        work, answer, winner = self.work, self._answer, self.work.classified.payload
        found = ~work.jobs.valid & winner.found & ~self._sought.loading
        familiar = is_familiar(self._thresholds, winner.node.overlap, winner.distance)
        m.d.sync += [
            answer.status.eq(Mux(found, Status.OK, Status.EMPTY)),
            answer.label.eq(Mux(found, winner.node.label, 0)),
            answer.node.eq(Mux(found, winner.node.number, 0)),
            answer.overlap.eq(Mux(found, winner.node.overlap, 0)),
            answer.distance.eq(Mux(found, winner.distance, 0)),
            answer.familiar.eq(found & familiar),
            answer.last.eq(1),
            self._sought.number.eq(work.jobs.payload.node),
            self._sought.append.eq(0),
            self._part.eq(0),
        ]
        with m.If(work.jobs.valid):
            m.next = "DECODE"
            if self._spec.learning:
                with m.If(work.jobs.payload.op == Op.LEARN):
                    m.next = "SEARCH"

    def _decode(self, m: Module, known_label: Any) -> None:
        op, answer, thresholds = self.work.jobs.payload.op, self._answer, self._thresholds
        loading = self._sought.loading
        m.d.comb += thresholds.enable.eq(1)
        m.d.sync += [
            answer.status.eq(Status.OK),
            answer.overlap.eq(thresholds.overlap),
            answer.distance.eq(thresholds.distance),
            self._action.eq(Mux(op == Op.WRITE, Action.MEASURE, Action.READ)),
        ]
        m.next = "DONE"
        with m.Switch(op):
            with m.Case(Op.READ, Op.WRITE, Op.COUNT):
                m.d.sync += answer.status.eq(Status.BAD_RANGE)
                with m.If(known_label):
                    self._seek(m)
            with m.Case(Op.CLEAR, Op.LOAD):
                m.d.comb += self.clear.eq(1)
                m.d.sync += loading.eq(op == Op.LOAD)
            with m.Case(Op.SEAL):
                m.d.sync += loading.eq(0)
            if Op.FORGET in self._spec.ops:
                with m.Case(Op.FORGET), m.If(loading | ~known_label):
                    m.d.sync += answer.status.eq(Mux(loading, Status.LOADING, Status.BAD_RANGE))
            with m.Default():
                with m.If(~thresholds.known):
                    m.d.sync += answer.status.eq(Status.BAD_OP)
                with m.If(thresholds.refused):
                    m.d.sync += answer.status.eq(Status.BAD_RANGE)
        if Op.FORGET in self._spec.ops:
            with m.If((op == Op.FORGET) & known_label & ~loading):
                m.next = "FORGET"

    def _seek(self, m: Module) -> None:
        m.d.sync += self.find.valid.eq(1)
        m.next = "FIND"

    def _search(self, m: Module, known_label: Any) -> None:
        work, answer, sought = self.work, self._answer, self._sought
        m.submodules.tracker = tracker = MatchTracker(self._spec)
        wiring.connect(m, tracker.again, wiring.flipped(work.again))
        m.d.comb += [
            tracker.label.eq(work.jobs.payload.label),
            tracker.vigilance.eq(self._thresholds.vigilance),
            tracker.winners.payload.eq(work.searched.payload),
        ]
        verdict = tracker.verdict.payload
        with m.State("SEARCH"):
            # A refused sample has had its first scan all the same.
            refused = sought.loading | ~known_label
            m.d.comb += [
                work.searched.ready.eq(1),
                tracker.searching.eq(1),
                tracker.winners.valid.eq(work.searched.valid & ~refused),
            ]
            m.d.sync += [
                answer.status.eq(Mux(sought.loading, Status.LOADING, Status.BAD_RANGE)),
                sought.number.eq(verdict.number),
                sought.append.eq(verdict.commit),
                self._action.eq(Mux(verdict.commit, Action.COMMIT, Action.UPDATE)),
            ]
            with m.If(work.searched.valid):
                m.d.sync += sought.open_row.eq(work.searched.payload.open_row)
                with m.If(refused):
                    m.next = "DONE"
            with m.If(tracker.verdict.valid & verdict.inside):
                m.d.sync += [answer.status.eq(Status.UPDATED), answer.node.eq(verdict.number)]
                m.next = "DONE"
            with m.Elif(tracker.verdict.valid):
                self._seek(m)

    def _access(self, m: Module) -> None:
        """Find a node, and give the updater a task on it. A READ does so for each part."""
        spec, answer, action, loading = self._spec, self._answer, self._action, self._sought.loading
        job, found, done = self.work.jobs.payload, self.found.payload, self.done.payload
        reads = delayed(m, action == Action.READ, name="reads")
        counts = Signal()
        m.d.sync += counts.eq(job.op == Op.COUNT)
        with m.State("FIND"):
            with m.If(counts):
                count = Mux(loading, 0, found.count)
                m.d.sync += [answer.status.eq(Status.OK), answer.node.eq(count)]
            with m.Elif(reads):
                empty = loading | (found.count == 0)
                m.d.sync += answer.status.eq(Mux(empty, Status.EMPTY, Status.BAD_RANGE))
            with m.Else():
                m.d.sync += answer.status.eq(Mux(found.new, Status.FULL, Status.BAD_RANGE))
            readable = found.exists & ~loading & ~counts
            writable = found.exists | (found.new & found.room)
            with m.If(self.found.valid & Mux(reads, readable, writable)):
                m.d.comb += self.task.valid.eq(1)
                m.next = "TASK"
            with m.Elif(self.found.valid):
                m.next = "DONE"
        with m.State("TASK"):
            with m.Switch(action):
                for case, status in _STATUSES.items():
                    with m.Case(case):
                        m.d.sync += answer.status.eq(status)
            with m.If(~one_of(action, (Action.MEASURE, Action.WRITE))):
                m.d.sync += answer.node.eq(done.number)
            more = reads & (self._part != spec.fold - 1)
            with m.If(reads):
                label = job.label if spec.stacked else done.report.label
                m.d.sync += [answer.label.eq(label), answer.last.eq(~more)]
            with m.If(self.done.valid):
                with m.If((action == Action.MEASURE) & done.report.fits):
                    m.d.sync += action.eq(Action.WRITE)
                    self._seek(m)
                with m.Elif(more):
                    m.d.sync += [self.result.valid.eq(1), self._part.eq(self._part + 1)]
                    m.next = "PART"
                with m.Else():
                    m.next = "DONE"
        with m.State("PART"), m.If(self.result.ready):
            self._seek(m)


_STATUSES = {
    Action.READ: Status.OK,
    Action.MEASURE: Status.BAD_RANGE,  # a node that fits goes on to be written
    Action.WRITE: Status.OK,
    Action.UPDATE: Status.UPDATED,
    Action.COMMIT: Status.COMMITTED,
}
