"""The category layer with its lanes in chains.

A lane spends `fold` cycles on a node, so a chain's distances can come back one a cycle. The ranker
then needs one header RAM and one comparator for each chain, not for each lane. Lane l of a row is
number l ÷ chains of chain l mod chains, which brings the nodes back in address order.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from artchip.hw.category_layer import Delays, layer_ports, norm_of, visit_of
from artchip.hw.chain.stage import STAGE_LANES, Links, Stage
from artchip.hw.image import Image
from artchip.hw.min_accumulator import Part
from artchip.hw.parts import complement_coded
from artchip.hw.pipeline import Taps, delayed, less, register, selected, times, tree_levels
from artchip.hw.ranker import Ranker
from artchip.hw.spec import CoreSpec

_ROUND_TRIP = 4  # through the head's register each way, and the first stage's


def _links(spec: CoreSpec) -> Links:
    length = spec.lanes // spec.chains
    return Links(Part.of(spec), spec.overlap_bits, spec.rows * spec.fold, length, spec.ram_delay)


def _visit_delay(spec: CoreSpec) -> int:
    """Cycles from a beat to the ranker's first visit."""
    distance = _ROUND_TRIP + spec.ram_delay + Part.of(spec).sum_delay
    return distance - Ranker.distance_delay(spec)


class ChainLayer(wiring.Component):
    """Has `CategoryLayer`'s members and rules. A row's beats must come with no gap.

    `delays` gives each latency. Weights come back sooner from the lanes nearer to the head.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec, self._image, self._links = spec, image, _links(spec)
        super().__init__(layer_ports(spec))

    @staticmethod
    def delays(spec: CoreSpec) -> Delays:
        length, visit = _links(spec).length, _visit_delay(spec)
        return Delays(
            winner=visit + length - 1 + Ranker.winner_delay(spec, spec.chains),
            fetched=_ROUND_TRIP + spec.ram_delay + length - STAGE_LANES + 1,
            report=visit + Ranker.node_delay(spec) + 1,
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, beats = self._spec, Taps(m, self.beat.payload, "beat")
        scanned = Taps(m, self.beat.valid & (beats[0].part == spec.fold - 1), "scanned", reset=True)
        banks = self._image.banks()
        backs = [
            self._chain(m, index, self._head(m, index, beats, scanned), banks[index :: spec.chains])
            for index in range(spec.chains)
        ]
        read = Cat(back.read for back in backs)
        weights = selected(read, [back.data for back in backs])
        m.d.comb += [
            self.fetched.valid.eq(delayed(m, read.any(), name="fetching")),
            self.fetched.payload.eq(delayed(m, weights, name="fetched")),
        ]

        m.submodules.ranker = ranker = Ranker(spec, self._image.headers(spec.chains))
        wait = _visit_delay(spec) - 1
        row = delayed(m, visit_of(m, spec, beats[0]), wait, "row")
        self._walk(m, ranker.visit, scanned[wait], row)
        norm, late = norm_of(m, spec, beats[1]), wait + 1 - self._links.part.sum_delay
        m.d.comb += [
            ranker.norm.eq(delayed(m, norm.norm, late, "norm")),
            ranker.fits.eq(delayed(m, norm.fits, late, "fits")),
            ranker.query.eq(beats[0].query),
            *(port.eq(back.data) for port, back in zip(ranker.distances, backs, strict=True)),
        ]
        wiring.connect(m, ranker.winner, wiring.flipped(self.winner))
        wiring.connect(m, ranker.report, wiring.flipped(self.report))
        return m

    def _head(self, m: Module, index: int, beats: Taps, scanned: Taps) -> Any:
        """What enters chain `index`, a cycle after the beat."""
        spec, beat, later = self._spec, beats[0], beats[self._spec.ram_delay]
        low, head = tree_levels(spec.chains), register(self._links.outward, f"head{index}")
        named_here = beat.lane[:low] == index
        m.d.sync += [
            head.address.eq(times(beat.row, spec.fold) + beat.part),
            head.lane.eq(beat.lane[low:]),
            head.read.eq(beat.read & named_here),
            head.write.eq(beat.write & named_here),
            head.data.eq(Mux(beat.write, beat.weights, complement_coded(spec.format, later.codes))),
            head.first.eq(later.part == 0),
            head.summed.eq(scanned[spec.ram_delay + self._links.part.sum_delay]),
        ]
        return head

    def _chain(self, m: Module, index: int, head: Any, banks: list[list[int]]) -> Any:
        """Returns what comes back."""
        back = inward = Signal(self._links.inward, name=f"back{index}")
        outward = head
        for position in range(len(banks) // STAGE_LANES):
            stage = Stage(self._links, position, banks[STAGE_LANES * position :][:STAGE_LANES])
            m.submodules[f"chain{index}_stage{position}"] = stage
            m.d.comb += [stage.i.eq(outward), inward.eq(stage.back_o)]
            outward, inward = stage.o, stage.back_i
        return delayed(m, back, name=f"returned{index}")

    def _walk(self, m: Module, visit: Any, scanned: Any, row: Any) -> None:
        """Turn a row into a visit for each lane of a chain, and an access into one visit."""
        chains, length = self._spec.chains, self._links.length
        low, at = tree_levels(chains), register(visit.payload.shape(), "at")
        left, final = register(range(length), "left"), register(1, "final")
        m.d.comb += visit.payload.eq(at)
        with m.If(visit.valid & (left != 0)):
            m.d.sync += [
                left.eq(left - 1),
                at.row.eq(at.row + 1),
                at.number.eq(at.number + chains),
                at.fill.eq(Mux(less(at.fill, chains), 0, at.fill - chains)),
                at.last.eq(final & (left == 1)),
            ]
        with m.Else():
            m.d.sync += [
                visit.valid.eq(scanned),
                left.eq(length - 1),
                final.eq(row.last),
                at.row.eq(times(row.row, length) + Mux(scanned, 0, row.lane[low:])),
                at.lane.eq(row.lane[:low]),
                at.last.eq(0),
                *(
                    at[name].eq(row[name])
                    for name in ("fill", "label", "number", "store", "report")
                ),
            ]
