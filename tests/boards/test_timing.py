"""The delays that nextpnr leaves out reach the clock that is reported."""

import re

import pytest

from artchip.boards.board import find_board
from artchip.boards.flow.harness import Design
from artchip.boards.flow.timing import Delays, analyse
from artchip.boards.synthesis import place_and_route

SDF = r"""(DELAYFILE
  (CELL (CELLTYPE "top") (INSTANCE )
    (INTERCONNECT a\[0\]/Q m\$1/A0 (1:1:1000) (1:1:900))
    (INTERCONNECT a\[0\]/Q b/D (2000:2000:2000) (2000:2000:2000))
    (INTERCONNECT m\$1/P3 c/D (700:700:700) (700:700:700)))
  (CELL (CELLTYPE "FF")
    (INSTANCE a\[0\])
    (IOPATH CLK Q (1:1:500) (1:1:400)))
  (CELL (CELLTYPE "MUL")
    (INSTANCE m\$1)
    )
  (CELL (CELLTYPE "FF")
    (INSTANCE b)
    (SETUPHOLD (posedge D) (posedge CLK) (1:1:100) (0:0:0)))
  (CELL (CELLTYPE "FF")
    (INSTANCE c)
    (SETUPHOLD (posedge D) (posedge CLK) (1:1:200) (0:0:0))))
"""


@pytest.mark.parametrize(
    ("delays", "period"),
    [
        (Delays(), 0.5 + 2 + 0.1),
        (Delays(through={"A": 4}), 0.5 + 1 + 4 + 0.7 + 0.2),
        (Delays(setup={"*": 3}, clock_to_out=1), 0.5 + 1 + 3),
        (Delays(setup={"A0": 0}, clock_to_out=5), 5 + 0.7 + 0.2),
        (Delays(setup={"A": 0}, period=9), 9),
    ],
)
def test_a_delay_is_charged_to_the_paths_that_cross_it(delays, period):
    timing = analyse(SDF, lambda kind, name: [delays] * (name == "m$1"))
    assert timing.period == pytest.approx(period)
    assert timing.untimed == ({"MUL.A"} if delays == Delays() else set())


@pytest.mark.parametrize(
    ("registers", "through", "setup", "out"),
    # IceStorm's slowest figures for the modes that it has, which ours may not be under.
    [
        ("", 9.05, None, None),
        ("A_REG B_REG PIPELINE_16x16_MULT_REG2", None, 0.014, 2.009),
        ("PIPELINE_16x16_MULT_REG2", None, 6.504, 2.009),
        ("TOP_8x8_MULT_REG BOT_8x8_MULT_REG PIPELINE_16x16_MULT_REG1", None, 4.193, 5.1),
    ],
)
def test_an_ice40_multiplier_is_timed_by_where_its_registers_are(registers, through, setup, out):
    mode = {"TOPOUTPUT_SELECT": "11", "BOTOUTPUT_SELECT": "11"}
    mode |= dict.fromkeys(registers.split(), "1")
    delays, _ = find_board("icebreaker").family.delays("ICESTORM_DSP", mode)
    ours = delays.through.get("B"), delays.setup.get("B"), delays.clock_to_out
    for found, least in zip(ours, (through, setup, out), strict=True):
        assert found is None if least is None else least <= found < least + 1.2


def test_each_half_of_an_ice40_product_is_timed_by_its_own_register():
    mode = {"TOPOUTPUT_SELECT": "11", "BOTOUTPUT_SELECT": "01"}
    low, high = find_board("icebreaker").family.delays("ICESTORM_DSP", mode)
    assert not low.through and high.through and not high.setup
    assert [bool(re.fullmatch(low.outputs, f"O_{bit}")) for bit in (0, 15, 16)] == [1, 1, 0]
    assert [bool(re.fullmatch(high.outputs, f"O_{bit}")) for bit in (15, 16, 31)] == [0, 1, 1]


def routed(board, step):
    """The fmax that we report and nextpnr's own, and the log."""
    verilog = f"""module chip(input clk, rst, rx, output tx, busy);
      reg [7:0] a, b; reg [15:0] p; reg [7:0] ram[0:511]; reg [3:0] few[0:15]; reg [3:0] c;
      always @(posedge clk) begin
        a <= {{a, rx}}; if (rx) ram[{{c[0], a}}] <= a; else b <= ram[{{c[0], a}}];
        if (a[0]) few[a[7:4]] <= a; c <= few[a[3:0]];
        if (rst) p <= 0; else if (a[1]) p <= {step};
      end
      assign tx = ^p, busy = 0;
    endmodule"""
    found = place_and_route(Design(verilog, "chip"), board, 30, harness=False)
    log = found.logs["nextpnr.log"]
    return found.fmax_mhz, float(re.findall(r"Max frequency.*: ([\d.]+) MHz", log)[-1]), log


def test_with_nothing_left_out_the_analysis_is_nextpnr_s():
    _, theirs, log = routed("ice40_hx8k_b_evn", "p + a * b")
    assert float(re.search(r"with setup, or ([\d.]+)", log)[1]) == pytest.approx(theirs, abs=0.02)


@pytest.mark.parametrize(("board", "cell"), [("icebreaker", "_DSP.O_"), ("tangnano9k", ".DOUT")])
def test_a_multiplier_lowers_the_clock_and_no_path_goes_untimed(board, cell):
    ours, theirs, log = routed(board, "(a * b ^ p) + a")
    assert ours < 0.9 * theirs and cell in log.partition("The slowest path")[2]
    assert "untimed: none" in log
