"""The parallel core: the thesis' chip, with every node working at once."""

from dataclasses import replace
from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from artchip.hw.blocks import queue_depth
from artchip.hw.commands import core_signature
from artchip.hw.controller import Controller
from artchip.hw.image import Image
from artchip.hw.parallel.dispatcher import StreamingDispatcher
from artchip.hw.parallel.layer import RegisterLayer
from artchip.hw.parallel.updater import RegisteredUpdater
from artchip.hw.scanning_core import connect_control, take_whole_commands
from artchip.hw.spec import CoreSpec, Engine
from artchip.hw.tag_memory import TagMemory


class ParallelCore(wiring.Component):
    """Classifies a sample every clock. It learns, forgets and loads with a scanning core's blocks.

    Members
    -------
    command, result
        See `core_signature`. `artchip.hw.timing` gives the latencies.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self.spec = spec
        # To everything but the layer, the nodes are one lane of a row each.
        column = replace(spec, engine=Engine.SCANNING, lanes=1)
        image = replace(image, spec=column)
        self.dispatcher = StreamingDispatcher(column, queue_depth(spec))
        self.memory = TagMemory(column, image)
        self.layer = RegisterLayer(column, image)
        self.updater = RegisteredUpdater(column)
        self.controller = Controller(column, image)
        self._column = column
        super().__init__(core_signature(spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name in "dispatcher", "memory", "layer", "updater", "controller":
            m.submodules[name] = getattr(self, name)
        requests = self.dispatcher.requests
        wiring.connect(m, self.updater.access, self.layer.access)
        m.d.comb += [
            self.layer.request.valid.eq(requests.valid),
            self.layer.request.payload.eq(requests.payload),
            self.layer.count.eq(self.memory.count),
            requests.ready.eq(1),
        ]
        take_whole_commands(m, self)
        connect_control(m, self._column, self)
        return m
