"""Where a sensor front end's ports go: on a board's first free connector pins."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Value
from amaranth.build import Attrs, Pins, Resource
from amaranth.lib import io
from amaranth.lib.wiring import In

from artchip.boards.board import Board
from artchip.boards.flow.pins import free_pins
from artchip.hw.sensor.pins import pin_members

SensorSites = Mapping[str, tuple[str, ...]]  # each port's pins, the lowest bit first

# The ports whose width follows the classes come last, so that the others never move.
_ORDER = "sample_data sample_strobe sample_sync teach familiar decided lost answer teach_label"


def sensor_sites(board: Board, label_bits: int) -> SensorSites:
    """Empty if the board has too few pins."""
    members, free = pin_members(label_bits), free_pins(board.platform(), board.uart)
    sites = {}
    for port in _ORDER.split():
        width = members[port].shape
        sites[port], free = tuple(free[:width]), free[width:]
        if len(sites[port]) < width:
            return {}
    return sites


def sensor_pins(m: Module, platform: Any, board: Board, sites: SensorSites) -> dict[str, Value]:
    """What the ports connect to, as an Instance takes it."""
    wires, members = {}, pin_members(1)
    for port, names in sites.items():
        way = "i" if members[port].flow == In else "o"
        # An iCE40 can only pull a pin up, and a `teach` that is left open must not teach.
        pins = Pins(" ".join(names), dir=way, invert=port == "teach")
        platform.add_resources([Resource(port, 0, pins, Attrs(**board.family.pulled_up))])
        m.submodules[port] = buffer = io.Buffer(way, platform.request(port, dir="-"))
        wires[f"{way}_{port}"] = buffer.i if way == "i" else buffer.o
    return wires
