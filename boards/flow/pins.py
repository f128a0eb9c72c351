"""A board's pins: those that the design uses, and those that must not be left to float."""

from contextlib import suppress
from typing import Any

from amaranth import Module
from amaranth.build import Attrs, Pins, Resource, ResourceError, Subsignal
from amaranth.lib import io
from amaranth_boards.tang_nano_9k import TangNano9kPlatform

from artchip.boards.board import Board
from artchip.errors import InputError


def request_uart(platform: Any, board: Board) -> Any:
    """Ports `rx` and `tx`."""
    if not board.uart:
        if ("uart", 0) not in platform.resources:
            raise InputError(
                f"the {board.name} has no serial port; wire a 3.3 V USB serial adapter to two "
                f"pins, and name them with --uart RX,TX{_example(platform)}"
            )
        return platform.request("uart", 0, dir="-")
    rx, tx = (pin if ":" in pin else pin.upper() for pin in board.uart)
    lines = Subsignal("rx", Pins(rx, dir="i")), Subsignal("tx", Pins(tx, dir="o"))
    platform.add_resources([Resource("adapter", 0, *lines, Attrs(**board.family.pulled_up))])
    try:
        return platform.request("adapter", 0, dir="-")
    except (NameError, ResourceError):
        raise InputError(
            f"{rx} and {tx} are not two free pins of the {board.name}; "
            f"name others with --uart RX,TX{_example(platform)}"
        ) from None


def _example(platform: Any) -> str:
    taken = set(repr(list(platform.resources.values())).replace(")", " ").split())
    connectors = platform.connectors.values()
    pins = [name for connector in connectors for name, pin in connector if pin not in taken]
    return f", such as {pins[0]},{pins[1]}" if len(pins) > 1 else ""


def request_led(platform: Any) -> Any:
    """The first LED, or None. Some boards have none, and on some it has the serial port's pin."""
    if isinstance(platform, TangNano9kPlatform):
        # amaranth-boards says 3.3 V, but the LEDs' bank is supplied with 1.8.
        pins = platform.lookup("led").ios
        platform.resources["led", 0] = Resource("led", 0, *pins, Attrs(IO_TYPE="LVCMOS18"))
    with suppress(ResourceError):
        return platform.request("led", 0, dir="-")
    return None


def hold_idle(m: Module, platform: Any) -> None:
    """An unused ECP5 pin is pulled down, and each of these does harm when it is low."""
    # It makes the FPGA reload itself.
    with suppress(ResourceError):
        m.submodules.program = program = io.Buffer("o", platform.request("program", dir="-"))
        m.d.comb += program.o.eq(0)
    # The ULX3S's ESP32 takes it for a sign to load a design of its own.
    with suppress(ResourceError, AttributeError):
        m.submodules.esp32 = esp32 = io.Buffer("o", platform.request("esp32", dir="-").gpio0)
        m.d.comb += esp32.o.eq(1)
