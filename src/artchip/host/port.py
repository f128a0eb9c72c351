"""Opening a serial port."""

import errno
import os
import re
from contextlib import suppress
from typing import Any

import serial

from artchip.errors import InputError

_POLL_SECONDS = 0.02
# A pseudo-terminal has no rate, and macOS refuses to give it one above this.
_PTY_BAUD = 230_400
_CURES = {
    errno.ENOENT: 'give "sim", or a port that `python -m serial.tools.list_ports` lists',
    errno.EACCES: "get access to it; on Linux, join the dialout group",
    errno.EAGAIN: "close the other program that has it open",
    errno.EBUSY: "close the other program that has it open",
}


def open_port(device: Any, baud: int, timeout: float) -> Any:
    """A port for this process alone, from a device's name. A pyserial object is used as it is."""
    port = _open(os.fspath(device), baud) if isinstance(device, str | os.PathLike) else device
    if not hasattr(port, "in_waiting"):
        raise InputError(f'a device is "sim", the name of a port or an open port, not {device!r}')
    port.timeout, port.write_timeout = _POLL_SECONDS, timeout
    return port


def _open(name: str, baud: int) -> Any:
    if "://" in name:
        raise InputError(
            f"{name} is a URL, and a device name never opens a network connection; "
            "in Python, give connect the result of serial.serial_for_url"
        )
    try:
        port = serial.Serial(name, _PTY_BAUD if _is_pty(name) else baud, exclusive=True)
    except (OSError, ValueError) as error:
        cure = _CURES.get(getattr(error, "errno", 0), "check that it is a serial port")
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot open {name!r} at {baud} baud ({reason}); {cure}") from None
    # An FTDI bridge otherwise holds a short reply for 16 ms. Few other ports have the setting.
    with suppress(AttributeError, NotImplementedError, ValueError):
        port.set_low_latency_mode(True)
    return port


def _is_pty(name: str) -> bool:
    return bool(re.fullmatch(r"/dev/(pts/|ttys)\d+", os.path.realpath(name)))
