"""The Verilog writer against Amaranth's simulator, on random designs."""

import operator
import random
import re

import pytest
from amaranth import Array, Cat, Const, EnableInserter, Module, Mux, Signal, Value, signed, unsigned
from amaranth.lib import data, fifo, memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from artchip.hw.verilog import to_verilog
from tests.integration.folders import run, simulate

BINARY = ["add", "sub", "mul", "and_", "or_", "xor", "eq", "ne", "lt", "le", "gt", "ge"]
UNARY = ["__invert__", "__neg__", "__abs__", "any", "all", "xor", "bool", "as_unsigned"]
AWKWARD_NAMES = ["task", "", "a", "a", "a_2", "x.y[0]", "2nd"]
RECORD = data.StructLayout({"low": 3, "none": 0, "pair": data.ArrayLayout(2, 2), "top": signed(4)})


class Jumble(wiring.Component):
    """Random logic over `i`, with children that also read and drive their parent's signals."""

    def __init__(self, rng, depth=1, borrowed=(), lent=None):
        self.rng, self.depth, self.lent = rng, depth, lent
        super().__init__({"i": In(24), "o": Out(400)})
        self.pool = [self.i[:5], self.i[5:12].as_signed(), self.i[12], self.i[13:], *borrowed]

    def value(self, depth=2):
        rng = self.rng
        if depth == 0:
            constant = Const(rng.randrange(-4, 9)) if rng.random() < 0.8 else Const(0, 0)
            return constant if rng.random() < 0.15 else rng.choice(self.pool)
        a, b, c = (self.value(rng.randrange(depth)) for _ in range(3))
        a, low = a if len(a) < 20 else a[3:12].as_signed(), rng.randrange(len(b) + 1)
        makers = [
            *[lambda: getattr(operator, rng.choice(BINARY))(a, b)] * 6,
            lambda: getattr(a, rng.choice(UNARY))(),
            lambda: b[low : rng.randint(low, len(b))],
            lambda: Cat(a, b[:1].replicate(3), c),
            lambda: Mux(a, b, c),
            lambda: a << b[:2],
            lambda: a >> b[:3],
            # The sum is for Amaranth's simulator, which otherwise selects from bits it should mask.
            lambda: (a + 0).bit_select(b[:3], 4),
            lambda: (a + 0).word_select(b[:3], rng.randint(1, 4)),
            lambda: Value.cast(Array([a, b, 3, -1, ~a][: rng.randint(2, 5)])[c[:3]]),
            lambda: Cat(a, 0, 0, 0)[:3].matches("1-0", 3),
        ]
        result = rng.choice(makers)()
        if rng.random() < 0.1:
            self.pool.append(result)
        return result

    def assign(self, m, domain, targets, depth=2):
        rng = self.rng
        for _ in range(rng.randint(depth == 2, 2)):
            kind, target = rng.randrange(3) if depth else 0, rng.choice(targets)
            if kind == 0:
                parts = [target, target, target[1:3], target.word_select(self.value(0)[:2], 2)]
                m.d[domain] += rng.choice(parts).eq(self.value())
            elif kind == 1:
                arms = [m.If(Cat(self.value(1))), m.Elif(Cat(self.value(1))), m.Else()]
                for arm in arms[: rng.randint(1, 3)]:
                    with arm:
                        self.assign(m, domain, targets, depth - 1)
            else:
                cases = rng.choice([[0, 1, 2, 5, 6], [3, 3, "1--"], range(8), [4, 7]])
                with m.Switch(Cat(self.value(1), 0, 0, 0)[:3]):
                    for arm in [*map(m.Case, cases), m.Default()][: len(cases) + rng.randrange(2)]:
                        with arm:
                            self.assign(m, domain, targets, depth - 1)

    def elaborate(self, platform):
        m, rng, shown = Module(), self.rng, []
        for step in range(8):
            shape, name = (
                rng.choice([unsigned, signed])(rng.randint(4, 9)),
                rng.choice(AWKWARD_NAMES),
            )
            plain = Signal(shape, name=name, init=rng.randrange(8), reset_less=rng.random() < 0.5)
            targets = [plain, Signal(RECORD, init={"top": -3}).as_value()]
            self.assign(m, "sync" if step % 2 else "comb", targets)
            shown += targets
            self.pool += targets

        rows = [rng.randrange(-128, 128) for _ in range(70)]
        m.submodules.ram = ram = memory.Memory(shape=8, depth=256, init=[x % 256 for x in rows])
        write = ram.write_port(granularity=rng.choice([4, 8]))
        reads = [ram.read_port(domain="comb"), ram.read_port(transparent_for=[write])]
        m.d.comb += [write.en.eq(self.value(1)), write.data.eq(self.value())]
        m.d.comb += [port.addr.eq(Cat(self.value(0), 0, 0)[:2] * 43) for port in (write, *reads)]
        started = Signal(reset_less=True)
        m.d.sync += started.eq(1)
        m.d.comb += reads[1].en.eq(self.value(1) | ~started)
        shown += [reads[0].data, Mux(started, reads[1].data, 0)]

        if self.lent is not None:
            m.d.sync += self.lent.eq(self.value())
        if self.depth:
            shared = Signal(12, init=0xABC)
            m.d.comb += shared[:3].eq(self.value())
            child = Jumble(rng, self.depth - 1, self.pool[-3:], shared[5:9])
            m.submodules += EnableInserter(self.i[0] | ~started)(child)
            m.d.comb += child.i.eq(self.i.rotate_left(7))
            shown += [shared, child.o[:200]]
        m.d.comb += self.o.eq(Cat(shown))
        return m


def jumble(seed):
    return Jumble(random.Random(seed))


def amaranths_outputs(design, inputs):
    outputs, top = [], Module()
    top.submodules.design = design

    async def bench(ctx):
        for value in inputs:
            ctx.set(design.i, value)
            outputs.append(ctx.get(design.o))
            await ctx.tick()

    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return outputs


@pytest.mark.parametrize("seed", range(3))
def test_random_designs_behave_as_in_amaranth_and_lint_clean(tmp_path, seed):
    rng = random.Random(seed)
    inputs = [rng.getrandbits(24) for _ in range(40)]
    steps = "".join(f'i = {x}; #1 $display("%0d", o); clk = 1; #1 clk = 0;\n' for x in inputs)
    (tmp_path / "dut.v").write_text(to_verilog(jumble(seed), "dut"))
    (tmp_path / "tb.v").write_text(
        "`timescale 1ns / 1ps\nmodule tb; reg clk = 0; reg [23:0] i; wire [399:0] o;\n"
        f"dut dut(.clk(clk), .rst(1'b0), .i(i), .o(o)); initial begin\n{steps}end endmodule\n"
    )
    _, printed = simulate(tmp_path / "tb.v", tmp_path / "dut.v")
    assert printed.split() == [str(x) for x in amaranths_outputs(jumble(seed), inputs)]
    _, log = run("verilator", "--lint-only", "-Wall", "dut.v", cwd=tmp_path)
    assert not re.findall(r"%Warning-WIDTH.*|%Error(?!: Exiting).*", log)


class Pair(wiring.Component):
    """Two queues in a row.

    The second line.
    """

    i: In(8)
    o: Out(8)

    def elaborate(self, platform):
        m, value = Module(), self.i
        for name in "first", "second":
            m.submodules[name] = queue = fifo.SyncFIFO(width=8, depth=4)
            m.d.comb += [queue.w_data.eq(value), queue.w_en.eq(1), queue.r_en.eq(1)]
            value = queue.r_data
        m.d.comb += self.o.eq(value)
        m.d.sync += Signal(name="unread").eq(self.i)
        return m


def test_modules_keep_their_names_and_descriptions_and_twins_are_one():
    text = to_verilog(Pair(), "pair", described=True)
    assert "// Two queues in a row.\n//\n// The second line.\nmodule pair (" in text
    assert re.findall(r"^module (\w+)", text, re.MULTILINE) == ["pair", "pair__sync_fifo"]
    assert re.findall(r"pair__sync_fifo (\w+) \(", text) == ["first", "second"]
    assert ".w_data(first_r_data)" in text and "unread" not in text
    assert "//" not in to_verilog(Pair(), "pair")
