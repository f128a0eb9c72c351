"""The scanning core: nodes lie in RAM, and every search is a scan over them."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from artchip.hw.blocks import layer_type, memory_type, queue_depth
from artchip.hw.commands import Op, core_signature
from artchip.hw.compactor import Compactor
from artchip.hw.controller import Controller
from artchip.hw.dispatcher import Dispatcher
from artchip.hw.feeder import Feeder
from artchip.hw.image import Image
from artchip.hw.intake import Intake
from artchip.hw.pipeline import delayed
from artchip.hw.pruning.speculation import SpeculativeDispatcher
from artchip.hw.spec import CoreSpec
from artchip.hw.updater import Updater


class ScanningCore(wiring.Component):
    """`spec` has part ports. docs/architecture.md draws the blocks, which are attributes here.

    Members
    -------
    command, result
        See `core_signature`. `artchip.hw.timing` gives the latencies.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self.spec = spec
        self.dispatcher: Any = (
            SpeculativeDispatcher(spec) if spec.prune else Dispatcher(spec, queue_depth(spec))
        )
        self.memory = memory_type(spec)(spec, image)
        self.feeder = Feeder(spec)
        self.layer = layer_type(spec)(spec, image)
        self.updater, self.controller = self._control(image)
        super().__init__(core_signature(spec))

    def _control(self, image: Image) -> tuple[Any, Any]:
        return Updater(self.spec), Controller(self.spec, image)

    def _busy(self) -> list[Any]:
        """What else says that the nodes are changing, besides a task."""
        return []

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name in "dispatcher", "memory", "feeder", "layer", "updater", "controller":
            m.submodules[name] = getattr(self, name)
        for source, sink in (
            (self.dispatcher.requests, self.memory.requests),
            (self.memory.rows, self.feeder.rows),
            (self.feeder.beat, self.layer.beat),
            (self.updater.access, self.feeder.access),
        ):
            wiring.connect(m, source, sink)
        if self.spec.prune:
            wiring.connect(m, self.memory.open_rows, self.dispatcher.open_rows)
        if self.spec.fold == 1:
            take_whole_commands(m, self)
            sample = self.memory.rows.payload.request.sample
            m.d.comb += self.feeder.codes.eq(delayed(m, sample, name="sample"))
        else:
            self._take_parts(m)
        connect_control(m, self.spec, self, *self._busy())
        return m

    def _take_parts(self, m: Module) -> None:
        job, rows = self.dispatcher.work.jobs.payload, self.memory.rows
        m.submodules.intake = intake = Intake(self.spec)
        wiring.connect(m, wiring.flipped(self.command), intake.command)
        wiring.connect(m, intake.jobs, self.dispatcher.jobs)
        # No scan is under way while the updater works, so they share one read port.
        m.d.comb += [
            intake.slot.eq(Mux(rows.valid, rows.payload.request.slot, job.slot)),
            intake.part.eq(Mux(rows.valid, self.feeder.part, self.updater.part)),
            self.feeder.codes.eq(intake.operand),
            self.updater.operand.eq(intake.operand),
        ]


def take_whole_commands(m: Module, core: Any) -> None:
    """At a fold of 1, a command is a job as it stands, and its data is the updater's operand."""
    jobs, copied = core.dispatcher.jobs, ("op", "label", "node", "state", "data")
    m.d.comb += [
        jobs.valid.eq(core.command.valid),
        core.command.ready.eq(jobs.ready),
        *(jobs.payload[name].eq(core.command.payload[name]) for name in copied),
        core.updater.operand.eq(core.dispatcher.work.jobs.payload.data),
    ]


def connect_control(m: Module, spec: CoreSpec, core: Any, *busy: Any) -> None:
    """Connect all that happens after a winner: the controller, the updater and forgetting."""
    controller, updater, memory = core.controller, core.updater, core.memory
    for source, sink in (
        (core.layer.winner, core.dispatcher.winners),
        (core.dispatcher.work, controller.work),
        (controller.find, memory.find),
        (memory.found, controller.found),
        (controller.task, updater.task),
        (updater.done, controller.done),
        (core.layer.fetched, updater.fetched),
        (core.layer.report, updater.report),
        (updater.stored, memory.stored),
        (controller.result, wiring.flipped(core.result)),
    ):
        wiring.connect(m, source, sink)

    settled, idle = Signal(name="settled"), updater.task.ready
    for flag in busy:
        idle = idle & ~flag
    if Op.FORGET in spec.ops and spec.stacked:
        wiring.connect(m, controller.forget, memory.forget)
    elif Op.FORGET in spec.ops:
        m.submodules.compactor = compactor = Compactor(spec)
        wiring.connect(m, controller.forget, compactor.forget)
        wiring.connect(m, compactor.truncate, memory.truncate)
        wiring.connect(m, updater.done, compactor.done)
        m.d.comb += compactor.count.eq(memory.count)
        with m.If(compactor.busy):
            wiring.connect(m, compactor.task, updater.task)
        idle = idle & ~compactor.busy

    # After a reset, wait for any change to the nodes that was under way.
    m.d.sync += settled.eq(settled | idle)
    m.d.comb += [core.dispatcher.open.eq(settled), memory.clear.eq(controller.clear)]
