"""A counter whose sign bit says that it is at its last count, so that it needs no comparator."""

from amaranth import Const, Module, Signal, Value

from artchip.hw.pipeline import register


class Countdown:
    """`last` is high after `counts` - 1 steps, and the next step starts it again."""

    def __init__(self, m: Module, counts: int, name: str) -> None:
        self._m = m
        self._restart, self._step = Signal(name=f"{name}_restart"), Signal(name=f"{name}_step")
        left = register(range(-1, max(counts - 1, 1)), name, counts - 2)
        self.last: Value = left[-1] if counts > 1 else Const(1)
        with m.If(self._restart | (self._step & self.last)):
            m.d.sync += left.eq(counts - 2)
        with m.Elif(self._step):
            m.d.sync += left.eq(left - 1)

    def restart(self) -> None:
        self._m.d.comb += self._restart.eq(1)

    def step(self) -> None:
        self._m.d.comb += self._step.eq(1)
