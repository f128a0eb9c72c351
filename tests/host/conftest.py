from functools import cache

import pytest

from artchip.hw.flash.contents import BuiltIn
from artchip.sim.virtual_board import REGION
from tests.host import rig


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    """Where rescued models go."""
    monkeypatch.setattr("artchip.host.rescue.user_data_path", lambda name: tmp_path / name)
    return tmp_path / "artchip"


@pytest.fixture(scope="session")
def lines():
    return cache(rig.Line)


@pytest.fixture
def line_to(lines, monkeypatch):
    """A clean line to a freshly powered design. The driver's clock follows the simulation's."""

    def power_up(spec):
        line = lines(rig.spec_of(spec) if isinstance(spec, str) else spec).renewed()
        monkeypatch.setattr("artchip.host.session.monotonic", line.now)
        return line

    return power_up


@pytest.fixture(scope="session")
def flash_lines():
    return cache(lambda memory: rig.Line(rig.spec_of(memory), rig.trained(memory)))


@pytest.fixture
def board_with_flash(flash_lines, monkeypatch):
    """The same, for a board whose flash has just been erased and given `rig.trained(memory)`."""

    def power_up(memory):
        line = flash_lines(memory)
        flash, built_in = line.storage.flash, BuiltIn.of(rig.trained(memory), line.spec, REGION)
        flash.cells[:], flash.erases[:] = 0xFF, 0
        flash.state["protected"] = flash.state["ignored"] = 0
        flash.state["erase_cycles"] = 20_000  # a ninth of the real time
        flash.program(built_in.address, built_in.content)
        monkeypatch.setattr("artchip.host.session.monotonic", line.now)
        return line.renewed()

    return power_up
