import re
import sys

import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator

from artchip import tools
from artchip.boards.board import board_names, find_board
from artchip.boards.flow.top import START_CYCLES, start_up_reset
from artchip.errors import InputError


def numbers(text, pattern):
    return {name: int(value) for name, value in re.findall(pattern, text)}


@pytest.mark.parametrize("target", [20, 39, 47.3])
def test_the_ice40_pll_is_icepll_s(target, tmp_path):
    pll = find_board("icebreaker").pll(target)
    command = [*tools.yowasp("icepll"), "-i", "12", "-o", str(float(pll.mhz))]
    printed = tools.run("icepll", command, tmp_path)
    assert pll.parameters == numbers(printed, r"(DIV\w|FILTER_RANGE): +(\d+)")
    assert f"{float(pll.mhz):.3f} MHz (achieved)" in printed and target - 1 < pll.mhz <= target


@pytest.mark.parametrize("target", [60, 80, 96])
def test_the_ecp5_pll_is_ecppll_s(target, tmp_path):
    pll = find_board("ulx3s").pll(target)
    command = [*tools.yowasp("ecppll"), "-i", "25", "-o", str(float(pll.mhz)), "-f", "pll.v"]
    tools.run("ecppll", command, tmp_path)
    theirs = numbers((tmp_path / "pll.v").read_text(), r"\.(CLK(?:I|FB)_DIV)\((\d+)\)")
    assert len(theirs) == 2 and theirs.items() <= pll.parameters.items()
    assert 400 <= pll.mhz * pll.parameters["CLKOP_DIV"] <= 800 and target - 2 < pll.mhz <= target


@pytest.mark.parametrize("target", [41, 54])
def test_the_gowin_pll_is_apicula_s(target, tmp_path):
    pll = find_board("tangnano9k").pll(target)
    command = [sys.executable, "-m", "apycula.gowin_pll", "-d", "GW1NR-9 C6/I5", "-i", "27"]
    printed = tools.run("gowin_pll", [*command, "-o", str(float(pll.mhz))], tmp_path)
    theirs = numbers(printed, r"\.((?:I|FB)DIV_SEL)\((\d+)\)")
    assert len(theirs) == 2 and theirs.items() <= pll.parameters.items()
    assert 400 < pll.mhz * pll.parameters["ODIV_SEL"] < 1200 and target - 2 < pll.mhz <= target


@pytest.mark.parametrize("name", board_names())
def test_a_clock_must_be_in_range_and_make_the_baud_rate(name):
    board = find_board(name)
    bit = float(board.pll(38, baud=3_000_000).mhz) / 3
    assert abs(bit / round(bit) - 1) <= 0.02 and bit > 11
    for clock in (0, -1, 5000, float("nan")):
        with pytest.raises(InputError, match="PLL gives"):
            board.pll(clock)
    with pytest.raises(InputError, match="cannot make 50,000,000 baud"):
        board.pll(38, baud=50_000_000)


def test_reset_lasts_until_well_after_lock():
    m, locked = Module(), Signal()
    reset = start_up_reset(m, locked)

    async def bench(ctx):
        for _ in range(2):
            assert ctx.get(reset)
            ctx.set(locked, 1)
            cycles = 0
            while ctx.get(reset):
                await ctx.tick()
                cycles += 1
            assert START_CYCLES <= cycles <= START_CYCLES + 4
            await ctx.tick().repeat(20)
            assert not ctx.get(reset)
            ctx.set(locked, 0)
            await ctx.tick().repeat(4)

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
