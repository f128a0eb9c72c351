"""A sensor's two streams as ports of a design, whatever stands between its core and a host."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.sensor.core import SensorCore


def expose(m: Module, outer: wiring.Component, signals: dict[str, Any]) -> None:
    """Join each signal to the port of `outer` that has its name."""
    for name, inner in signals.items():
        port = getattr(outer, name)
        m.d.comb += inner.eq(port) if outer.signature.members[name].flow == In else port.eq(inner)


def ports_of(design: wiring.Component) -> dict[str, Any]:
    return {name: getattr(design, name) for name in design.signature.members}


class SensorPorts(wiring.Component):
    """`design`, which has `sensor` inside it, with a port for each field of the sensor's streams.

    Members
    -------
    those of `design`, and
    sample_valid, sample_ready, sample_value, ... : the `sample` stream
    decision_valid, decision_ready, decision_status, ... : the `decision` stream

    Latency: none.
    """

    def __init__(self, design: wiring.Component, sensor: SensorCore) -> None:
        self._design, self._signals = design, ports_of(design)
        members = dict(design.signature.members)
        for prefix, forward, back in ("sample", In, Out), ("decision", Out, In):
            port = getattr(sensor, prefix)
            bits = port.payload.as_value()
            fields = {name: bits[at.offset :][: at.width] for name, at in port.payload.shape()}
            for name, signal in ({"valid": port.valid, "ready": port.ready} | fields).items():
                members[f"{prefix}_{name}"] = (back if name == "ready" else forward)(len(signal))
                self._signals[f"{prefix}_{name}"] = signal
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.design = self._design
        expose(m, self, self._signals)
        return m
