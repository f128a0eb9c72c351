"""A board's pins: those that the design uses, and those that must not be left to float."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from amaranth import Const, Module, Signal, Value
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


def free_pins(platform: Any, besides: Sequence[str] = ()) -> list[str]:
    """The connector pins that no resource has, in order."""
    taken = set(repr(list(platform.resources.values())).replace(")", " ").split())
    pins = {name: pin for connector in platform.connectors.values() for name, pin in connector}
    taken |= {pins.get(name, name.upper()) for name in besides}
    free: dict[str, str] = {}
    for name, pin in pins.items():
        if pin not in taken and name not in taken:
            free.setdefault(pin, name)  # some pins are on several connectors
    return list(free.values())


def _example(platform: Any) -> str:
    pins = free_pins(platform)
    return f", such as {pins[0]},{pins[1]}" if len(pins) > 1 else ""


def optional_pin(m: Module, platform: Any, name: str, number: int = 0) -> Any:
    """The buffer of an LED or a button, or None if the board has none or the UART has its pin."""
    if isinstance(platform, TangNano9kPlatform):
        # amaranth-boards says 3.3 V, but their bank is supplied with 1.8.
        pins = platform.lookup(name, number).ios
        platform.resources[name, number] = Resource(name, number, *pins, Attrs(IO_TYPE="LVCMOS18"))
    with suppress(ResourceError):
        port = platform.request(name, number, dir="-")
        m.submodules[f"{name}{number}"] = buffer = io.Buffer(port.direction, port)
        return buffer
    return None


def store_pins(m: Module, platform: Any, board: Board) -> dict[str, Value]:
    """What a flash store's ports connect to, as an Instance takes it."""
    # Where the clock has no pin of its own, a platform describes the flash in one way only.
    name = "spi_flash" if ("spi_flash", 0) in platform.resources else "spi_flash_1x"
    flash = platform.request(name, 0, dir="-")
    cs_n, sck, copi = Signal(), Signal(), Signal()
    # The platform's `cs`, `wp` and `hold` are active high, whatever their pins are.
    for line, level in {"cs": ~cs_n, "copi": copi, "wp": 0, "hold": 0}.items():
        if hasattr(flash, line):
            m.submodules[f"flash_{line}"] = buffer = io.Buffer("o", getattr(flash, line))
            m.d.comb += buffer.o.eq(level)
    m.submodules.flash_cipo = cipo = io.Buffer("i", flash.cipo)
    board.family.add_flash_clock(m, flash, sck)
    buttons = (optional_pin(m, platform, "button", number) for number in (0, 1))
    first, second = (Const(0) if button is None else button.i for button in buttons)
    return {
        "o_flash_cs_n": cs_n,
        "o_flash_sck": sck,
        "o_flash_copi": copi,
        "i_flash_cipo": cipo.i,
        "i_save": first,
        "i_revert": first & second,  # it discards lessons, so one button is not enough
    }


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
