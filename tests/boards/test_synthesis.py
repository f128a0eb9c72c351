import re

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.boards.board import board_names, find_board
from artchip.boards.flow.harness import Design
from artchip.boards.sizing.estimate import Wrapping, estimate, ram_blocks
from artchip.boards.sizing.shapes import for_family
from artchip.boards.spram import sprams, with_spram
from artchip.boards.synthesis import DoesNotFit, place_and_route, synthesise
from artchip.errors import ToolError
from artchip.hw.core import Core
from artchip.hw.pipeline import block_ram
from bench.calibrate import measure
from tests.hw.cores import core

ADDER = Design(
    "module adder(input clk, input [23:0] a, b, output reg [23:0] sum);\n"
    "  always @(posedge clk) sum <= a + b;\nendmodule\n",
    "adder",
)


class Memories(wiring.Component):
    def __init__(self, sizes):
        self.sizes = sizes
        ports = {f"read{n}": Out(width) for n, (_, width) in enumerate(sizes)}
        super().__init__({"address": In(16), "write": In(1), "word": In(40)} | ports)

    def elaborate(self, platform):
        m = Module()
        for n, (depth, width) in enumerate(self.sizes):
            read, write = block_ram(m, width, [0] * depth, f"ram{n}")
            m.d.comb += [read.addr.eq(self.address), write.addr.eq(self.address)]
            m.d.comb += [write.en.eq(self.write), write.data.eq(self.word)]
            m.d.comb += getattr(self, f"read{n}").eq(read.data)
        return m


@pytest.mark.parametrize("name", board_names())
def test_block_ram_is_counted_as_yosys_maps_it(name):
    sizes = [(2, 37), (700, 5), (1025, 10), (1300, 19), (2100, 3)]
    expected = sum(ram_blocks(find_board(name).family, *size).blocks for size in sizes)
    found = synthesise(Memories(sizes), name)
    assert found.resources.brams == expected
    # Logic against a read and a write that collide would keep a copy of each word.
    assert found.flip_flops < 20


@pytest.mark.parametrize("name", ["tangnano9k", "ulx3s"])
def test_the_estimate_holds_for_a_core_that_it_was_not_fitted_to(name):
    board = find_board(name)
    spec = for_family(core(5, 5, (40, 25, 9), 3, 2, "stacks", fold=2, ports="parts"), board.family)
    actual, guess = measure(spec, board), estimate(spec, board.family)
    assert (guess.brams, guess.dsps) == (actual.brams, actual.dsps)
    assert guess.luts == pytest.approx(actual.luts, rel=0.2)


def test_the_harness_keeps_a_design_whole_and_the_seed_moves_it():
    first, second = (place_and_route(ADDER, "icebreaker", 30, seed=seed) for seed in (1, 2))
    assert first.cells["SB_CARRY"] == synthesise(ADDER, "icebreaker").cells["SB_CARRY"] == 23
    assert first.clock_mhz == 30 < first.fmax_mhz < 150
    sums = [re.findall(r"Checksum: (\w+)", run.logs["nextpnr.log"]) for run in (first, second)]
    assert sums[0][-1] != sums[1][-1] and first.bitstream is None


def test_a_design_that_cannot_be_placed_says_why():
    wide = "module wide(input [47:0] a, b, output [95:0] p); assign p = a * b; endmodule"
    with pytest.raises(DoesNotFit, match="9 of 8 ICESTORM_DSP"):
        place_and_route(Design(wide, "wide"), "icebreaker")


def test_a_tool_is_stopped_at_its_time_limit():
    with pytest.raises(ToolError, match="did not finish"):
        place_and_route(ADDER, "icebreaker", 20, time_limit=0.01)


def test_the_environment_names_native_tools(tmp_path, monkeypatch):
    native = tmp_path / "my nextpnr"
    native.write_text('#!/bin/sh\necho native "$@"\nexit 1\n')
    native.chmod(0o755)
    monkeypatch.setenv("NEXTPNR_ICE40", str(native))
    with pytest.raises(ToolError, match=r"native .*--seed 7"):
        place_and_route(ADDER, "icebreaker", seed=7)
    monkeypatch.setenv("YOSYS", "no-such-yosys")
    with pytest.raises(ToolError, match="set YOSYS to its path"):
        synthesise(ADDER, "icebreaker")


def test_weights_go_to_spram_where_the_plan_says():
    board = with_spram(find_board("icebreaker"))
    spec = for_family(
        core(40, 8, (30,), 2, 1, fold=40, ports="parts", learning=False), board.family
    )
    found = synthesise(Core(spec), board)
    assert found.cells["SB_SPRAM256KA"] == sprams(spec) == 1
    assert found.resources.brams == estimate(spec, board.family, Wrapping.NONE).brams
