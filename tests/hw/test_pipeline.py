"""The arithmetic helpers, on constants in Amaranth's simulator."""

from amaranth import Const, Module, Signal
from amaranth.sim import Simulator
from hypothesis import example, given, settings
from hypothesis import strategies as st

from artchip.hw import pipeline
from artchip.limits import MAX_CHIP_NODES, MAX_LANES


def evaluate(expressions):
    values = []

    async def read(context):
        values.extend(context.get(expression) for expression in expressions)

    simulator = Simulator(Module())
    simulator.add_testbench(read)
    simulator.run()
    return values


def test_divided_is_exact_for_every_lane_count():
    """The reciprocal errs upwards and most for large values, so the largest remainders decide."""
    cases = [
        (max(0, value), width, lanes)
        for width in (3, 9, (MAX_CHIP_NODES - 1).bit_length())
        for lanes in range(1, MAX_LANES + 1)
        for top in [1 << width]
        for value in (top - 1, top // lanes * lanes - 1, (top - 1) // lanes * lanes)
    ]
    quotients = evaluate([pipeline.divided(Const(x, width), lanes) for x, width, lanes in cases])
    assert quotients == [value // lanes for value, _, lanes in cases]


@settings(max_examples=40)
@given(st.integers(0, 255), st.integers(0, 4095), st.integers(1, 300))
@example(0, 0, 1)
@example(255, 255, 256)
def test_arithmetic_agrees_with_python(a, b, factor):
    x, y = Const(a, 8), Const(b, 12)
    got = evaluate([pipeline.less(x, y), pipeline.less(y, x), pipeline.times(x, factor)])
    assert got == [a < b, b < a, a * factor]


def test_bit_helpers():
    masks = range(1, 32)
    lowest = [pipeline.lowest_bit(Const(mask, 5)) for mask in masks]
    indices = [format(mask, "b")[::-1].index("1") for mask in masks]
    assert evaluate(lowest) == [1 << index for index in indices]
    assert evaluate(map(pipeline.index_of, lowest)) == indices
    assert evaluate(pipeline.first_bits(Const(n, 3), 3) for n in range(5)) == [0, 1, 3, 7, 7]
    choices = [Const(value, 4) for value in (5, 6, 9)]
    assert evaluate(pipeline.selected(Const(n, 3), choices) for n in (0, 1, 2, 4)) == [0, 5, 6, 9]


def test_delays_and_trees_take_the_cycles_they_state():
    m, value = Module(), Signal(8)
    taps = pipeline.Taps(m, value, "value")
    total = pipeline.reduced(m, [value] * 5, lambda a, b: a + b, "sum")
    outputs, seen = [taps[0], taps[4], taps[2], total], []

    async def drive(context):
        for cycle in range(1, 8):
            context.set(value, cycle)
            seen.append([context.get(output) for output in outputs])
            await context.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(drive)
    simulator.run()
    assert seen[-1] == [7, 3, 5, 5 * (7 - pipeline.tree_levels(5))]
