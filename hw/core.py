"""The core: a network that learns and classifies on chip, behind two streams."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring

from artchip.hw.category_layer import CategoryLayer
from artchip.hw.commands import core_signature
from artchip.hw.controller import Controller
from artchip.hw.dispatcher import Dispatcher, queue_depth
from artchip.hw.feeder import Feeder
from artchip.hw.image import Image
from artchip.hw.pruning.grouped_memory import GroupedMemory
from artchip.hw.pruning.speculation import WINDOW, SpeculativeDispatcher
from artchip.hw.spec import CoreSpec
from artchip.hw.stack_memory import StackMemory
from artchip.hw.tag_memory import TagMemory
from artchip.hw.timing import classify_latency
from artchip.hw.updater import Updater


class Core(wiring.Component):
    """Answers each entry of `command` with one entry of `result`, in order.

    `artchip.hw.commands` defines both, and `artchip.hw.timing` gives the cycle counts. The core
    powers up holding `image`, or empty. A reset drops the commands in flight; each of them has
    then either taken full effect or none, and the nodes and thresholds are kept.
    """

    def __init__(self, spec: CoreSpec, image: Image | None = None) -> None:
        self.spec = spec
        self.image = Image.empty(spec) if image is None else image
        self.latency = classify_latency(spec, spec.rows)
        self.in_flight = (WINDOW if spec.prune else queue_depth(spec)) + 2
        super().__init__(core_signature(spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, image = self.spec, self.image
        dispatcher: Any
        memory: Any
        if spec.prune:
            dispatcher, memory = SpeculativeDispatcher(spec), GroupedMemory(spec, image)
            wiring.connect(m, memory.open_rows, dispatcher.open_rows)
        else:
            dispatcher = Dispatcher(spec)
            memory = (StackMemory if spec.stacked else TagMemory)(spec, image)
        m.submodules.dispatcher = dispatcher
        m.submodules.memory = memory
        m.submodules.feeder = feeder = Feeder(spec)
        m.submodules.layer = layer = CategoryLayer(spec, image)
        m.submodules.updater = updater = Updater(spec)
        m.submodules.controller = controller = Controller(spec, image)

        for source, sink in (
            (wiring.flipped(self.command), dispatcher.command),
            (dispatcher.requests, memory.requests),
            (memory.rows, feeder.rows),
            (feeder.beat, layer.beat),
            (layer.winner, dispatcher.winners),
            (dispatcher.work, controller.work),
            (controller.lookup, memory.lookup),
            (controller.task, updater.task),
            (updater.access, feeder.access),
            (layer.fetched, updater.fetched),
            (layer.report, updater.report),
            (updater.stored, memory.stored),
            (controller.result, wiring.flipped(self.result)),
        ):
            wiring.connect(m, source, sink)

        # After a reset, wait for any write that was under way.
        settled = Signal()
        m.d.sync += settled.eq(settled | ~updater.busy)
        m.d.comb += [dispatcher.open.eq(settled), updater.place.eq(memory.place)]
        return m
