import re
import sys

import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator

from artchip import tools
from artchip.boards.board import board_names, find_board
from artchip.boards.family import Pll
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


@pytest.mark.parametrize("name", ["ulx3s", "orangecrab_r0_2", "ecp5_5g_evn", "versa_ecp5"])
def test_the_ecp5_pll_keeps_to_the_data_sheet(name):
    board = find_board(name)
    crystal = board.platform().default_clk_frequency / 1e6
    for target in (19, 60.5, 80.5, 91, 96, 149):
        pll = board.pll(target)
        ratio = pll.parameters
        compared = crystal / ratio["CLKI_DIV"]
        vco = compared * ratio["CLKFB_DIV"] * ratio["CLKOP_DIV"]
        assert 10 <= compared <= 400 and 400 <= vco <= 800 and max(ratio.values()) <= 128
        assert 0.98 * target < vco / ratio["CLKOS_DIV"] == pytest.approx(float(pll.mhz))
        assert pll.mhz <= target


def test_the_oscillator_is_the_clock_where_no_pll_is_needed_or_fit():
    assert find_board("icebreaker").pll(15) == Pll(12)
    assert find_board("ulx3s").pll(25) == Pll(25)
    # One package has no PLL, and the other's crystal is too slow for it.
    for name, mhz in ("nandland_go", 25), ("supercon19badge", 8):
        board = find_board(name)
        assert board.pll(board.nearest_mhz(100)) == Pll(mhz)
        with pytest.raises(InputError, match="has no PLL"):
            board.pll(50)


def test_a_baud_rate_must_suit_the_bridge():
    ulx3s = find_board("ulx3s")
    for baud in 9600, 115_200, 921_600, 2_000_000, 3_000_000:
        ulx3s.pll(100, baud)
    for baud, nearest in (2_500_000, 3_000_000), (4_000_000, 3_000_000), (1_700_000, 1_500_000):
        with pytest.raises(InputError, match=f"nearest is --baud {nearest}"):
            ulx3s.pll(100, baud)
    assert find_board("icebreaker").pll(36, 6_000_000).mhz == 36
    assert ulx3s.with_uart("B11,C11").pll(100, 4_000_000).mhz == 100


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
