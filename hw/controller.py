"""The controller: finishes one command at a time, in order, and gives its result."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.commands import Op, Status, command_layout, result_layout
from artchip.hw.image import Image
from artchip.hw.node_memory import lookup_signature
from artchip.hw.pipeline import less, named, register
from artchip.hw.spec import CoreSpec
from artchip.hw.updater import Action, task_signature
from artchip.hw.vigilance import MatchTracker


def job_signature(spec: CoreSpec) -> wiring.Signature:
    """A dispatcher's side of the controller.

    The oldest command is a classification if `classify` is high, and otherwise `job` if `other` is.
    `finished` retires it, and `status` is its status in the next cycle. Each scan that it needs has
    one entry in `winners`: the dispatcher starts the first, and the controller asks for more on
    `again`.
    """
    return wiring.Signature(
        {
            "classify": Out(1),
            "other": Out(1),
            "job": Out(command_layout(spec)),
            "finished": In(1),
            "status": In(Status),
            "winners": Out(stream.Signature(layouts.winner(spec))),
            "again": In(stream.Signature(layouts.query(spec))),
            "vigilance": In(spec.overlap_bits),
        }
    )


class Controller(wiring.Component):
    """A classification's result follows its winner by one cycle, at up to one a cycle.

    The thresholds, and whether a load is under way, outlive a reset as the nodes do.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec = spec
        self._vigilance = register(spec.overlap_bits, "vigilance", image.threshold)
        self._level = register(spec.overlap_bits, "level", image.threshold)
        self._loading = register(1, "loading")
        self._answer = register(result_layout(spec), "answer")
        self._known_label = register(1, "known_label")
        # The updater goes on using these through a reset.
        self._action = register(Action, "action")
        self._number = register(spec.count_bits, "number")
        self._append = register(1, "append")
        super().__init__(
            {
                "work": In(job_signature(spec)),
                "lookup": Out(lookup_signature(spec)),
                "task": Out(task_signature(spec)),
                "result": Out(stream.Signature(result_layout(spec))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, work, lookup, task = self._spec, self.work, self.lookup, self.task
        m.d.comb += [
            self.result.payload.eq(self._answer),
            self.result.payload.data.eq(task.weights),
            work.vigilance.eq(self._vigilance),
            work.status.eq(self._answer.status),
            lookup.label.eq(work.job.label),
            lookup.number.eq(self._number),
            lookup.append.eq(self._append),
            lookup.loading.eq(self._loading),
            task.action.eq(self._action),
            task.data.eq(work.job.data),
        ]
        m.d.sync += [self._known_label.eq(work.job.label < spec.classes), lookup.find.eq(0)]
        with m.If(self.result.ready):
            m.d.sync += self.result.valid.eq(0)
        with m.If(work.finished):
            m.d.sync += self.result.valid.eq(1)

        if spec.learning:
            m.submodules.tracker = tracker = MatchTracker(spec)
            wiring.connect(m, tracker.again, wiring.flipped(work.again))
            m.d.comb += [
                tracker.label.eq(work.job.label),
                tracker.vigilance.eq(self._vigilance),
                tracker.winners.payload.eq(work.winners.payload),
            ]
        in_range = register(1, "in_range")
        m.d.sync += in_range.eq(work.job.data[: spec.overlap_bits] <= spec.format.input_norm)
        free = named(m, ~self.result.valid | self.result.ready, "free")

        # A state fills in the answer without waiting to learn whether it is the last one. That
        # keeps its conditions out of the answer's enables, which would otherwise set the clock.
        with m.FSM() as fsm:
            with m.State("IDLE"), m.If(free):
                self._idle(m)
            with m.State("DECODE"):
                self._decode(m, in_range)
            if spec.learning:
                self._learning_states(m, tracker)
            self._access_states(m)
            with m.State("DONE"):
                m.next = "IDLE"

        # A classification is only ever offered in IDLE, so its handshake need not ask the state.
        searching = fsm.ongoing("SEARCH") if spec.learning else 0
        m.d.comb += [
            work.winners.ready.eq((work.classify & free) | searching),
            work.finished.eq((work.classify & free & work.winners.valid) | fsm.ongoing("DONE")),
        ]
        return m

    def _idle(self, m: Module) -> None:
        work, answer, winner = self.work, self._answer, self.work.winners.payload
        found = work.classify & winner.found & ~self._loading
        m.d.sync += [
            answer.status.eq(Mux(found, Status.OK, Status.EMPTY)),
            answer.label.eq(Mux(found, winner.node.label, 0)),
            answer.node.eq(Mux(found, winner.node.number, 0)),
            answer.overlap.eq(Mux(found, winner.node.overlap, 0)),
            answer.familiar.eq(found & ~less(winner.node.overlap, self._level)),
        ]
        with m.If(work.other):
            m.d.sync += [self._number.eq(work.job.node), self._append.eq(0)]
            m.next = "DECODE"
            if self._spec.learning:
                with m.If(work.job.op == Op.LEARN):
                    m.next = "SEARCH"

    def _decode(self, m: Module, in_range: Any) -> None:
        job, answer = self.work.job, self._answer
        m.d.sync += answer.status.eq(Status.OK)
        m.next = "DONE"
        with m.Switch(job.op):
            with m.Case(Op.READ, Op.WRITE, Op.COUNT):
                m.d.sync += [
                    answer.status.eq(Status.BAD_RANGE),
                    self._action.eq(Mux(job.op == Op.READ, Action.READ, Action.MEASURE)),
                    self.lookup.find.eq(self._known_label),
                ]
                with m.If(self._known_label):
                    m.next = "FIND"
            with m.Case(Op.CLEAR, Op.LOAD):
                m.d.comb += self.lookup.clear.eq(1)
                m.d.sync += self._loading.eq(job.op == Op.LOAD)
            with m.Case(Op.SEAL):
                m.d.sync += self._loading.eq(0)
            for setter, getter, threshold in (
                (Op.SET_VIGILANCE, Op.GET_VIGILANCE, self._vigilance),
                (Op.SET_LEVEL, Op.GET_LEVEL, self._level),
            ):
                with m.Case(setter):
                    with m.If(in_range):
                        m.d.sync += threshold.eq(job.data)
                    with m.Else():
                        m.d.sync += answer.status.eq(Status.BAD_RANGE)
                with m.Case(getter):
                    m.d.sync += answer.overlap.eq(threshold)
            with m.Default():
                m.d.sync += answer.status.eq(Status.BAD_OP)

    def _learning_states(self, m: Module, tracker: MatchTracker) -> None:
        work, lookup, answer = self.work, self.lookup, self._answer
        with m.State("SEARCH"):
            # A refused sample has had its first scan all the same.
            refused = self._loading | ~self._known_label
            m.d.comb += [
                tracker.searching.eq(1),
                tracker.winners.valid.eq(work.winners.valid & ~refused),
            ]
            m.d.sync += [
                answer.status.eq(Mux(self._loading, Status.LOADING, Status.BAD_RANGE)),
                self._number.eq(tracker.node.number),
                self._append.eq(tracker.commit),
                self._action.eq(Mux(tracker.commit, Action.COMMIT, Action.UPDATE)),
            ]
            with m.If(work.winners.valid):
                m.d.sync += lookup.open_row.eq(work.winners.payload.open_row)
                with m.If(refused):
                    m.next = "DONE"
            # A sample inside its node's box changes nothing. Only a pruned core can tell.
            with m.If(tracker.update & (tracker.node.distance == 0) & self._spec.prune):
                m.d.sync += [answer.status.eq(Status.UPDATED), answer.node.eq(tracker.node.number)]
                m.next = "DONE"
            with m.Elif(tracker.update | tracker.commit):
                m.d.sync += lookup.find.eq(1)
                m.next = "PLACE"
        with m.State("PLACE"):
            m.d.sync += answer.status.eq(Status.FULL)
            with m.If(lookup.found & self._append & ~lookup.room):
                m.next = "DONE"
            with m.Elif(lookup.found):
                m.d.comb += self.task.start.eq(1)
                m.next = "LEARN"
        with m.State("LEARN"):
            m.d.sync += [
                answer.status.eq(Mux(self._append, Status.COMMITTED, Status.UPDATED)),
                answer.node.eq(Mux(self._append, lookup.count, self._number)),
            ]
            with m.If(self.task.done):
                m.next = "DONE"

    def _access_states(self, m: Module) -> None:
        job, lookup, task, answer = self.work.job, self.lookup, self.task, self._answer
        with m.State("FIND"):
            with m.If(job.op == Op.COUNT):
                count = Mux(self._loading, 0, lookup.count)
                m.d.sync += [answer.status.eq(Status.OK), answer.node.eq(count)]
            with m.Elif(job.op == Op.READ):
                empty = self._loading | (lookup.count == 0)
                m.d.sync += answer.status.eq(Mux(empty, Status.EMPTY, Status.BAD_RANGE))
            with m.Else():
                m.d.sync += answer.status.eq(Mux(lookup.new, Status.FULL, Status.BAD_RANGE))
            reads = (job.op == Op.READ) & lookup.exists & ~self._loading
            writes = (job.op == Op.WRITE) & (lookup.exists | (lookup.new & lookup.room))
            with m.If(lookup.found & (reads | writes)):
                m.next = "START"
            with m.Elif(lookup.found):
                m.next = "DONE"
        with m.State("START"):
            m.d.comb += task.start.eq(1)
            m.next = "ACCESS"
        with m.State("ACCESS"):
            measuring = self._action == Action.MEASURE
            m.d.sync += answer.status.eq(Mux(measuring, Status.BAD_RANGE, Status.OK))
            with m.If(self._action == Action.READ):
                label = job.label if self._spec.stacked else task.report.label
                m.d.sync += [answer.label.eq(label), answer.node.eq(self._number)]
            with m.If(task.done & measuring & task.report.fits):
                m.d.sync += self._action.eq(Action.WRITE)
                m.next = "START"
            with m.Elif(task.done):
                m.next = "DONE"
