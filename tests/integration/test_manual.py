import runpy
from pathlib import Path

import pytest

from artchip.hw.bus.register_map import Register
from artchip.hw.commands import Op
from artchip.sim.integration.text import render

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("tables", "page"), [("codes.md", "integration.md"), ("registers.md", "buses.md")]
)
def test_the_manual_has_the_current_tables(tables, page):
    text = render(tables, ops=list(Op), registers=list(Register))
    assert text in (ROOT / "docs" / page).read_text(encoding="utf-8")


def test_the_amaranth_example_raises_its_alarm_and_learns(capsys):
    runpy.run_path(str(ROOT / "examples" / "amaranth_component.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    verdicts = [line.split(": ")[1] for line in lines if ": " in line]
    assert verdicts == ["idle", "running", "alarm", "cavitating"]
