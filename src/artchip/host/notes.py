"""The descriptions in a board's flash, which give its nodes their names and scaling."""

import zlib
from functools import cached_property
from typing import Any

import numpy as np

from artchip.data.schema import Schema
from artchip.errors import InputError
from artchip.host.names import Names, StampedNames
from artchip.host.serial_link import SerialLink
from artchip.host.session import Request
from artchip.hw.flash.contents import NOTE_HEADER, described, description, note_bytes
from artchip.hw.flash.layout import (
    ADDRESS_BITS,
    BUILT_IN,
    NOTE_BYTES,
    SECTOR,
    UNMARKED,
    Layout,
    entry_layout,
)
from artchip.hw.image import Image
from artchip.hw.link_protocol import KEPT_BYTES, SET_MARK, TAUGHT_MARK, LinkOp
from artchip.hw.messages import Device
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.labels import Labels

_ADDRESS_BYTES = ADDRESS_BITS // 8
_CHUNK = KEPT_BYTES // 2  # fits a kept reply, and never crosses a page


class Notes(StampedNames):
    """Each description is written once, to a note that no save refers to, and then marked.

    Where the flash will not take one, the nodes stay unmarked and only the stamp is left.
    """

    def __init__(self, link: SerialLink, layout: Layout) -> None:
        super().__init__(link)
        self._layout = layout

    @property
    def taught(self) -> bool:
        return bool(self._mark() & TAUGHT_MARK)

    def check_loadable(self, model: BoxEstimator) -> None:
        built = self._built_in
        if built is None or built.front_end_ is None:
            return
        same_range = np.array_equal(built.input_range_, model.input_range_)
        if built.front_end_ != model.front_end_ or not same_range:
            raise InputError(
                "the board's front end was built for other features or another input range; "
                "leave out --device, and then build the new model for the board"
            )

    @cached_property
    def _built_in(self) -> Any:
        return self._described(BUILT_IN)

    def record(self, model: BoxEstimator, afresh: bool) -> None:
        super().record(model, afresh)
        try:
            mark = self._keep(note_bytes(self._layout, description(model)))
        except InputError:  # too long, or its labels fit no file, which only matters to a save
            mark = UNMARKED
        self._mark(SET_MARK | mark)

    def recall(self, model: BoxEstimator, image: Image) -> tuple[BoxEstimator, Labels]:
        stamped, own = super().recall(model, image), self.described()
        return stamped if own is None else (own, own.coding_.labels)

    def described(self) -> Any:
        mark = self._mark() & UNMARKED
        return None if mark == UNMARKED else self._described(mark)

    def _described(self, mark: int) -> Any:
        address = self._layout.note(mark)
        length = NOTE_HEADER.unpack(self._read_flash(address, NOTE_HEADER.size))[0]
        size = NOTE_HEADER.size + length * (length <= NOTE_BYTES)
        model = described(self._layout, self._read_flash(address, size))
        if model is not None and "data" in model.metadata_:
            Schema.of(model).store(model)  # the command line keeps feature names only there
        return model

    def _keep(self, note: bytes) -> int:
        """The mark of a description that holds `note`, written now if need be."""
        layout, marks = self._layout, range(BUILT_IN, UNMARKED)
        for mark in marks:
            if self._holds(mark, note[: NOTE_HEADER.size]) and self._holds(mark, note):
                return mark
        field, size = entry_layout(layout.spec)["mark"], entry_layout(layout.spec).size
        heads = (self._read_flash(layout.slot(slot), 2) for slot in range(layout.slots))
        used = {int.from_bytes(head) >> 16 - size + field.offset & UNMARKED for head in heads}
        free = sorted(set(marks) - used - {BUILT_IN, self._mark() & UNMARKED})
        mark = free[zlib.crc32(note) % len(free)]  # which spreads the wear
        start = layout.note(mark)
        sectors = {start + at: b"" for at in range(0, len(note), SECTOR)}
        self._access(LinkOp.ERASE_NOTE, sectors)
        chunks = {start + at: note[at : at + _CHUNK] for at in range(0, len(note), _CHUNK)}
        self._access(LinkOp.WRITE_NOTE, chunks)
        return mark if self._holds(mark, note) else UNMARKED

    def _holds(self, mark: int, content: bytes) -> bool:
        return self._read_flash(self._layout.note(mark), len(content)) == content

    def _mark(self, byte: int = 0) -> int:
        return self._link.exchange([Request(LinkOp.MARK, bytes([byte]), 1)])[0][0]

    def _read_flash(self, address: int, size: int) -> bytes:
        chunks = {address + at: bytes(min(_CHUNK, size - at)) for at in range(0, size, _CHUNK)}
        return self._access(LinkOp.READ_FLASH, chunks)

    def _access(self, op: LinkOp, by_address: dict[int, bytes]) -> bytes:
        bodies = [at.to_bytes(_ADDRESS_BYTES) + content for at, content in by_address.items()]
        replies = self._link.exchange([Request(op, body, len(body)) for body in bodies])
        return b"".join(reply[_ADDRESS_BYTES:] for reply in replies)


def names_on(device: Device) -> Names:
    """The best record of names that this device can keep."""
    if not isinstance(device, SerialLink):
        return Names()
    layout = device.identity.flash
    return Notes(device, layout) if layout else StampedNames(device)
