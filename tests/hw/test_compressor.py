import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator

from artchip.hw.frozen.compressor import compressed, compressor_delay


@pytest.mark.parametrize("widths", [[1], [4, 4], [3] * 3, [4] * 5, [1, 2, 3, 4] * 3, [4] * 37])
def test_it_sums_a_set_of_terms_every_cycle(widths):
    m, terms, delay = Module(), [Signal(n) for n in widths], compressor_delay(len(widths))
    tops = (1 << np.array(widths)) - 1
    total = compressed(m, terms, int(tops.sum()).bit_length(), delay)
    rows = np.vstack([tops, np.random.default_rng(0).integers(tops + 1, size=(40, len(tops)))])
    seen = []

    async def bench(ctx):
        for row in rows.tolist():
            for term, value in zip(terms, row, strict=True):
                ctx.set(term, value)
            seen.append((await ctx.tick().sample(total))[-1])

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen[delay:] == rows.sum(axis=1)[:-delay].tolist()
