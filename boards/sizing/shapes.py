"""The ways to lay one core out on a board, and which of them is best."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace

from artchip.boards.board import Board
from artchip.boards.family import Family, Resources
from artchip.boards.sizing.estimate import estimate
from artchip.hw import layouts
from artchip.hw.spec import CoreSpec, ceil_div
from artchip.model.format import BETA_BITS

ROUTABLE_LANES = 16
_USUAL_LANES = (1, 2, 3, 4, 6, 8)
_FAST_LANES = (*_USUAL_LANES, 12, ROUTABLE_LANES)
_MOST_PART_FEATURES = 48
# The logic that the open tools route in a few minutes, and at all.
_QUICK_LUTS, _ROUTABLE_LUTS = 10_000, 26_000
_PRUNED_LANES = 8  # the row filter is as wide as half the lanes, and a narrow one is slow


def room(board: Board) -> Resources:
    """What an estimate may come to."""
    return replace(board.resources, luts=int(board.resources.luts * board.family.most_full))


def _share(needs: Resources, has: Resources) -> float:
    return max(
        need / max(most, 0.5) for need, most in zip(astuple(needs), astuple(has), strict=True)
    )


def fits(spec: CoreSpec, board: Board) -> bool:
    return _share(estimate(spec, board.family), room(board)) <= 1


def for_family(spec: CoreSpec, family: Family) -> CoreSpec:
    """Without LUT RAM a queue is made of flip-flops, and such parts have few to spare."""
    return replace(spec, ram_registers=family.ram_registers, queue=None if family.lut_ram else 2)


def expected_clock(spec: CoreSpec, board: Board) -> float:
    """A clock that the routed core should meet. A build that misses it tries again lower."""
    fmt, family = spec.format, board.family
    product = spec.overlap_bits, layouts.key_bits(spec)
    slower = [
        (0.75, spec.rules.choice == "weber" and max(product) > family.dsp_bits),
        (0.85, spec.learning and fmt.beta_q < 1 << BETA_BITS),
        (0.85, spec.stacked),
        (0.85, spec.pivots),
        (0.9, spec.fold > 1 or spec.lanes.bit_count() > 1),
        (0.95, spec.prune),
    ]
    return board.clock_mhz * min((share for share, applies in slower if applies), default=1)


@dataclass(frozen=True)
class Shapes:
    """With `crossed`, the core must be able to store crossed boxes."""

    board: Board
    lanes: int | None = None
    fastest: bool = False
    crossed: bool = True

    @property
    def room(self) -> Resources:
        return room(self.board)

    def any_fits(self, spec: CoreSpec) -> bool:
        return any(fits(shape, self.board) for shape in self._all(spec))

    def least(self, spec: CoreSpec) -> Resources:
        """The needs of the shape that comes nearest to fitting."""
        needs = (estimate(shape, self.board.family) for shape in self._all(spec))
        return min(needs, key=lambda need: _share(need, self.room))

    def best(self, spec: CoreSpec) -> CoreSpec | None:
        fitting = (shape for shape in self._all(spec) if fits(shape, self.board))
        luts = {shape: estimate(shape, self.board.family).luts for shape in fitting}
        if not luts:
            return None
        # A very wide sample is over any budget, and lanes then add little to the build's time.
        usual = _ROUTABLE_LUTS if self.fastest or self.lanes else _QUICK_LUTS
        budget = max(usual, 1.3 * min(luts.values()))

        best = min(
            (shape for shape in luts if luts[shape] <= budget),
            key=lambda shape: (not shape.prune, shape.rows * shape.fold, luts[shape]),
        )
        # Crossed boxes are kept wherever they fit, so that any model can be loaded later.
        general = best if best.prune else replace(best, crossed_boxes=True)
        return general if general in luts else best

    def why_unpruned(self, spec: CoreSpec) -> str:
        if self.crossed:
            return "pruning cannot bound the crossed boxes that this model has or can learn"
        if not replace(spec, fold=1, crossed_boxes=False).prunable:
            return "pruning needs tags and the flying, flying-minus or fixed dynamics"
        return f"a pruned one is too large for the {self.board.name}"

    def _all(self, spec: CoreSpec) -> Iterator[CoreSpec]:
        features, roomy = spec.format.features, self.board.family.lut_ram
        spec = for_family(spec, self.board.family)
        parts = range(1, min(features, _MOST_PART_FEATURES) + 1)
        folds = sorted({ceil_div(features, part) for part in parts}, reverse=True)
        for lanes in [self.lanes] if self.lanes else _FAST_LANES if self.fastest else _USUAL_LANES:
            for fold in folds:
                for crossed in (True,) if self.crossed else (False, True):
                    shape = replace(spec, lanes=lanes, fold=fold, crossed_boxes=crossed)
                    yield shape
                    if self.fastest and roomy and lanes >= _PRUNED_LANES and shape.prunable:
                        yield replace(shape, prune=True)
