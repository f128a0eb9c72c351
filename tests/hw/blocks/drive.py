"""Run one block in Amaranth's simulator, a dictionary of inputs a cycle."""

from functools import reduce

from amaranth import ClockDomain, Module
from amaranth.sim import Simulator


def port(block, path):
    """`path` is dotted, with a number for an element of an array."""
    return reduce(lambda x, n: x[int(n)] if n.isdigit() else getattr(x, n), path.split("."), block)


def run(block, bench):
    m = Module()
    m.domains.sync, m.submodules.block = ClockDomain("sync"), block
    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


def trace(block, cycles, *watched, more=0):
    """Each watched port's value in each cycle. An input keeps its value until it is given again."""
    seen = {path: [] for path in watched}

    async def bench(ctx):
        for inputs in [*cycles, *[{}] * more]:
            for path, value in inputs.items():
                ctx.set(port(block, path), value)
            for path in watched:
                seen[path].append(ctx.get(port(block, path)))
            await ctx.tick()

    run(block, bench)
    return [*seen.values()] if len(watched) > 1 else seen[watched[0]]


def word(values, width):
    return sum(value << width * index for index, value in enumerate(values))


def split(value, width, count):
    return [value >> width * index & (1 << width) - 1 for index in range(count)]
