"""The core: a network that learns and classifies on chip, behind two streams."""

from dataclasses import replace
from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from artchip.hw import timing
from artchip.hw.commands import core_signature
from artchip.hw.frozen.core import FrozenCore
from artchip.hw.image import Image
from artchip.hw.lifelong.core import LifelongCore
from artchip.hw.parallel.core import ParallelCore
from artchip.hw.scanning_core import ScanningCore
from artchip.hw.spec import CoreSpec, Engine, Ports
from artchip.hw.whole_ports import WholePorts

_ENGINES: dict[Engine, Any] = {
    Engine.SCANNING: ScanningCore,
    Engine.PARALLEL: ParallelCore,
    Engine.FROZEN: FrozenCore,
    Engine.FROZEN_LABEL: FrozenCore,
}


class Core(wiring.Component):
    """The core that `spec` describes, of whatever kind. It powers up holding `image`, or empty.

    A reset drops the commands in flight. Each of them has then either taken full effect or none,
    and the nodes and thresholds are kept.

    Members
    -------
    command : In(stream(command_layout))
    result : Out(stream(result_layout))
        One for each command, in order. `artchip.hw.timing` gives every latency.

    Attributes
    ----------
    latency : int
        The most cycles from a lone CLASSIFY to its result.
    in_flight : int
        The most commands that the core holds, from their last transfer to their result's.
    """

    def __init__(self, spec: CoreSpec, image: Image | None = None) -> None:
        self.spec = spec
        self.image = Image.empty(spec) if image is None else image
        self.latency = timing.classify_latency(spec, spec.rows)
        self.in_flight = timing.in_flight(spec)
        engine = LifelongCore if spec.lifelong else _ENGINES[spec.engine]
        self.engine = engine(replace(spec, ports=Ports.PARTS), self.image)
        super().__init__(core_signature(spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        in_step = self.engine.spec.transfers == self.spec.transfers
        m.submodules.engine = engine = self.engine if in_step else WholePorts(self.engine)
        wiring.connect(m, wiring.flipped(self), engine)
        return m
