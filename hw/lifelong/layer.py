"""The category layer of a lifelong core, in block RAM or in LUT RAM."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Mux
from amaranth.lib import wiring

from artchip.hw.category_layer import CategoryLayer, Delays
from artchip.hw.image import Image
from artchip.hw.lifelong.banks import GROUP, banks, groups
from artchip.hw.lifelong.ranker import LifelongRanker, learner_ports
from artchip.hw.min_accumulator import MinAccumulator, Part
from artchip.hw.parts import complement_coded
from artchip.hw.pipeline import Taps, copies, delayed, single_port_ram, times
from artchip.hw.spec import CoreSpec


class LifelongLayer(CategoryLayer):
    """A `CategoryLayer` whose ranker is a `LifelongRanker`.

    Members
    -------
    beat, winner, fetched, report
        As `CategoryLayer`'s.
    donor, posted, finds
        The ranker's.
    """

    ranker_type: Any = LifelongRanker

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        super().__init__(spec, image, **learner_ports(spec))

    def _ranker(self) -> Any:
        return LifelongRanker(self.spec, self._image)

    def elaborate(self, platform: Any) -> Module:
        m = super().elaborate(platform)
        wiring.connect(m, wiring.flipped(self.posted), self.ranker.posted)
        wiring.connect(m, self.ranker.finds, wiring.flipped(self.finds))
        m.d.comb += self.ranker.donor.eq(self.donor)
        return m


class ShallowLayer(LifelongLayer):
    """Many lanes of a few rows, in LUT RAM. Its members are `LifelongLayer`'s.

    Gathering a node from so many lanes would not route, so one block RAM has a copy of them all.
    """

    @classmethod
    def delays(cls, spec: CoreSpec) -> Delays:
        return replace(super().delays(spec), fetched=spec.ram_delay)

    def _lanes(self, m: Module, beats: Taps) -> list[Any]:
        spec, beat = self.spec, beats[0]
        address = delayed(m, times(beat.row, spec.fold) + beat.part, name="address")
        writes = delayed(m, Mux(beat.write, 1 << beat.lane, 0)[: spec.lanes], name="writing")
        port = address[: (spec.rows * spec.fold - 1).bit_length()], writes, beats[1].weights
        idle = [delayed(m, ~written, name="unwritten") for written in groups(writes)]
        codes = copies(m, beats[2].codes, idle, "codes")
        enable = delayed(m, self.beat.valid, 3, "enable")
        first = delayed(m, beat.part == 0, 3, "first")
        lanes = []
        for index, weights in enumerate(banks(m, spec, self._image.banks(), port, "weight_ram")):
            m.submodules[f"lane{index}"] = lane = MinAccumulator(Part.of(spec), spec.overlap_bits)
            m.d.comb += [
                lane.weights.eq(weights),
                lane.inputs.eq(complement_coded(spec.format, codes[index // GROUP])),
                lane.enable.eq(enable),
                lane.first.eq(first),
            ]
            lanes.append(lane)
        return lanes

    def _fetch(self, m: Module, beats: Taps, lanes: list[Any]) -> None:
        spec, beat = self.spec, beats[0]
        contents = replace(self._image, spec=replace(spec, lanes=1)).banks()[0]
        port = times(beat.number, spec.fold) + beat.part, beat.write, beat.weights
        m.d.comb += [
            self.fetched.valid.eq(beats[spec.ram_delay].read),
            self.fetched.payload.eq(single_port_ram(m, contents, *port, spec.ram_delay, "copy")),
        ]
