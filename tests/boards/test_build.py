import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from artchip.boards import build as building
from artchip.boards.family import Resources
from artchip.boards.plan import plan
from artchip.boards.synthesis import Routed
from artchip.errors import CheckError
from tests.boards.conftest import ICE40_PREAMBLE


@pytest.fixture
def iceprog(tmp_path, monkeypatch):
    """A stand-in that records its arguments."""
    program, record = tmp_path / "iceprog", tmp_path / "programmed.txt"
    program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >> "{record}"\n')
    program.chmod(0o755)
    monkeypatch.setenv("ICEPROG", str(program))
    return record


def test_the_icebreaker_s_bitstream_meets_timing(artchip, small, iceprog):
    command = "build m.json --board icebreaker --lanes 1 --program --json -o"
    result = artchip(command, Path("a b")).json
    assert (result["capacity"], result["lanes"], result["learning"]) == (8, 1, True)
    assert result["fmax_mhz"] >= result["clock_mhz"]

    bitstream = Path(result["bitstream"])
    assert ICE40_PREAMBLE in bitstream.read_bytes()[:64]
    model, address = Path(result["flash"]["file"]).resolve(), result["flash"]["address"]
    written = ["-o", str(address), str(model), str(bitstream.resolve())]
    assert iceprog.read_text().splitlines() == written and address > bitstream.stat().st_size
    assert model.stat().st_size > 4096
    log = Path("a b/icebreaker.nextpnr.log").read_text()
    assert f"or {result['fmax_mhz']:.2f} MHz" in log and "untimed: none" in log
    derived = re.search(r"Derived frequency constraint of ([\d.]+) MHz", log)[1]
    assert float(derived) == pytest.approx(result["clock_mhz"], abs=0.1)

    estimate, rates = result["estimate"], result["samples_per_second"]
    assert (estimate["brams"], estimate["dsps"]) == (result["brams"], result["dsps"])
    assert estimate["luts"] == pytest.approx(result["luts"], rel=0.2)
    assert rates["classify_by_link"] < result["baud"] / 10 < rates["classify"]


def test_missed_timing_leaves_no_bitstream(artchip, small, iceprog):
    Path("out").mkdir()
    Path("out/icebreaker.bin").write_text("an older build")
    command = "build m.json --board icebreaker -o out --lanes 1 --no-learning --no-flash --program"
    assert "timing is not met" in artchip(command, "--clock 200", status=1).err
    assert not list(Path("out").glob("*.bin")) and not iceprog.exists()
    assert "FAIL at" in Path("out/icebreaker.nextpnr.log").read_text()


def route_at(monkeypatch, fmax):
    """Stand in for the tools. `fmax` gives what a design reaches, from its clock."""

    def route(design, board, mhz, **options):
        reached = fmax(mhz)
        bitstream = f"{mhz}".encode() if reached >= mhz else None
        return Routed(Resources(1, 2, 3), Counter(), mhz, reached, bitstream, {}, 0)

    monkeypatch.setattr(building, "place_and_route", route)


@pytest.mark.parametrize("board", ["icebreaker", "tangnano9k"])
def test_a_chosen_clock_is_lowered_until_it_is_met(small, monkeypatch, board):
    route_at(monkeypatch, lambda mhz: 30)
    built = building.build(small, plan(small, board, lanes=1), Path("out"))
    assert built.attempts == 2 and 0.85 * 30 < built.routed.clock_mhz <= 30
    assert float(built.bitstream.read_text()) == built.routed.clock_mhz

    route_at(monkeypatch, lambda mhz: 0.5 * mhz)
    with pytest.raises(CheckError, match="timing is not met"):
        building.build(small, plan(small, board, lanes=1), Path("out"))
    assert not built.bitstream.exists()


def test_a_near_miss_tries_another_seed_first(small, monkeypatch):
    reached = iter([99, 101])
    route_at(monkeypatch, lambda mhz: next(reached))
    planned = plan(small, "ulx3s", lanes=2)
    spec = replace(planned.spec, prune=True, crossed_boxes=False)
    built = building.build(small, replace(planned, spec=spec, clock_mhz=100), Path("out"))
    assert (built.routed.clock_mhz, built.seed, built.attempts) == (100, 2, 2)
    assert built.rates.classify > 2 * built.rates.classify_when_full


def test_the_report_separates_core_and_link(artchip, small, monkeypatch):
    route_at(monkeypatch, lambda mhz: 90)
    text = artchip("build m.json --board ulx3s -o out --lanes 1 --clock 50.2 --baud 115200").out
    assert "Its clock is 50 MHz" in text and "reaches 90.0 MHz" in text
    core, link = re.search(r"Classify +([\d,]+) +([\d,]+)", text).groups()
    assert int(link.replace(",", "")) < 11_520 < 1e6 < int(core.replace(",", ""))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--lanes 32", "What would fit: --lanes"),
        ("--clock 1000", "PLL gives"),
        ("--clock 0", "PLL gives"),
        ("--baud 90000000", "cannot make"),
        ("--program", "install iceprog"),
        ("--uart 4", "give two"),
        ("--uart 4,4", "give two"),
        ("--uart pmod_0:1,pmod_7:1", "such as pmod_0:2,pmod_0:3"),
        ("--uart 35,4", "not two free pins"),
    ],
)
def test_a_refusal_comes_before_any_work(artchip, small, monkeypatch, options, message):
    monkeypatch.setenv("ICEPROG", "no-such-iceprog")
    Path("icebreaker.bin").write_text("an older build")
    assert message in artchip("build m.json --board icebreaker -o .", options, status=2).err
    assert [path.name for path in Path().glob("icebreaker*")] == ["icebreaker.bin"]


def test_the_logs_stay_when_a_tool_fails(artchip, small, tmp_path, monkeypatch):
    yosys = tmp_path / "yosys"
    yosys.write_text('#!/bin/sh\necho begun > "$3"\nprintf "noise\\nERROR: no room.\\n"\nexit 1\n')
    yosys.chmod(0o755)
    monkeypatch.setenv("YOSYS", str(yosys))
    run = artchip("build m.json --board icebreaker -o out --lanes 1", status=2)
    assert run.err.strip().endswith("yosys failed: no room. The logs are in out")
    assert Path("out/icebreaker.yosys.log").read_text() == "begun\n"


def test_a_build_does_not_load_the_simulator():
    program = "import sys, artchip.boards.build; sys.exit('artchip.sim.device' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
