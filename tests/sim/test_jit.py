"""The cycle simulator against Icarus Verilog, on every kind of cell that it knows."""

from random import Random

import numpy as np
import pytest

from artchip import tools
from artchip.errors import InputError, ToolError
from artchip.sim.jit.simulator import Simulator

BITS, CYCLES = 200, 120
WIDTHS = [1, 2, 7, 31, 32, 33, 63, 64, 65, 130]
FORMS = [
    *(
        f"{{a}} {op} {{b}}"
        for op in ["&", "|", "^", "+", "-", "*", "==", "!=", "<", "<=", ">", ">=", "&&", "||"]
    ),
    *(f"{op}{{a}}" for op in ["~", "-", "!", "&", "|", "^"]),
    *(f"{{a}} {op} {{n}}" for op in ["<<", ">>", "<<<", ">>>"]),
    "{a} ~^ {b}",
    "{n} ? {a} : {b}",
    "{{{a}, {{5{{x[3]}}}}, 3'b101, {b}}}",
]

# Words that straddle machine words, ports that collide, addresses past the end, a case
# statement, and two cells in a loop that their bits are not.
STATEFUL = """
reg [69:0] ram [0:4];
reg [69:0] word = 70'h3f_0123_4567_89ab_cdef;
reg [2:0] picked;
integer i;
initial for (i = 0; i < 5; i = i + 1) ram[i] = {i[5:0], 64'd77 * i};
always @(posedge clk) begin
  if (x[0]) ram[x[3:1]] <= x[79:10];
  if (x[4]) ram[x[6:5]][66:60] <= word[6:0];
  if (x[7]) word <= ram[x[9:8]] + ram[4];
end
always @* casez (x[12:10]) 3'b1??: picked = 1; 3'b?10: picked = x[2:0]; default: picked = 6; endcase
wire [2:0] ripple = x[13] ? {ripple[1:0] ^ x[15:14], x[16]} : x[19:17];
wire [75:0] y0 = {word, picked, ripple};
"""


def random_design(seed):
    """Registered expressions, each over slices of the input or over an earlier expression."""
    rng, lines, widths = Random(seed), [STATEFUL], [76]

    def operand(width, signed):
        low = rng.randrange(BITS - width)
        text = rng.choice([f"x[{low + width - 1}:{low}]"] * 3 + [f"y{rng.randrange(len(widths))}"])
        return f"$signed({text})" if signed else text

    for form in FORMS * 8:
        signed, width, at = rng.random() < 0.4, rng.choice(WIDTHS), len(widths)
        a, b = (operand(rng.choice(WIDTHS), signed) for _ in range(2))
        value = form.format(a=a, b=b, n=operand(rng.choice([1, 3, 7, 8]), False))
        if rng.random() < 0.3:
            lines.append(f"reg [{width - 1}:0] y{at} = {width}'d{rng.getrandbits(width)};")
            lines.append(f"always @(posedge clk) y{at} <= {value};")
        else:
            lines.append(f"wire [{width - 1}:0] y{at} = {value};")
        widths.append(width)
    head = f"module top(input clk, rst, input [{BITS - 1}:0] x, output [{sum(widths) - 1}:0] y);"
    joined = f"assign y = {{{', '.join(f'y{at}' for at in range(len(widths)))}}};"
    return "\n".join([head, *lines, joined, "endmodule"]), sum(widths)


@pytest.mark.parametrize("seed", range(2))
def test_every_cell_agrees_with_icarus(seed, tmp_path):
    rng, (verilog, width) = Random(seed), random_design(seed)
    noise = [rng.getrandbits(BITS) for _ in range(CYCLES)]
    inputs = [*noise, 0, (1 << BITS) - 1, *(1 << rng.randrange(BITS) for _ in range(20))]
    steps = [f"x = {BITS}'d{x}; #1 $displayh(y); clk = 1; #1 clk = 0;" for x in inputs]
    bench = f"""module bench; reg clk = 0; reg [{BITS - 1}:0] x; wire [{width - 1}:0] y;
        top top(clk, 1'b0, x, y); initial begin #1 {" ".join(steps)} end endmodule"""
    (tmp_path / "bench.v").write_text(f"{verilog}\n{bench}")
    tools.run("Icarus", ["iverilog", "-g2005", "bench.v"], tmp_path)
    expected = [int(line, 16) for line in tools.run("Icarus", ["vvp", "a.out"], tmp_path).split()]

    simulator, seen = Simulator(verilog), []
    for x in inputs:
        simulator.port("x")[:] = np.frombuffer(x.to_bytes(28, "little"), np.uint32)
        simulator.play("rst", [0], "rst")
        seen.append(int.from_bytes(simulator.port("y").tobytes(), "little"))
    assert [ours ^ theirs for ours, theirs in zip(seen, expected, strict=True)] == [0] * len(inputs)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("always @(negedge clk) q <= a;", "rising edge of one clock"),
        ("reg r; always @(posedge clk) r <= a; always @(posedge r) q <= b;", "one clock"),
        ("always @* if (a) q = b;", "no .dlatch cell"),
        ("wire w = ~(w & a); always @* q = w;", "combinational loop"),
    ],
)
def test_what_it_cannot_simulate_is_refused(body, message):
    with pytest.raises(ToolError, match=message):
        Simulator(f"module top(input clk, a, b, output reg q); {body} endmodule")


def test_a_waveform_holds_the_cycles_asked_for(tmp_path):
    counter = """module inner(input clk, output reg [2:0] n = 0); always @(posedge clk) n <= n + 1;
        endmodule module top(input clk, rst, output [2:0] n); inner counter(clk, n); endmodule"""
    simulator = Simulator(counter, traced=True)
    with simulator.waveform(tmp_path / "count.vcd", range(5, 50)):
        simulator.play("rst", [0] * 9, "rst")
    text = (tmp_path / "count.vcd").read_text()
    assert "$scope module counter $end" in text
    assert [line.split()[0] for line in text.splitlines() if line[0] == "b"] == [
        f"b{count:b}" for count in (5, 6, 7, 0)
    ]
    assert [line for line in text.splitlines() if line[0] == "#"][::7] == ["#50", "#85"]
    simulator.close()
    with pytest.raises(InputError, match="closed"):
        simulator.reset()
