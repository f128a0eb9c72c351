"""The category layer with constant weights: tables, adders and comparators, and nothing else."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.frozen.compressor import compressed, compressor_delay
from artchip.hw.frozen.terms import TABLE_BITS, Edge, Table, terms_of
from artchip.hw.pipeline import delayed, less, named, reduced, register, tree_levels
from artchip.model.format import Format

_NARROW = 6  # bits, up to which plain LUTs are fewer and faster than carry chains


def looked_up(values: Sequence[int], index: Value) -> Value:
    """A table as logic. Written a bit at a time, so that no tool takes it for a ROM."""
    columns = (
        sum((value >> bit & 1) << at for at, value in enumerate(values))
        for bit in range(max(values).bit_length())
    )
    return Cat(Const(column, 1 << len(index)).bit_select(index, 1) for column in columns)


def ranked(fmt: Format, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of the nodes, and a handicap for each, so that the first least sum wins.

    The `difference` choice falls with 2^k · distance − norm. The whole multiples of 2^k in a
    node's lack of norm join its distance, and the remainder only breaks ties.
    """
    norms = weights.sum(axis=1, dtype=np.int64)
    handicaps, remainders = np.divmod(norms.max() - norms, 1 << fmt.shift)
    order = np.argsort(remainders, kind="stable")
    return order, handicaps[order]


def _most(terms: list[Table | Edge], constant: int) -> int:
    return constant + sum(term.most for term in terms)


class FrozenLayer(wiring.Component):
    """Finds the node of least distance plus handicap, the first on a tie, for a sample a cycle.

    Nothing here takes a reset or an enable.

    Members
    -------
    sample : In
    index, cost : Out
        The winner's row of `weights`, and its sum, `delay` cycles later.
    """

    def __init__(self, fmt: Format, weights: np.ndarray, handicaps: np.ndarray) -> None:
        self._fmt, nodes = fmt, [terms_of(fmt, node) for node in weights]
        self._nodes = [
            (terms, constant + handicap)
            for (terms, constant), handicap in zip(nodes, handicaps.tolist(), strict=True)
        ]
        # The winner's sum is at most the least that any node's can come to.
        most = min(_most(*node) for node in self._nodes)
        super().__init__(
            {
                "sample": In(fmt.features * fmt.bits),
                "index": Out(tree_levels(len(weights))),
                "cost": Out(range(most + 1)),
            }
        )

    @staticmethod
    def _sum_delay(fmt: Format) -> int:
        """For every term that a node can have, and its constant."""
        group = TABLE_BITS // fmt.bits
        terms = (-(-fmt.features // group) if group else 2 * fmt.features) + 1
        return compressor_delay(terms) if fmt.weight_bits <= _NARROW else tree_levels(terms)

    @classmethod
    def delay(cls, fmt: Format, nodes: int) -> int:
        return 2 + cls._sum_delay(fmt) + 2 * tree_levels(nodes)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sample = delayed(m, self.sample, name="codes")
        distinct = dict.fromkeys(term for terms, _ in self._nodes for term in terms)
        values = {term: self._term(m, term, sample) for term in distinct}
        level = []
        for terms, constant in self._nodes:
            addends = [values[term] for term in terms] + [Const(constant)] * bool(constant)
            width = max(1, _most(terms, constant).bit_length())
            level.append((self._sum(m, addends, width), Cat()))
        while len(level) > 1:
            level = [self._lesser(m, level[at : at + 2]) for at in range(0, len(level), 2)]
        m.d.comb += [self.cost.eq(level[0][0]), self.index.eq(level[0][1])]
        return m

    def _term(self, m: Module, term: Table | Edge, sample: Value) -> Value:
        value = register(range(term.most + 1), "term")
        if isinstance(term, Table):
            index = sample[term.start :][: tree_levels(len(term.values))]
            m.d.sync += value.eq(looked_up(term.values, index))
            return value
        fmt, code = self._fmt, sample[term.start :][: self._fmt.bits]
        code = ~code if term.upper else code
        if fmt.bits <= _NARROW:
            gaps = [max(term.most - (at << fmt.frac_bits), 0) for at in range(1 << fmt.bits)]
            m.d.sync += value.eq(looked_up(gaps, code))
        else:
            excess = named(m, term.most - code.shift_left(fmt.frac_bits), "excess")
            m.d.sync += value.eq(Mux(excess[-1], 0, excess))
        return value

    def _sum(self, m: Module, addends: list[Value], width: int) -> Value:
        delay = self._sum_delay(self._fmt)
        if self._fmt.weight_bits <= _NARROW:
            return compressed(m, addends, width, delay)
        addends = sorted(addends, key=len) or [Const(0)]
        total = reduced(m, addends, lambda a, b: (a + b)[:width], "sum")
        return delayed(m, total, delay - tree_levels(len(addends)), "sum")

    def _lesser(self, m: Module, pair: list[tuple[Any, Any]]) -> tuple[Any, Any]:
        """The lesser cost and its index, which gains a bit, two cycles later."""
        (a, a_index), (b, b_index) = pair[0], pair[-1]
        second = delayed(m, less(b, a), name="second") if len(pair) > 1 else Const(0)
        cost = register(min(len(a), len(b)), "cost")
        index = Signal(len(a_index) + 1, name="index", reset_less=True)
        a, b, a_index, b_index = (delayed(m, x, name="held") for x in (a, b, a_index, b_index))
        m.d.sync += [
            cost.eq(Mux(second, b, a)),
            index.eq(Cat(Mux(second, b_index, a_index)[: len(a_index)], second)),
        ]
        return cost, index
