"""The category layer: lanes that measure distances and a ranker that picks the winner."""

from dataclasses import dataclass
from typing import Any

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.image import Image
from artchip.hw.lane import Lane
from artchip.hw.min_accumulator import Part
from artchip.hw.norm import Norm
from artchip.hw.parts import complement_coded
from artchip.hw.pipeline import Taps, delayed, flow, named, selected, times
from artchip.hw.ranker import Ranker, visit_layout
from artchip.hw.spec import CoreSpec


@dataclass(frozen=True)
class Delays:
    """The most cycles from a beat to each of a layer's answers."""

    winner: int
    fetched: int
    report: int


def layer_ports(spec: CoreSpec) -> dict[str, Any]:
    return {
        "beat": In(flow(layouts.beat(spec))),
        "winner": Out(flow(layouts.winner(spec))),
        "fetched": Out(flow(spec.part_bits)),
        "report": Out(flow(layouts.report(spec))),
    }


def norm_of(m: Module, spec: CoreSpec, beat: Any) -> Norm:
    """Measures the nodes that `beat` carries."""
    m.submodules.norm = norm = Norm(Part.of(spec), spec.format.one, spec.max_norm)
    m.d.comb += [
        norm.weights.eq(beat.weights),
        norm.enable.eq(beat.access & ~beat.read),
        norm.first.eq(beat.part == 0),
    ]
    return norm


def visit_of(m: Module, spec: CoreSpec, beat: Any) -> Any:
    """What the ranker is to do about `beat`, if it ends a row or a node."""
    visit = Signal(visit_layout(spec, spec.lanes))
    copied = "row", "fill", "lane", "label", "number", "last", "report"
    m.d.comb += [visit[name].eq(beat[name]) for name in copied]
    m.d.comb += visit.store.eq(beat.write & (beat.part == spec.fold - 1))
    return visit


class CategoryLayer(wiring.Component):
    """Takes a beat a cycle and never stalls. One register feeds every lane.

    Accesses take no reset and keep their order with scans, so a scan sees each node either wholly
    before or wholly after a write. `delays` gives each latency.

    Members
    -------
    beat : In(flow(layouts.beat))
        `valid` marks a part of a scanned row, and the scan's last part has `last`. The second
        cycle after that must not end a row. `query` must stay as it is until the scan's winner.
    winner : Out(flow(layouts.winner))
        One for each scan.
    fetched : Out(flow)
        The weights of each part read.
    report : Out(flow(layouts.report))
        One for each access that asks.
    """

    ranker_type = Ranker

    def __init__(self, spec: CoreSpec, image: Image, **ports: Any) -> None:
        self.spec, self._image = spec, image
        self.ranker = self._ranker()
        super().__init__(layer_ports(spec) | ports)

    def _ranker(self) -> Any:
        return self.ranker_type(self.spec, self._image.headers(self.spec.lanes))

    @staticmethod
    def visit_delay(spec: CoreSpec) -> int:
        """Cycles from a beat to the ranker, which reads a header as the distance is summed."""
        return spec.ram_registers + Part.of(spec).sum_delay - 1

    @classmethod
    def delays(cls, spec: CoreSpec) -> Delays:
        visit, ranker = cls.visit_delay(spec), cls.ranker_type
        return Delays(
            winner=visit + ranker.winner_delay(spec, spec.lanes),
            fetched=spec.ram_registers + spec.ram_delay + _gathers(spec),
            report=visit + ranker.node_delay(spec) + 1,
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, beats = self.spec, Taps(m, self.beat.payload, "beat")
        m.submodules.ranker = ranker = self.ranker
        lanes = self._lanes(m, beats)
        self._fetch(m, beats, lanes)

        norm, wait = norm_of(m, spec, beats[spec.ram_registers]), self.visit_delay(spec)
        scanned = self.beat.valid & (beats[0].part == spec.fold - 1)
        m.d.comb += [
            ranker.visit.valid.eq(delayed(m, scanned, wait, "scanned", reset=True)),
            ranker.visit.payload.eq(delayed(m, visit_of(m, spec, beats[0]), wait, "visit")),
            ranker.norm.eq(norm.norm),
            ranker.fits.eq(norm.fits),
            ranker.query.eq(beats[0].query),
            *(port.eq(lane.distance) for port, lane in zip(ranker.distances, lanes, strict=True)),
        ]
        wiring.connect(m, ranker.winner, wiring.flipped(self.winner))
        wiring.connect(m, ranker.report, wiring.flipped(self.report))
        return m

    def _lanes(self, m: Module, beats: Taps) -> list[Lane]:
        spec, beat = self.spec, beats[0]
        addressed = int(spec.ram_registers)
        read = addressed + spec.ram_delay
        address = delayed(m, times(beat.row, spec.fold) + beat.part, addressed, "address")
        writing = delayed(m, Mux(beat.write, 1 << beat.lane, 0), addressed, "writing")
        inputs = named(m, complement_coded(spec.format, beats[read].codes), "inputs")
        enable = delayed(m, self.beat.valid, read, "enable")
        first = delayed(m, beat.part == 0, read, "first")
        lanes = [
            Lane(Part.of(spec), spec.overlap_bits, contents, spec.ram_delay)
            for contents in self._image.banks()
        ]
        for index, lane in enumerate(lanes):
            m.submodules[f"lane{index}"] = lane
            m.d.comb += [
                lane.address.eq(address),
                lane.write.eq(writing[index]),
                lane.new_weights.eq(beats[addressed].weights),
                lane.inputs.eq(inputs),
                lane.enable.eq(enable),
                lane.first.eq(first),
            ]
        return lanes

    def _fetch(self, m: Module, beats: Taps, lanes: list[Lane]) -> None:
        spec = self.spec
        read = spec.ram_registers + spec.ram_delay
        chosen = delayed(m, (1 << beats[read - 1].lane)[: spec.lanes], name="chosen")
        size = 4 if _gathers(spec) else spec.lanes
        groups = [
            selected(chosen[first : first + size], [x.weights for x in lanes[first:][:size]])
            for first in range(0, spec.lanes, size)
        ]
        groups = [delayed(m, weights, _gathers(spec), "gathered") for weights in groups]
        m.d.comb += [
            self.fetched.valid.eq(beats[self.delays(spec).fetched].read),
            self.fetched.payload.eq(selected(Const(-1, len(groups)), groups)),
        ]


def _gathers(spec: CoreSpec) -> bool:
    """The RAMs lie far apart, so a wide core gathers their words four at a time."""
    return spec.ram_registers and spec.lanes > 4
