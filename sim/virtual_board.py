"""A board for those who have none: the serial core's Verilog, simulated at its pins."""

import os
import select
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from artchip.errors import ToolError
from artchip.hw.core import Core
from artchip.hw.flash.contents import BuiltIn
from artchip.hw.flash.layout import Layout, Region
from artchip.hw.flash.store import FlashStore
from artchip.hw.image import Image
from artchip.hw.link.serial_core import SerialCore
from artchip.hw.link.uart import MIN_BIT_CYCLES
from artchip.hw.link_protocol import DEFAULT_BAUD, LINE_BITS
from artchip.hw.spec import CoreSpec
from artchip.hw.verilog import to_verilog
from artchip.model.estimators.boxes import BoxEstimator
from artchip.progress import Progress, silent
from artchip.sim.flash import SIZE, Flash
from artchip.sim.jit.simulator import Simulator

# The slowest clock that makes the default rate, so that few cycles are spent on the line.
CLOCK_HZ = MIN_BIT_CYCLES * DEFAULT_BAUD
_BYTE_CYCLES = LINE_BITS * MIN_BIT_CYCLES
_DATA_MIDDLES = MIN_BIT_CYCLES * np.arange(1, 9) + MIN_BIT_CYCLES // 2
_STEP_BYTES = 16


# The first mebibyte stands for the bitstream.
REGION = Region(1 << 20, SIZE - (1 << 20))


@dataclass(frozen=True)
class Storage:
    """A flash on the board, and the build whose store uses it."""

    flash: Flash
    layout: Layout

    @classmethod
    def programmed(
        cls, model: BoxEstimator, spec: CoreSpec, path: str | os.PathLike[str] | None = None
    ) -> Self:
        """A flash with `model` built in. In the file `path`, it keeps any saves that it had."""
        built_in, flash = BuiltIn.of(model, spec, REGION), Flash(CLOCK_HZ, path)
        flash.program(built_in.address, built_in.content)
        return cls(flash, built_in.layout)


class Pins:
    """The simulated design, with a UART on `rx` and `tx` that speaks in bytes."""

    def __init__(
        self,
        spec: CoreSpec,
        image: Image | None = None,
        progress: Progress = silent,
        storage: Storage | None = None,
    ) -> None:
        core, self.flash = Core(spec, image), storage and storage.flash
        store = FlashStore(core, storage.layout, clock_hz=CLOCK_HZ) if storage else None
        design = SerialCore(store or core, clock_hz=CLOCK_HZ, baud=DEFAULT_BAUD, store=store)
        self._pause = _STEP_BYTES * (8 if storage else 1)  # a flash keeps it waiting for long
        self._verilog = to_verilog(design, "artchip_serial")
        self._unfinished = b""  # levels of a byte that has begun
        self._power_up(progress)

    def close(self) -> None:
        self.simulator.close()

    def reset(self) -> None:
        self.press("rst")

    def press(self, pin: str) -> None:
        """Raise `rst`, `save` or `revert` for a moment."""
        self.play(pin, np.array([1, 0]))
        self.idle = False

    def power_cycle(self) -> None:
        self.close()
        self._power_up(silent)

    def play(self, pin: str, levels: np.ndarray) -> np.ndarray:
        """Drive `pin` with one level a cycle. Returns the levels of `tx`."""
        if self.flash:
            return self.flash.play(self.simulator, pin, levels, "tx")
        return self.simulator.play(pin, levels, "tx")

    def step(self, line: bytes = b"") -> bytes:
        """Send `line`, or idle for a few bytes' time. Returns what the design sent meanwhile."""
        bits = np.ones((len(line) or self._pause, LINE_BITS), np.uint8)
        bits[: len(line), 0] = 0
        octets = np.frombuffer(line, np.uint8)[:, None]
        bits[: len(line), 1:9] = np.unpackbits(octets, axis=1, bitorder="little")
        seen = self.play("rx", bits.repeat(MIN_BIT_CYCLES))
        self.idle = not line and bool(seen.all()) and not self.simulator.port("busy")[0]
        return self._decode(self._unfinished + seen.tobytes())

    def _decode(self, levels: bytes) -> bytes:
        starts, start = [], levels.find(0)
        while 0 <= start <= len(levels) - _BYTE_CYCLES:
            starts.append(start)
            start = levels.find(0, start + _BYTE_CYCLES - MIN_BIT_CYCLES // 2)
        self._unfinished = levels[start:] if start >= 0 else b""
        bits = np.frombuffer(levels, np.uint8)[np.array(starts, int)[:, None] + _DATA_MIDDLES]
        return np.packbits(bits, axis=1, bitorder="little").tobytes()

    def _power_up(self, progress: Progress) -> None:
        self.simulator = Simulator(self._verilog, progress=progress)
        self.simulator.port("rx")[:] = 1
        self._unfinished = b""
        if self.flash:
            self.flash.power_up()
        self.reset()


class VirtualBoard:
    """Runs `Pins` in a thread, behind the pseudo-terminal named by `port`, until closed."""

    def __init__(
        self,
        spec: CoreSpec,
        image: Image | None = None,
        progress: Progress = silent,
        storage: Storage | None = None,
    ) -> None:
        if not hasattr(os, "openpty"):
            raise ToolError('the virtual board needs pseudo-terminals; use the device "sim"')
        import tty

        self._pins = Pins(spec, image, progress, storage)
        while not self._pins.idle:  # a large model takes longer to restore than a host would wait
            self._pins.step()
        # The far end stays open here too, so that the board outlives each program that uses it.
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.port = os.ttyname(self._far)
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Unplug the board."""
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            os.close(self._near)
            os.close(self._far)
            self._pins.close()

    def wait(self) -> None:
        """Block until the board is closed."""
        self._closing.wait()

    def reset(self) -> None:
        with self._lock:
            self._pins.reset()

    def press(self, pin: str) -> None:
        """Press the button `save` or `revert`, on a board with `storage`."""
        with self._lock:
            self._pins.press(pin)

    def power_cycle(self) -> None:
        with self._lock:
            self._pins.power_cycle()

    def _serve(self) -> None:
        while not self._closing.is_set():
            readable, _, _ = select.select([self._near], [], [], 0.05 * self._pins.idle)
            if readable or not self._pins.idle:
                with self._lock:
                    reply = self._pins.step(os.read(self._near, 64) if readable else b"")
                # As on a real line, bytes that nobody reads are lost.
                with suppress(BlockingIOError):
                    os.write(self._near, reply)
