from functools import cache

import pytest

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
