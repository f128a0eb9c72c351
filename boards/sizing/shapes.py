"""The ways to lay one core out on a board, and which of them is best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from artchip.boards.board import Board
from artchip.boards.family import RESOURCE_NAMES, Family, Resources
from artchip.boards.sizing.estimate import Wrapping, block_rams, estimate, memories, one_lane
from artchip.boards.spram import SPRAMS, Spram, sprams
from artchip.errors import InputError
from artchip.hw import layouts, timing
from artchip.hw.flash.layout import Layout, Region
from artchip.hw.sizing import BROADCAST_LANES, fewest_chains
from artchip.hw.spec import CoreSpec, Ports, ceil_div
from artchip.limits import MAX_LANES
from artchip.model.format import BETA_BITS
from artchip.model.rules import Choice

_NOTHING = Resources(0, 0, 0)
_USUAL_LANES = (1, 2, 3, 4, 6, 8)
_FAST_LANES = (*_USUAL_LANES, 12, BROADCAST_LANES)
_MOST_PART_FEATURES = 48
_CHAIN_BITS = 36  # a chain's lane is one block RAM wide, so that its wires stay short
_MOST_CHAINS = 8  # one register feeds all their heads
# The logic that the open tools route in a few minutes; at all; and at all if its wires are short.
_QUICK_LUTS, _ROUTABLE_LUTS, _LOCAL_LUTS = 10_000, 26_000, 42_000
_SHALLOW_LANES = 32  # the most that have been routed in LUT RAM
_STORE_MHZ = 80  # beside a large core, the flash store has the slowest path
_PRUNED_LANES = 8  # the row filter is as wide as half the lanes, and a narrow one is slow


def for_family(spec: CoreSpec, family: Family) -> CoreSpec:
    """Without LUT RAM a queue is made of flip-flops, and such parts have few to spare."""
    return replace(spec, ram_registers=family.ram_registers, queue=None if family.lut_ram else 2)


def expected_clock(spec: CoreSpec, board: Board, flash: bool) -> float:
    """A clock that the routed core should meet. A build that misses it tries again lower."""
    fmt, family = spec.format, board.family
    product = spec.overlap_bits, layouts.key_bits(spec)
    slower = [
        (0.75, spec.rules.choice == Choice.WEBER and max(product) > family.dsp_bits),
        (0.85, spec.learning and fmt.beta_q < 1 << BETA_BITS),
        (0.85, spec.stacked),
        (0.85, spec.pivots),
        (0.92, not spec.chains and (spec.fold > 1 or spec.lanes.bit_count() > 1)),
        (0.95, spec.prune),
    ]
    mhz = board.clock_mhz * min((share for share, applies in slower if applies), default=1)
    return min(mhz, _STORE_MHZ) if flash else mhz


@dataclass(frozen=True)
class Shapes:
    """With `crossed`, the core must be able to store crossed boxes.

    A core that is wrapped takes its samples a part at a time.
    """

    board: Board
    lanes: int | None = None
    fastest: bool = False
    crossed: bool = True
    wrapping: Wrapping = Wrapping.LINK
    beside: Resources = _NOTHING  # what else the part must hold

    @property
    def room(self) -> Resources:
        """What an estimate may come to."""
        has = self.board.resources
        return replace(has, luts=int(has.luts * self.board.family.most_full))

    def estimate(self, spec: CoreSpec) -> Resources:
        return estimate(spec, self.board.family, self.wrapping) + self.beside

    def fits(self, spec: CoreSpec) -> bool:
        """The checks that are quick, and that most shapes fail, come first."""
        board, stored = self.board, self.wrapping == Wrapping.FLASH
        return (
            not (isinstance(board.family, Spram) and sprams(spec) > SPRAMS)
            and block_rams(board.family, memories(spec, board.family, Wrapping.NONE))
            <= board.resources.brams
            and self._share(self.estimate(spec)) <= 1
            and (not stored or _fits_flash(one_lane(spec), board.flash))
        )

    def any_fits(self, spec: CoreSpec) -> bool:
        return any(map(self.fits, self._all(spec)))

    def least(self, spec: CoreSpec) -> Resources:
        """The needs of the shape that comes nearest to fitting."""
        return min(map(self.estimate, self._all(spec)), key=self._share)

    def best(self, spec: CoreSpec) -> CoreSpec | None:
        luts = {shape: self.estimate(shape).luts for shape in filter(self.fits, self._all(spec))}
        if not luts:
            return None
        least = min(luts.values())
        best = min(
            (shape for shape in luts if luts[shape] <= max(least, self._budget(shape))),
            key=lambda shape: (not shape.prune, scan_cycles(shape), luts[shape]),
        )
        # Crossed boxes are kept wherever they fit, so that any model can be loaded later.
        general = best if best.prune else replace(best, crossed_boxes=True)
        return general if general in luts else best

    def why_unpruned(self, spec: CoreSpec) -> str:
        if self.crossed or spec.lifelong:
            return "pruning cannot bound the crossed boxes that this model has or can learn"
        if not replace(spec, fold=1, chains=0, crossed_boxes=False).prunable:
            return "pruning needs tags and the flying, flying-minus or fixed dynamics"
        return f"a pruned one is too large for the {self.board.name}"

    def _budget(self, spec: CoreSpec) -> int:
        if not self.fastest and not self.lanes:
            return _QUICK_LUTS
        return _LOCAL_LUTS if is_local(spec) else _ROUTABLE_LUTS

    def _share(self, needs: Resources) -> float:
        has = self.room
        return max(getattr(needs, name) / max(getattr(has, name), 0.5) for name in RESOURCE_NAMES)

    def _all(self, spec: CoreSpec) -> Iterator[CoreSpec]:
        """The smallest first."""
        spec = for_family(spec, self.board.family)
        spec = replace(spec, chains=0, ports=Ports.PARTS if self.wrapping else spec.ports)
        prunes = self.fastest and self.board.family.lut_ram
        for laid_out in self._laid_out(spec):
            for crossed in (True,) if self.crossed or spec.lifelong else (False, True):
                shape = replace(laid_out, crossed_boxes=crossed)
                yield shape
                if prunes and shape.lanes >= _PRUNED_LANES and shape.prunable:
                    yield replace(shape, prune=True)

    def _laid_out(self, spec: CoreSpec) -> Iterator[CoreSpec]:
        features = spec.format.features
        parts = range(1, min(features, _MOST_PART_FEATURES) + 1)
        folds = sorted({ceil_div(features, part) for part in parts}, reverse=True)
        for lanes in [self.lanes] if self.lanes else _FAST_LANES if self.fastest else _USUAL_LANES:
            if spec.lifelong and lanes.bit_count() > 1:
                continue
            plain = [replace(spec, lanes=lanes, fold=fold) for fold in folds]
            chained = list(filter(None, map(_chained, plain)))
            yield from chained if chained and lanes > BROADCAST_LANES else plain + chained
        if self.fastest and spec.lifelong:
            many = (replace(spec, lanes=_SHALLOW_LANES, fold=fold) for fold in folds)
            yield from filter(is_local, many)
        elif self.fastest:
            narrow = [fold for fold in folds if _narrow(replace(spec, fold=fold))]
            for lanes in range(BROADCAST_LANES + 2, min(MAX_LANES, self.room.brams) + 1, 2):
                wide = (replace(spec, lanes=lanes, fold=fold) for fold in narrow)
                yield from filter(None, map(_chained, wide))


@lru_cache(maxsize=1024)
def _fits_flash(spec: CoreSpec, region: Region) -> bool:
    try:
        Layout(spec, region, 0)
    except InputError:
        return False
    return True


def is_local(spec: CoreSpec) -> bool:
    """Whether no one register feeds every lane, which is what stops many lanes from routing."""
    return bool(spec.chains or spec.lut_ram)


def _narrow(spec: CoreSpec) -> bool:
    return spec.part_features == 1 or spec.part_bits <= _CHAIN_BITS


def _chained(spec: CoreSpec) -> CoreSpec | None:
    chains = fewest_chains(spec) if _narrow(spec) else 0
    return replace(spec, chains=chains) if 0 < chains <= _MOST_CHAINS else None


def scan_cycles(spec: CoreSpec) -> int:
    """A pruned core's depend on the data, but fall with its rows."""
    return spec.rows if spec.prune else timing.classify_cycles(spec, spec.rows)
