"""A minimum over a scan, with one cycle a level. Costs are short enough for that."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.pipeline import delayed, less, named, register, tree_levels


def cheaper(a: Any, b: Any) -> Value:
    return less(Cat(a.cost, a.absent), Cat(b.cost, b.absent))


class Least(wiring.Component):
    """Ties go to the lowest number. `layout` has a `cost`, an `absent` flag and a `number`.

    Members
    -------
    lanes : In(layout), a power of two of them
        A row a cycle. Their numbers are ignored.
    row, valid, first : In
        The row's index, that one is here, and that it starts a scan. They follow `lanes` by
        `tree_levels(lanes)` cycles.
    least : Out(layout)
        From the cycle after `valid`, until the next.
    """

    def __init__(self, layout: data.StructLayout, lanes: int, row_bits: int) -> None:
        self._layout = layout
        scan = {"row": In(row_bits), "valid": In(1), "first": In(1)}
        super().__init__({"lanes": In(layout).array(lanes), **scan, "least": Out(layout)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        level = [(node, Cat()) for node in self.lanes]
        for depth in range(tree_levels(len(level))):
            level = [
                self._lesser(m, level[at], level[at + 1], f"least{depth}_{at // 2}")
                for at in range(0, len(level), 2)
            ]
        (node, lane), least = level[0], register(self._layout, "so_far")
        with m.If(self.valid & (self.first | cheaper(node, least))):
            m.d.sync += [least.eq(node), least.number.eq(Cat(lane, self.row))]
        m.d.comb += self.least.eq(least)
        return m

    def _lesser(self, m: Module, a: tuple, b: tuple, name: str) -> tuple[Any, Value]:
        """Each level adds a bit to the winner's lane."""
        second, node = named(m, cheaper(b[0], a[0]), "second"), Signal(self._layout)
        m.d.comb += node.eq(Mux(second, b[0], a[0]))
        lane = Cat(Mux(second, b[1], a[1])[: len(a[1])], second)
        return delayed(m, node, name=name), delayed(m, lane, name=f"{name}_lane")
