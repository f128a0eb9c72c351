"""Real pyserial, on pseudo-terminals."""

import json
import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
import serial

from artchip import connect, load
from artchip.errors import InputError
from artchip.host.errors import ChipRestartError, LinkError
from artchip.host.port import open_port
from artchip.hw.sizing import as_on_core
from artchip.sim.virtual_board import VirtualBoard
from tests.cli.conftest import artchip  # noqa: F401
from tests.host.rig import assert_same, rows, spec_of, trained

X, Y = rows(300, classes=4, seed=5)


@pytest.fixture
def board():
    with VirtualBoard(spec_of("tags")) as board:
        yield board


def test_the_virtual_board_learns_and_keeps_its_nodes_between_programs(board):
    with connect(board.port, model=trained()) as chip:
        model = as_on_core(trained(), chip.spec)
        assert_same(chip.learn(X, Y), model.learn(X, Y))
    board.reset()
    with connect(Path(board.port), model=model, load=False) as chip:
        assert_same(chip.classify(X), model.classify(X))
        board.power_cycle()
        with pytest.raises(ChipRestartError):
            chip.classify(X)


def test_unplugging_is_an_error(board):
    with connect(board.port, model=trained()) as chip:
        board.close()
        with pytest.raises(LinkError, match="plug it in"):
            chip.learn(X, Y)


def test_a_port_has_one_user(board):
    with connect(board.port, model=trained()):
        with pytest.raises(InputError, match="other program"):
            connect(board.port, model=trained())


def test_a_failed_connection_frees_the_port(board):
    # The traceback is held, so the garbage collector cannot be what closes the port.
    with pytest.raises(InputError) as caught:
        connect(board.port, model=trained(bits=6))
    connect(board.port, model=trained()).close()
    assert "bits is 6" in str(caught.value)


def test_a_silent_port_times_out():
    near, far = os.openpty()
    with pytest.raises(LinkError, match="no answer"):
        connect(os.ttyname(far), model=trained(), timeout=0.2)
    os.close(near)
    os.close(far)


def test_names_that_are_not_ports(tmp_path):
    (tmp_path / "notes").write_text("mine")
    for name, cure in ("absent", "list_ports"), ("notes", "is a serial port"):
        with pytest.raises(InputError, match=cure):
            connect(tmp_path / name, model=trained())
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_url_is_never_opened(monkeypatch):
    for opener in "Serial", "serial_for_url":
        monkeypatch.setattr(serial, opener, lambda *_, **__: pytest.fail("a port was opened"))
    with pytest.raises(InputError, match="is a URL"):
        connect("loop://", model=trained())


@contextmanager
def board_command(stop):
    """The port of `artchip board`, which must end as the signal `stop` should end it."""
    options = ["board", "m.json", "--lanes", "2", "--flash", "flash.bin", "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "artchip", *options], stdout=subprocess.PIPE
    ) as board:
        try:
            assert select.select([board.stdout], [], [], 600)[0]
            yield json.loads(board.stdout.readline())["port"]
        finally:
            board.send_signal(stop)
    assert board.returncode == (-stop if stop == signal.SIGKILL else 0)


def test_the_commands_work_against_the_board_command(artchip):  # noqa: F811
    pd.DataFrame(X, columns=list("abc")).assign(kind=Y).to_csv("all.csv", index=False)
    pd.read_csv("all.csv").query("kind != 'yew'").to_csv("some.csv", index=False)
    artchip("train some.csv -o m.json --vigilance 0.8 --capacity 60 --input-range 0,255")
    assert "not a virtual board's flash" in artchip("board m.json --flash all.csv", status=2).err
    with board_command(signal.SIGKILL) as port:
        artchip(f"read --device {port} -o built_in.json")
        for name, device in ("model", ""), ("chip", f"--device {port}"):
            artchip(f"teach m.json all.csv -o {name}.json {device}")
            run = artchip(f"classify {name}.json all.csv -o {name}.csv {device}")
            assert "saved to" not in run.err
    with board_command(signal.SIGTERM) as port:
        assert "yew" in artchip(f"read --device {port} -o found.json").out
    for one, other in ("built_in", "m"), ("chip", "model"), ("found", "model"):
        assert_same(load(f"{one}.json"), load(f"{other}.json"))
    assert Path("chip.csv").read_text() == Path("model.csv").read_text()
    assert Path("found.json").read_text() == Path("chip.json").read_text()


def test_a_pseudo_terminal_is_given_a_rate_that_macos_takes():
    near, far = os.openpty()
    with open_port(os.ttyname(far), 1_000_000, 1) as port:
        assert port.baudrate == 230_400
    os.close(near)
    os.close(far)
