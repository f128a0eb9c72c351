"""A sensor's samples and decisions on a board's pins. docs/sensors.md has the timing."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.commands import Status
from artchip.hw.flat_ports import expose, ports_of
from artchip.hw.pipeline import delayed
from artchip.hw.sensor.core import SensorCore
from artchip.hw.spec import ceil_div

DATA_BITS = 4
STROBE_CYCLES = 5  # from one rising edge to the next, at least


def pin_members(label_bits: int) -> dict[str, Any]:
    inputs = {"sample_data": DATA_BITS, "sample_strobe": 1, "sample_sync": 1}
    inputs |= {"teach": 1, "teach_label": label_bits}
    outputs = {"answer": label_bits, "familiar": 1, "decided": 1, "lost": 1}
    return {x: In(bits) for x, bits in inputs.items()} | {x: Out(n) for x, n in outputs.items()}


def strobes_a_step(channels: int, sample_bits: int) -> int:
    return channels * ceil_div(sample_bits, DATA_BITS)


class SensorPins(wiring.Component):
    """`design`, which has `sensor` inside it, with that sensor's streams on pins.

    A step that is cut short or too long, or a sample that finds no room, starts the windows
    afresh at the next `sample_sync`. So no window ever spans lost samples.

    Members
    -------
    those of `design`, and
    sample_data, sample_strobe, sample_sync : In, asynchronous
        Each rising strobe takes four bits, the highest first and channel after channel.
        `sample_sync` is high for the first four of each time step.
    teach, teach_label : In, asynchronous
        A window that ends while `teach` is high is learned as that tag.
    answer, familiar : Out
        The latest window's. `familiar` is low if it had no answer, as when it was taught.
    decided : Out(1)
        Changes a cycle after those, for every window.
    lost : Out(1)
        High from a loss of samples until the next decision.

    Latency: three cycles more than the sensor's.
    """

    def __init__(self, design: wiring.Component, sensor: SensorCore) -> None:
        self._design, self._sensor = design, sensor
        super().__init__(dict(design.signature.members) | pin_members(sensor.spec.label_bits))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.design = self._design
        expose(m, self, ports_of(self._design))
        self._take_samples(m)

        decision, changed = self._sensor.decision, Signal()
        m.d.comb += decision.ready.eq(1)
        m.d.sync += self.decided.eq(changed)
        with m.If(decision.valid):
            m.d.sync += [
                self.answer.eq(decision.p.label),
                self.familiar.eq(decision.p.familiar & (decision.p.status == Status.OK)),
                changed.eq(~changed),
                self.lost.eq(0),
            ]
        return m

    def _take_samples(self, m: Module) -> None:
        sample, front_end = self._sensor.sample, self._sensor.program.front_end
        nibble, strobe, sync = Signal(DATA_BITS), Signal(), Signal()
        outside = Cat(self.sample_data, self.sample_strobe, self.sample_sync)
        inside = Cat(nibble, strobe, sync, sample.p.teach, sample.p.label)
        steady = Signal(len(inside))
        m.submodules.synchroniser = cdc.FFSynchronizer(
            Cat(outside, self.teach, self.teach_label), steady
        )
        m.d.comb += inside.eq(steady)

        nibbles = strobes_a_step(1, front_end.sample_bits)
        place, channel = Signal(range(nibbles)), Signal(range(front_end.channels))
        waiting = Signal(init=1)  # for a sync, after a loss
        starts = (place == 0) & (channel == 0)
        with m.If(sample.valid & sample.ready):
            m.d.sync += [sample.valid.eq(0), sample.p.first.eq(0)]
        with m.If(strobe & ~delayed(m, strobe, name="strobe")):
            closes = ~sync & (place == nibbles - 1)
            m.d.sync += [
                sample.p.value.eq(Cat(nibble, sample.p.value)),
                sample.valid.eq(closes & ~waiting),
                place.eq(Mux(closes, 0, place + 1)),
            ]
            with m.If(closes):
                m.d.sync += channel.eq(Mux(channel == front_end.channels - 1, 0, channel + 1))
            with m.If(~waiting & ((sample.valid & ~sample.ready) | (sync != starts))):
                m.d.sync += [waiting.eq(1), sample.p.first.eq(1), self.lost.eq(1)]
            with m.If(sync):
                m.d.sync += [place.eq(1), channel.eq(0), waiting.eq(0)]
