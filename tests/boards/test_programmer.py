"""Programmers, as stand-ins that print what the real ones print."""

import pytest

from artchip.boards.board import find_board
from artchip.boards.flow.programmer import FlashFile, Programmer
from artchip.boards.flow.toolchain import variable
from artchip.errors import InputError, ToolError


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Programs a board, and returns each command with the bitstream's path as BITS."""
    record, bitstream = tmp_path / "record", tmp_path / "FAIL.bit"
    bitstream.with_suffix(".svf").write_text("vectors")

    def program(name, says="", status=0, to_flash=False, model=None):
        record.write_text("")
        (tmp_path / "says").write_text(f"{bitstream}\n{says}")
        for tool in "iceprog", "openFPGALoader", "openocd", "dfu-util", "dfu-suffix":
            then = f'cat "{tmp_path}/says"; exit {status}' * (tool != "dfu-suffix")
            files = "test -s top.svf -a -s top-openocd.cfg || exit 9" * (tool == "openocd")
            script = f'#!/bin/sh\necho {tool} "$@" >> "{record}"\n{files}\n{then}\n'
            (tmp_path / tool).write_text(script)
            (tmp_path / tool).chmod(0o755)
            monkeypatch.setenv(variable(tool), str(tmp_path / tool))
        board = find_board(name)
        board = board.with_uart("N17,M18") if "crab" in name else board
        Programmer(board, to_flash, bool(model)).program(bitstream, model)
        return record.read_text().replace(str(bitstream), "BITS").splitlines()

    return program


@pytest.mark.parametrize(
    ("name", "usual", "to_flash"),
    [
        ("icebreaker", "iceprog BITS", "iceprog BITS"),
        ("ice40_hx8k_b_evn", "iceprog -S BITS", "iceprog BITS"),
        ("ulx3s", "openFPGALoader -b ulx3s -m BITS", "openFPGALoader --write-flash -b ulx3s BITS"),
    ],
)
def test_the_command_is_the_platform_s(load, name, usual, to_flash):
    assert load(name) == [usual] and load(name, to_flash=True) == [to_flash]


def test_openocd_finds_its_files_and_cannot_reach_the_flash(load):
    assert load("versa_ecp5")[0].startswith("openocd -f top-openocd.cfg")
    with pytest.raises(InputError, match="SRAM only"):
        load("versa_ecp5", to_flash=True)


@pytest.mark.parametrize(
    ("name", "says", "quoted"),
    [
        ("tangnano9k", "Load SRAM \x1b[31mFAIL\x1b[0m\n", "'Load SRAM FAIL'"),
        ("tangnano9k", "DONE\nCRC check : FAIL\nRead: 0x0\n", "'CRC check : FAIL'"),
        ("tangnano9k", "Either GOWIN_VLD or POR should be set, aborting: 0\n", "aborting"),
        ("icebreaker", "cdone: high\ncdone: low\nVERIFY OK\ncdone: low\nBye.\n", "'cdone: low'"),
    ],
)
def test_a_failure_with_status_0_is_a_failure(load, name, says, quoted):
    with pytest.raises(ToolError, match=f"is not programmed.*{quoted}"):
        load(name, says)


def test_a_success_is_one_whatever_comes_with_it(load):
    assert load("icebreaker", "cdone: high\nreset..\ncdone: low\nVERIFY OK\ncdone: high\nBye.\n")
    gone = "Download done.\ndfu-util: unable to read DFU status after completion\n"
    marked, loaded = load("orangecrab_r0_2", gone, status=74)
    assert (marked, loaded) == ("dfu-suffix -v 1209 -p 5af0 -a BITS", "dfu-util -a 0 -D BITS")
    with pytest.raises(ToolError, match="No DFU"):
        load("orangecrab_r0_2", "dfu-util: No DFU capable USB device available\n", status=74)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("icebreaker", "iceprog -o 65536 MODEL"),
        ("ulx3s", "openFPGALoader --write-flash -o 65536 -b ulx3s MODEL"),
        (
            "tangnano9k",
            "openFPGALoader --write-flash --external-flash -o 65536 -b tangnano9k MODEL",
        ),
    ],
)
def test_the_model_goes_to_the_flash_before_the_bitstream_is_loaded(load, tmp_path, name, command):
    written, loaded = load(name, model=FlashFile(tmp_path / "m.bin", 1 << 16))
    assert written == command.replace("MODEL", str(tmp_path / "m.bin")) and [loaded] == load(name)
