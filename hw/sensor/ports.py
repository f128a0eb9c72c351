"""A sensor's two streams as ports of a design, whatever stands between its core and a host."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from artchip.hw.flat_ports import expose, ports_of, stream_ports
from artchip.hw.sensor.core import SensorCore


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
        members, signals = stream_ports(sensor, sample="sample", decision="decision")
        self._design, self._signals = design, ports_of(design) | signals
        super().__init__(dict(design.signature.members) | members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.design = self._design
        expose(m, self, self._signals)
        return m
