"""The controller: finishes one command at a time, in order, and gives its result."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.commands import Op, Status, command_layout, result_layout
from artchip.hw.image import Image
from artchip.hw.node_memory import lookup_signature
from artchip.hw.pipeline import less, register
from artchip.hw.spec import CoreSpec
from artchip.hw.updater import Action, task_signature
from artchip.hw.vigilance import MatchTracker


def job_signature(spec: CoreSpec) -> wiring.Signature:
    """A dispatcher's side of the controller.

    `job` is the oldest command, taken when it is finished. Each scan that the job needs has one
    entry in `winners`: the dispatcher starts the first, and the controller asks for more on
    `again`. `status` is that of the last job finished.
    """
    return wiring.Signature(
        {
            "job": Out(stream.Signature(command_layout(spec))),
            "winners": Out(stream.Signature(layouts.winner(spec))),
            "again": In(stream.Signature(layouts.query(spec))),
            "vigilance": In(spec.overlap_bits),
            "status": In(3),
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
        self._known_label = Signal()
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
        work, lookup, task, job = self.work, self.lookup, self.task, self.work.job.payload
        m.d.comb += [
            self.result.payload.eq(self._answer),
            self.result.payload.data.eq(task.weights),
            work.vigilance.eq(self._vigilance),
            work.status.eq(self._answer.status),
            lookup.label.eq(job.label),
            lookup.number.eq(self._number),
            lookup.append.eq(self._append),
            lookup.loading.eq(self._loading),
            task.action.eq(self._action),
            task.data.eq(job.data),
        ]
        m.d.sync += lookup.find.eq(0)
        with m.If(self.result.ready):
            m.d.sync += self.result.valid.eq(0)
        m.d.comb += self._known_label.eq(job.label < self._spec.classes)
        if self._spec.learning:
            m.submodules.tracker = tracker = MatchTracker(self._spec)
            wiring.connect(m, tracker.again, wiring.flipped(work.again))
            m.d.comb += [
                tracker.label.eq(job.label),
                tracker.vigilance.eq(self._vigilance),
                tracker.winners.payload.eq(work.winners.payload),
            ]

        with m.FSM():
            with m.State("IDLE"):
                with m.If(work.job.valid & (job.op == Op.CLASSIFY)):
                    self._classify(m)
                # Other commands may change the weights that a waiting result shows.
                with m.Elif(work.job.valid & ~self.result.valid):
                    m.d.sync += [self._number.eq(job.node), self._append.eq(0)]
                    m.next = "DECODE"
                    if self._spec.learning:
                        with m.If((job.op == Op.LEARN) & self._known_label & ~self._loading):
                            m.next = "SEARCH"
            with m.State("DECODE"):
                self._decode(m)
            if self._spec.learning:
                self._learning_states(m, tracker)
            self._access_states(m)
        return m

    def _finish(self, m: Module, status: Any, **given: Any) -> None:
        given = dict.fromkeys(("familiar", "label", "node", "overlap"), 0) | given
        m.d.sync += [self._answer[name].eq(value) for name, value in given.items()]
        m.d.sync += [self._answer.status.eq(status), self.result.valid.eq(1)]
        m.d.comb += self.work.job.ready.eq(1)
        m.next = "IDLE"

    def _classify(self, m: Module) -> None:
        winners, node = self.work.winners, self.work.winners.payload.node
        with m.If(~self.result.valid | self.result.ready):
            m.d.comb += winners.ready.eq(1)
            with m.If(winners.valid & winners.payload.found & ~self._loading):
                self._finish(
                    m,
                    Status.OK,
                    label=node.label,
                    node=node.number,
                    overlap=node.overlap,
                    familiar=~less(node.overlap, self._level),
                )
            with m.Elif(winners.valid):
                self._finish(m, Status.EMPTY)

    def _decode(self, m: Module) -> None:
        spec, job = self._spec, self.work.job.payload
        with m.Switch(job.op):
            if spec.learning:
                with m.Case(Op.LEARN):
                    # Refused, but its first scan has been started.
                    m.d.comb += self.work.winners.ready.eq(1)
                    with m.If(self.work.winners.valid):
                        self._finish(m, Mux(self._loading, Status.LOADING, Status.BAD_RANGE))
            with m.Case(Op.READ, Op.WRITE, Op.COUNT):
                with m.If(self._known_label):
                    m.d.sync += [
                        self.lookup.find.eq(1),
                        self._action.eq(Mux(job.op == Op.READ, Action.READ, Action.MEASURE)),
                    ]
                    m.next = "FIND"
                with m.Else():
                    self._finish(m, Status.BAD_RANGE)
            with m.Case(Op.CLEAR, Op.LOAD):
                m.d.comb += self.lookup.clear.eq(1)
                m.d.sync += self._loading.eq(job.op == Op.LOAD)
                self._finish(m, Status.OK)
            with m.Case(Op.SEAL):
                m.d.sync += self._loading.eq(0)
                self._finish(m, Status.OK)
            for setter, getter, threshold in (
                (Op.SET_VIGILANCE, Op.GET_VIGILANCE, self._vigilance),
                (Op.SET_LEVEL, Op.GET_LEVEL, self._level),
            ):
                with m.Case(setter):
                    with m.If(job.data[: spec.overlap_bits] <= spec.format.input_norm):
                        m.d.sync += threshold.eq(job.data)
                        self._finish(m, Status.OK)
                    with m.Else():
                        self._finish(m, Status.BAD_RANGE)
                with m.Case(getter):
                    self._finish(m, Status.OK, overlap=threshold)
            with m.Default():
                self._finish(m, Status.BAD_OP)

    def _learning_states(self, m: Module, tracker: MatchTracker) -> None:
        work, lookup = self.work, self.lookup
        with m.State("SEARCH"):
            m.d.comb += [
                tracker.searching.eq(1),
                tracker.winners.valid.eq(work.winners.valid),
                work.winners.ready.eq(1),
            ]
            with m.If(work.winners.valid):
                m.d.sync += lookup.open_row.eq(work.winners.payload.open_row)
            with m.If(tracker.update | tracker.commit):
                m.d.sync += [
                    self._number.eq(tracker.node.number),
                    self._append.eq(tracker.commit),
                    self._action.eq(Mux(tracker.commit, Action.COMMIT, Action.UPDATE)),
                    lookup.find.eq(1),
                ]
                m.next = "PLACE"
        with m.State("PLACE"):
            with m.If(lookup.found & self._append & ~lookup.room):
                self._finish(m, Status.FULL)
            with m.Elif(lookup.found):
                m.d.comb += self.task.start.eq(1)
                m.next = "LEARN"
        with m.State("LEARN"):
            with m.If(self.task.done & self._append):
                self._finish(m, Status.COMMITTED, node=lookup.count)
            with m.Elif(self.task.done):
                self._finish(m, Status.UPDATED, node=self._number)

    def _access_states(self, m: Module) -> None:
        job, lookup, task = self.work.job.payload, self.lookup, self.task
        empty = Signal()
        with m.State("FIND"):
            m.d.comb += empty.eq(self._loading | (lookup.count == 0))
            with m.If(lookup.found):
                with m.If(job.op == Op.COUNT):
                    self._finish(m, Status.OK, node=Mux(self._loading, 0, lookup.count))
                with m.Elif((job.op == Op.READ) & empty):
                    self._finish(m, Status.EMPTY)
                with m.Elif(lookup.exists | ((job.op == Op.WRITE) & lookup.new & lookup.room)):
                    m.d.comb += task.start.eq(1)
                    m.next = "ACCESS"
                with m.Elif((job.op == Op.WRITE) & lookup.new):
                    self._finish(m, Status.FULL)
                with m.Else():
                    self._finish(m, Status.BAD_RANGE)
        with m.State("ACCESS"):
            with m.If(task.done & (self._action == Action.READ)):
                label = job.label if self._spec.stacked else task.report.label
                self._finish(m, Status.OK, label=label, node=job.node)
            with m.Elif(task.done & (self._action == Action.WRITE)):
                self._finish(m, Status.OK)
            with m.Elif(task.done & task.report.fits):
                m.d.sync += self._action.eq(Action.WRITE)
                m.next = "WRITE"
            with m.Elif(task.done):
                self._finish(m, Status.BAD_RANGE)
        with m.State("WRITE"):
            m.d.comb += task.start.eq(1)
            m.next = "ACCESS"
