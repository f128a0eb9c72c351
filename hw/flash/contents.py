"""The bytes in the flash, as a host makes them: saves, descriptions and the built-in model."""

import struct
import zlib
from dataclasses import astuple, dataclass, replace
from typing import Any, Self

import numpy as np

from artchip.errors import InputError
from artchip.hw import messages
from artchip.hw.flash.layout import (
    BUILT_IN,
    CRC_BITS,
    NOTE_BYTES,
    Layout,
    Region,
    entry_layout,
    part_bits,
)
from artchip.hw.image import Image
from artchip.hw.link.bits import bits_of
from artchip.hw.link.identity import spec_json
from artchip.hw.spec import CoreSpec
from artchip.hw.transfers import split_commands
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.io.file import loads
from artchip.model.io.schema import text_of

NOTE_HEADER = struct.Struct("<II")  # the length and the checksum of what follows


def save_bytes(layout: Layout, image: Image, mark: int, lap: int = 0) -> bytes:
    """What the store writes for a core that holds `image`: the commands that would load it."""
    transfers, last = split_commands(layout.spec, messages.sealed(image))
    columns = transfers.columns() | {"last": last, "mark": mark + 0 * last, "lap": lap + 0 * last}
    entries = np.hstack([bits_of(columns[name], x.width) for name, x in entry_layout(layout.spec)])
    stored = np.roll(last, 1)[:, None] | (np.arange(entries.shape[1]) < part_bits(layout.spec))
    bits = entries[:, ::-1][stored[:, ::-1]]
    bits = np.pad(bits, (0, CRC_BITS - len(bits) % CRC_BITS))
    # zlib takes the lowest bit of each byte first, and the flash the highest.
    check = zlib.crc32(np.packbits(bits, bitorder="little").tobytes(), layout.seed)
    return np.packbits(np.append(bits, check >> np.arange(CRC_BITS) & 1)).tobytes()


def description(model: BoxEstimator) -> bytes:
    """A model's file with no nodes, compressed: its names, scaling and settings."""
    text = text_of(model.with_nodes([], [], model.coding_.labels).to_record())
    packed = zlib.compress(text.encode(), 9)
    if len(packed) > NOTE_BYTES - NOTE_HEADER.size:
        raise InputError(
            f"the model's names, scaling and metadata take {len(packed):,} bytes, and a board "
            f"keeps {NOTE_BYTES - NOTE_HEADER.size:,}; shorten the names or the metadata"
        )
    return packed


def note_bytes(layout: Layout, packed: bytes) -> bytes:
    return NOTE_HEADER.pack(len(packed), zlib.crc32(packed, layout.seed)) + packed


def described(layout: Layout, note: bytes) -> Any:
    """The model in a note, or None if the note is damaged or another build's."""
    packed = note[NOTE_HEADER.size :]
    if not packed or note != note_bytes(layout, packed):
        return None
    return loads(zlib.decompress(packed), "the description on the board")


@dataclass(frozen=True)
class BuiltIn:
    """A build's layout, and what its programmer must write to the flash at `address`."""

    layout: Layout
    content: bytes

    @classmethod
    def of(cls, model: BoxEstimator, spec: CoreSpec, region: Region) -> Self:
        """The same model and core give the same build, which then finds its old saves."""
        image, packed = Image.of(model, spec), description(model)
        nameless = Layout(spec, region, 0)
        identity = [spec_json(spec), repr(astuple(region)).encode(), zlib.decompress(packed)]
        build = zlib.crc32(b"".join([*identity, save_bytes(nameless, image, BUILT_IN)[:-4]]))
        layout = replace(nameless, build=build)
        nodes = save_bytes(layout, image, BUILT_IN).ljust(layout.slot_bytes, b"\xff")
        return cls(layout, nodes + note_bytes(layout, packed))

    @property
    def address(self) -> int:
        return self.layout.built_in
