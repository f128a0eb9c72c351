"""The scanning core: nodes lie in RAM, and every search is a scan over them."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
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
        self.updater = Updater(spec)
        self.controller = Controller(spec, image)
        super().__init__(core_signature(spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.dispatcher = dispatcher = self.dispatcher
        m.submodules.memory = memory = self.memory
        m.submodules.feeder = feeder = self.feeder
        m.submodules.layer = layer = self.layer
        m.submodules.updater = updater = self.updater
        m.submodules.controller = controller = self.controller
        for source, sink in (
            (dispatcher.requests, memory.requests),
            (memory.rows, feeder.rows),
            (feeder.beat, layer.beat),
            (layer.winner, dispatcher.winners),
            (dispatcher.work, controller.work),
            (controller.find, memory.find),
            (memory.found, controller.found),
            (controller.task, updater.task),
            (updater.done, controller.done),
            (updater.access, feeder.access),
            (layer.fetched, updater.fetched),
            (layer.report, updater.report),
            (updater.stored, memory.stored),
            (controller.result, wiring.flipped(self.result)),
        ):
            wiring.connect(m, source, sink)
        if self.spec.prune:
            wiring.connect(m, memory.open_rows, dispatcher.open_rows)
        self._take_commands(m)

        # After a reset, wait for any change to the nodes that was under way.
        settled = Signal()
        m.d.sync += settled.eq(settled | (updater.task.ready & ~self._forgetting(m)))
        m.d.comb += [dispatcher.open.eq(settled), memory.clear.eq(controller.clear)]
        return m

    def _take_commands(self, m: Module) -> None:
        """Turn commands into jobs, and bring their operands to the feeder and the updater."""
        jobs, job, rows = self.dispatcher.jobs, self.dispatcher.work.jobs.payload, self.memory.rows
        feeder, updater = self.feeder, self.updater
        if self.spec.fold == 1:
            copied = "op", "label", "node", "state", "data"
            m.d.comb += [
                jobs.valid.eq(self.command.valid),
                self.command.ready.eq(jobs.ready),
                *(jobs.payload[name].eq(self.command.payload[name]) for name in copied),
                feeder.codes.eq(delayed(m, rows.payload.request.sample, name="sample")),
                updater.operand.eq(job.data),
            ]
            return
        m.submodules.intake = intake = Intake(self.spec)
        wiring.connect(m, wiring.flipped(self.command), intake.command)
        wiring.connect(m, intake.jobs, jobs)
        # No scan is under way while the updater works, so they share one read port.
        m.d.comb += [
            intake.slot.eq(Mux(rows.valid, rows.payload.request.slot, job.slot)),
            intake.part.eq(Mux(rows.valid, feeder.part, updater.part)),
            feeder.codes.eq(intake.operand),
            updater.operand.eq(intake.operand),
        ]

    def _forgetting(self, m: Module) -> Any:
        """Connect whatever frees a class's nodes. Returns whether it is still at work."""
        if Op.FORGET not in self.spec.ops:
            return Value.cast(0)
        if self.spec.stacked:
            wiring.connect(m, self.controller.forget, self.memory.forget)
            return Value.cast(0)
        m.submodules.compactor = compactor = Compactor(self.spec)
        wiring.connect(m, self.controller.forget, compactor.forget)
        wiring.connect(m, compactor.truncate, self.memory.truncate)
        wiring.connect(m, self.updater.done, compactor.done)
        m.d.comb += compactor.count.eq(self.memory.count)
        with m.If(compactor.busy):
            wiring.connect(m, compactor.task, self.updater.task)
        return compactor.busy
