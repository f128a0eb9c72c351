"""Cutting the power at seeded moments of a save, and seeing what the board comes back with."""

from collections import Counter
from dataclasses import replace

import numpy as np

from artchip.errors import CheckError
from artchip.host.contents import read_image
from artchip.host.serial_link import SerialLink
from artchip.hw import messages
from artchip.hw.flash.contents import save_bytes
from artchip.hw.flash.layout import BUILT_IN, Layout
from artchip.hw.image import Image
from artchip.hw.link_protocol import DEFAULT_BAUD
from artchip.sim.stimulus import Stimulus
from artchip.sim.virtual_board import Pins, Storage

_ERASE_CYCLES = 20_000  # a ninth of the real time, so that most cuts fall outside it


class _Port:
    """What the driver needs of pyserial. The design runs only while it is being read."""

    name, baudrate, is_open, in_waiting = "the simulated line", DEFAULT_BAUD, True, 0

    def __init__(self, pins: Pins) -> None:
        self._pins, self._received = pins, b""

    def write(self, line: bytes) -> None:
        self._received += self._pins.step(line)

    def read(self, size: int) -> bytes:
        received, self._received = self._received, b""
        while not (received or self._pins.idle):
            received = self._pins.step()
        return received


def cut_saves(pins: Pins, storage: Storage, cuts: int, seed: int = 0) -> Counter[tuple[str, str]]:
    """Counts the cuts by what the flash was doing, and by which save came back, "old" or "new".

    Each trial goes on from what the one before left. Anything else coming back is a `CheckError`,
    and so is a change outside the slots.
    """
    flash, layout = storage.flash, storage.layout
    flash.state["erase_cycles"] = _ERASE_CYCLES
    rng, stimulus = np.random.default_rng(seed), Stimulus(layout.spec, seed)
    untouched = flash.cells[: layout.slot(0)].copy()
    counts: Counter[tuple[str, str]] = Counter()
    link, old = _power_up(pins, layout)
    for trial in range(cuts):
        image = _thinned(stimulus.image(), rng.random() ** 6)
        link.run(messages.sealed(image))
        new = _content(layout, image)
        # Writing and checking take about eight cycles a bit. Some cuts come after the end.
        cycles = 90 * len(new) + _ERASE_CYCLES * (1 + len(new) // 4096) + 8000
        pins.press("save")
        pins.play("rx", np.ones(4 + rng.integers(cycles), np.uint8))
        finished = not pins.simulator.port("busy")[0]
        doing = "after the save" if finished else flash.doing
        link, found = _power_up(pins, layout)
        if found != new and (finished or found != old):
            raise CheckError(f"cut {trial}, {doing}, left neither the last save nor the one before")
        counts[doing, "new" if found == new else "old"] += 1
        old = found
    if not np.array_equal(flash.cells[: layout.slot(0)], untouched):
        raise CheckError("a save changed the flash below its slots")
    return counts


def _power_up(pins: Pins, layout: Layout) -> tuple[SerialLink, bytes]:
    pins.power_cycle()
    link = SerialLink(_Port(pins), timeout=600)
    return link, _content(layout, read_image(layout.spec, link.run))


def _content(layout: Layout, image: Image) -> bytes:
    """Every node, state and threshold, in a form that can be compared."""
    return save_bytes(layout, image, BUILT_IN)


def _thinned(image: Image, share: float) -> Image:
    kept = image.numbers <= share * max(image.spec.depths)
    nodes = {
        name: getattr(image, name)[kept] for name in ("weights", "labels", "numbers", "states")
    }
    return replace(image, **nodes)
