"""Where things lie in the flash: the one definition behind gateware, driver and docs/flash.md."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property

from amaranth.lib import data

from artchip.errors import InputError
from artchip.hw.commands import command_layout
from artchip.hw.spec import CoreSpec, ceil_div

VERSION = 1
PAGE, SECTOR, BLOCK = 1 << 8, 1 << 12, 1 << 16  # what one command programs, erases or bulk erases
ADDRESS_BITS = 24
CRC_BITS = 32

# A mark says which description the nodes go with: the built-in one, a note, or none.
MARK_BITS = 4
BUILT_IN, UNMARKED = 0, (1 << MARK_BITS) - 1
NOTE_BYTES = 1 << 15
NOTES_BYTES = NOTE_BYTES << MARK_BITS

_SETTINGS = 6  # the most commands in a save that are not WRITEs
_ERASE_SECONDS, _PROGRAM_SECONDS = 0.4, 0.003  # the longest for a sector and a page


def entry_layout(spec: CoreSpec) -> data.StructLayout:
    """One stored transfer, whose highest bit comes first.

    After a transfer that is not `last`, only `last` and `data` are stored.
    """
    command = command_layout(spec)
    fields = {name: command[name].width for name in ("data", "last", "state", "node", "label")}
    return data.StructLayout(fields | {"mark": MARK_BITS, "lap": 1, "op": command["op"].width})


def part_bits(spec: CoreSpec) -> int:
    return entry_layout(spec)["state"].offset


@dataclass(frozen=True)
class Region:
    """The bytes of a flash that a store may use. They must be clear of the bitstream."""

    start: int
    size: int

    def __post_init__(self) -> None:
        if self.start % NOTES_BYTES or not 0 <= self.start <= (1 << ADDRESS_BITS) - self.size:
            raise InputError(
                f"a flash region must start at a multiple of {NOTES_BYTES:#x} and end within "
                f"{1 << ADDRESS_BITS:#x}, not run from {self.start:#x} for {self.size:#x} bytes"
            )


@dataclass(frozen=True)
class Layout:
    """The notes, then the built-in model with its description, then a ring of slots for saves.

    `build` enters every checksum, so that what another build wrote reads as damaged.
    """

    spec: CoreSpec
    region: Region
    build: int

    def __post_init__(self) -> None:
        if not self.slots:
            raise InputError(
                f"two saves of {self.slot_bytes // 1024:,} KiB and the built-in model do not fit "
                f"{self.region.size // 1024:,} KiB of flash; use fewer nodes, features or bits"
            )

    @cached_property
    def slot_bytes(self) -> int:
        spec, whole = self.spec, entry_layout(self.spec).size
        node = whole + (spec.transfers - 1) * part_bits(spec)
        bits = spec.capacity * node + _SETTINGS * whole + 2 * CRC_BITS
        return max(SECTOR, 1 << (ceil_div(bits, 8) - 1).bit_length())

    @property
    def built_in(self) -> int:
        return self._aligned(self.region.start + NOTES_BYTES)

    @property
    def slots(self) -> int:
        room = self.region.start + self.region.size - self.slot(0)
        return next((count for count in (8, 4, 2) if count * self.slot_bytes <= room), 0)

    def slot(self, index: int) -> int:
        return self._aligned(self.note(BUILT_IN) + NOTE_BYTES) + index * self.slot_bytes

    def note(self, mark: int) -> int:
        if mark == BUILT_IN:
            return self.built_in + self.slot_bytes
        return self.region.start + mark * NOTE_BYTES

    @property
    def seed(self) -> int:
        """Where each checksum starts."""
        return zlib.crc32(struct.pack("<II", VERSION, self.build))

    def worst_seconds(self, bit_seconds: float) -> float:
        """The longest that the store keeps a command waiting, at power-up or in a save."""
        busy = _ERASE_SECONDS / SECTOR + _PROGRAM_SECONDS / PAGE
        return self.slot_bytes * (busy + 8 * (self.slots + 2) * bit_seconds)

    def _aligned(self, address: int) -> int:
        """Programmers erase whole blocks, so the built-in model shares none."""
        step = max(BLOCK, self.slot_bytes)
        return ceil_div(address, step) * step
