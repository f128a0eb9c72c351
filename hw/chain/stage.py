"""One stage of a chain: two lanes, and a register each way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.lane import Lane
from artchip.hw.min_accumulator import Part
from artchip.hw.pipeline import delayed, named, selected

# A round trip is two cycles longer to each further stage, so two lanes fill the way back.
STAGE_LANES = 2


@dataclass(frozen=True)
class Links:
    """The sizes of a chain of `length` lanes, and what crosses between its stages."""

    part: Part
    distance_bits: int
    depth: int
    length: int
    ram_delay: int

    @property
    def outward(self) -> data.StructLayout:
        """The head sends each field when a lane needs it, so that stages hold no delay lines."""
        return data.StructLayout(
            {
                "address": range(self.depth),
                "lane": range(self.length),
                "read": 1,
                "write": 1,
                "data": self.part.bits,  # weights with `write`, or inputs `ram_delay` later
                "first": 1,  # with the inputs
                "summed": 1,  # `part.sum_delay` after a node's last inputs
            }
        )

    @property
    def inward(self) -> data.StructLayout:
        """Weights that were `read`, or else the lanes' distances in order."""
        return data.StructLayout({"read": 1, "data": max(self.part.bits, self.distance_bits)})


class Stage(wiring.Component):
    """Lanes 2 · `index` and the next, holding `contents`. A node's parts must come with no gap.

    Members
    -------
    i, o : In, Out(links.outward)
        From the head, and on to the next stage a cycle later.
    back_i, back_o : In, Out(links.inward)
        From the next stage, and on to the head a cycle later. Weights take the place of `back_i`
        `ram_delay` + 2 cycles after their address, and distances 2 and 3 cycles after `summed`.
    """

    def __init__(self, links: Links, index: int, contents: Sequence[Sequence[int]]) -> None:
        self._links, self._index, self._contents = links, index, contents
        outward, inward = links.outward, links.inward
        super().__init__(
            {"i": In(outward), "o": Out(outward), "back_i": In(inward), "back_o": Out(inward)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        links, here = self._links, delayed(m, self.i, name="here")
        reads, summed, weights, distances = [], [], [], []
        for offset, contents in enumerate(self._contents):
            lane = Lane(links.part, links.distance_bits, contents, links.ram_delay)
            m.submodules[f"lane{offset}"] = lane
            named_here = self.i.lane == STAGE_LANES * self._index + offset
            m.d.comb += [
                lane.address.eq(here.address),
                lane.write.eq(delayed(m, self.i.write & named_here, name="write")),
                lane.new_weights.eq(here.data),
                lane.inputs.eq(here.data),
                lane.enable.eq(1),
                lane.first.eq(here.first),
            ]
            reads.append(delayed(m, self.i.read & named_here, 1 + links.ram_delay, "read"))
            weights.append(lane.weights)
            summed.append(delayed(m, here.summed, offset, "summed"))
            distances.append(delayed(m, lane.distance, offset, "distance"))

        # Taking the place of `back_i`, not adding to it, outlasts a scan cut short by a reset.
        own = named(m, Cat(reads, summed), "own")
        answer = selected(Cat(own, ~own.any()), [*weights, *distances, self.back_i.data])
        m.d.comb += [
            self.o.eq(here),
            self.back_o.read.eq(delayed(m, Cat(reads, self.back_i.read).any(), name="back_read")),
            self.back_o.data.eq(delayed(m, answer, name="back_data")),
        ]
        return m
