"""A serial NOR flash at its pins, after the W25Q128JV. docs/flash.md lists the sources.

It takes its opcodes from those sources, not from the gateware, so that the two check each other.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from artchip.errors import InputError
from artchip.files import replacing
from artchip.sim.jit import loops
from artchip.sim.jit.simulator import Simulator

SIZE = 1 << 24
_PAGE, _SECTOR = 256, 4096
_PROGRAM, _READ, _DISABLE, _STATUS, _ENABLE, _ERASE = 0x02, 0x03, 0x04, 0x05, 0x06, 0x20
_RELEASE, _POWER_DOWN = 0xAB, 0xB9
_SECONDS = 0.0004, 0.045, 30e-6  # to program and to erase, typically; to wake, at worst

_VOLATILE = (
    *("selected", "sck", "cipo", "bits", "byte", "opcode", "address", "sending"),
    *("enabled", "busy", "job", "job_address", "waking", "asleep"),
)
_LASTING = ("program_cycles", "erase_cycles", "wake_cycles", "protected", "random", "ignored")
_STATE = np.dtype([(name, np.int64) for name in (*_VOLATILE, *_LASTING)])


class _Part(NamedTuple):
    state: np.ndarray
    cells: np.ndarray
    page: np.ndarray
    erases: np.ndarray


class Flash:
    """`cells` outlast a power cut, and with a `path` the process too.

    While a page or a sector is busy, its cells are a seeded mixture of old and new. `erases` counts
    by sector. In `state`, `protected` makes writes do nothing, and `ignored` counts the commands
    that came while it slept or was busy, without a write enable, or cut short.
    """

    def __init__(
        self, clock_hz: float, path: str | os.PathLike[str] | None = None, seed: int = 0
    ) -> None:
        self.cells = np.full(SIZE, 0xFF, np.uint8) if path is None else _mapped(Path(path))
        self.erases = np.zeros(SIZE // _SECTOR, np.int64)
        self._part = _Part(np.zeros(1, _STATE), self.cells, np.zeros(_PAGE, np.uint8), self.erases)
        self.state = self._part.state[0]
        for name, seconds in zip(_LASTING, _SECONDS, strict=False):
            self.state[name] = np.ceil(seconds * clock_hz)
        self.state["random"] = seed
        self.power_up()

    def power_up(self) -> None:
        """It starts in deep power-down, where an iCE40 leaves it after configuration."""
        for name in _VOLATILE:
            self.state[name] = name == "asleep"

    @property
    def doing(self) -> str:
        if self.state["busy"]:
            return (
                "during an erase" if self.state["job"] == _ERASE else "during a page's programming"
            )
        return "while bits were read" if self.state["opcode"] == _READ else "while bits were sent"

    def program(self, address: int, content: bytes) -> None:
        """As a board's programmer does."""
        self.cells[address : address + len(content)] = np.frombuffer(content, np.uint8)

    def play(self, simulator: Simulator, pin: str, levels: np.ndarray, watched: str) -> np.ndarray:
        """`simulator.play`, with this flash on the design's pins."""
        names = pin, watched, "flash_cs_n", "flash_sck", "flash_copi", "flash_cipo"
        levels = np.array(levels, np.uint8)
        seen, places = np.empty_like(levels), tuple(simulator.places(name)[0] for name in names)
        _play(*simulator.design, places, levels, seen, self._part)
        return seen


def _mapped(path: Path) -> np.ndarray:
    if not path.exists() or not path.stat().st_size:
        with replacing(path) as draft:
            draft.write_bytes(b"\xff" * SIZE)
    if path.stat().st_size != SIZE:
        raise InputError(f"{path} is not a virtual board's flash; name a new file, or one that is")
    return np.asarray(np.memmap(path, np.uint8, "r+"))


@njit(cache=True, nogil=True, _nrt=False)
def _play(design: Any, words: Any, places: Any, levels: Any, seen: Any, part: _Part) -> None:
    pin, watched, cs_n, sck, copi, cipo = places
    for at in range(len(levels)):
        words[pin] = levels[at]
        loops.tick(design)
        seen[at] = words[watched]
        words[cipo] = _cycle(part, words[cs_n] == 0, words[sck], words[copi])


@njit(_nrt=False)
def _cycle(part: _Part, selected: bool, sck: int, copi: int) -> int:
    """Returns the level of CIPO, which floats low: that looks like a flash that is ready."""
    s = part.state[0]
    s.waking -= s.waking > 0
    if s.busy:
        s.busy -= 1
        if not s.busy:
            _work(part, 256)
            s.enabled = 0
    if selected and sck and not s.sck:
        s.bits, s.byte = s.bits + 1, (s.byte << 1 | copi) & 0xFF
        if s.bits % 8 == 0:
            _take_byte(part)
    elif selected and s.sck and not sck:
        s.cipo = s.sending >> (7 - s.bits % 8) & 1
    elif s.selected and not selected:
        _end_command(part)
        s.bits = s.opcode = s.address = s.sending = s.cipo = 0
    s.selected, s.sck = selected, sck
    return s.cipo


@njit(_nrt=False)
def _take_byte(part: _Part) -> None:
    s, count = part.state[0], part.state[0].bits // 8
    if count == 1:
        deaf = s.waking or (s.asleep and s.byte != _RELEASE) or (s.busy and s.byte != _STATUS)
        s.opcode = 0 if deaf else s.byte
        s.ignored += 1 if deaf else 0
        if s.opcode == _PROGRAM:
            for place in range(_PAGE):
                part.page[place] = 0xFF
    elif count <= 4:
        s.address = s.address << 8 | s.byte
    elif s.opcode == _PROGRAM:
        part.page[(s.address + count - 5) % _PAGE] = s.byte  # it wraps within the page
    if s.opcode == _STATUS:
        s.sending = (s.busy > 0) | s.enabled << 1
    elif s.opcode == _READ and count >= 4:
        s.sending = part.cells[(s.address + count - 4) % SIZE]


@njit(_nrt=False)
def _end_command(part: _Part) -> None:
    """Anything that changes the flash must end with a whole byte."""
    s = part.state[0]
    if s.opcode == _PROGRAM or s.opcode == _ERASE:
        erasing = s.opcode == _ERASE
        complete = s.bits == 32 if erasing else s.bits > 32 and s.bits % 8 == 0
        if not (complete and s.enabled):
            s.ignored += 1
        elif not s.protected:
            s.job, s.job_address = s.opcode, s.address
            s.busy = s.erase_cycles if erasing else s.program_cycles
            part.erases[s.address // _SECTOR] += erasing
            # Often none or all of the bits, and otherwise any share of them.
            _work(part, min(max(_random(part) * 3 // 2 - 64, 0), 256))
    elif s.bits == 8 and (s.opcode == _ENABLE or s.opcode == _DISABLE):
        s.enabled = s.opcode == _ENABLE
    elif s.bits == 8 and s.opcode == _POWER_DOWN:
        s.asleep = 1
    elif s.opcode == _RELEASE and s.asleep:
        s.asleep, s.waking = 0, s.wake_cycles


@njit(_nrt=False)
def _work(part: _Part, share: int) -> None:
    """Carry out the job on `share` of every 256 bits. Programming only ever clears them."""
    s = part.state[0]
    size = _SECTOR if s.job == _ERASE else _PAGE
    start = s.job_address // size * size
    for place in range(size):
        reached = 0
        for bit in range(8):
            reached |= (share == 256 or _random(part) < share) << bit
        if s.job == _ERASE:
            part.cells[start + place] |= reached
        else:
            part.cells[start + place] &= part.page[place] | (0xFF ^ reached)


@njit(_nrt=False)
def _random(part: _Part) -> int:
    """A byte, from Knuth's 64-bit linear congruential generator."""
    s = part.state[0]
    s.random = s.random * 6364136223846793005 + 1442695040888963407
    return s.random >> 56 & 0xFF
