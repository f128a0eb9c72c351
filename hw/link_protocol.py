"""The serial link's frames: the one definition behind gateware, driver and docs/protocol.md.

A request is a header and a run of equal-sized records, one a command. Its reply echoes the header,
gives a status and the sequence number that the chip expects, and then one record a result.
"""

import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum, IntFlag

from amaranth.lib import data

from artchip.hw.commands import IN_PARTS, Op, command_layout, result_layout
from artchip.hw.link.identity import Identity
from artchip.hw.spec import CoreSpec, ceil_div
from artchip.hw.timing import classify_latency

DEFAULT_BAUD = 1_000_000
LINE_BITS = 10  # a start bit, eight data bits and a stop bit

# PPP's framing and 32-bit checksum (RFC 1662).
FLAG, ESCAPE, FLIP = 0x7E, 0x7D, 0x20
CRC_BYTES = 4

WINDOW = 4  # the most requests that may await their replies, and the replies that the chip keeps
KEPT_BYTES = 64  # the room for each kept reply
SEQUENCES = 256
BURST = 64
STAMP_BYTES = 16
SET_MARK, TAUGHT_MARK = 0x80, 0x10  # bits of a MARK and of its answer
VALUE_BITS = 32  # a threshold on the line

# The opcode; the session, which is 0 only at power-up; the epoch, which the host changes whenever
# it abandons requests; and the sequence number.
HEADER = struct.Struct("4B")
STATUS_BYTES = 2  # the status, and the expected sequence number


class LinkOp(IntEnum):
    """Opcodes that the link handles. The others below 32 go to the core."""

    SYNC = 17
    OPEN = 18
    TIME = 32
    BURST = 33
    STAMP = 34
    READ_FLASH = 40
    WRITE_NOTE = 41
    ERASE_NOTE = 42
    MARK = 43


class Flags(IntFlag):
    """The hello's first byte. Power-up, LOAD, CLEAR and REVERT reset both."""

    TAUGHT = 1  # the link has carried a LEARN or a FORGET
    STAMPED = 2  # the link has carried a STAMP


class LinkStatus(IntEnum):
    DONE = 0
    OUT_OF_TURN = 1
    INTERRUPTED = 2
    SESSION_MISMATCH = 3
    UNKNOWN = 4


MEANINGS = {
    LinkOp: {
        "SYNC": "Take up the header's epoch, if its session is the chip's. Gives the hello.",
        "OPEN": "Take up the header's session and epoch. Gives the hello.",
        "TIME": "CLASSIFY a sample made of one repeated transfer, and give the `cycles` it took.",
        "BURST": f"The same, {BURST} times back to back.",
        "STAMP": f"Keep the request's {STAMP_BYTES} bytes, and give them in each hello.",
        "READ_FLASH": "Three address bytes, the highest first, and then a byte for each to read.",
        "WRITE_NOTE": "Three address bytes, and then bytes to program within one page.",
        "ERASE_NOTE": "Three address bytes, which name a sector.",
        "MARK": "A byte, whose top bit sets the mark to its lowest four. Gives the mark and, "
        "above it, whether the nodes hold a lesson or came from a save.",
    },
    LinkStatus: {
        "DONE": "Carried out, now or before. The results follow.",
        "OUT_OF_TURN": "An earlier request is missing. Nothing changed.",
        "INTERRUPTED": "A reset cut this request short. Nothing new runs until the epoch changes.",
        "SESSION_MISMATCH": "The session or epoch is not the chip's. Nothing changed.",
        "UNKNOWN": "The link has no such opcode. Nothing changed.",
    },
}

# Only a chip with a flash store has these. Each byte of a request is answered by one.
FLASH_OPS = (LinkOp.READ_FLASH, LinkOp.WRITE_NOTE, LinkOp.ERASE_NOTE, LinkOp.MARK)
TIMED = (LinkOp.TIME, LinkOp.BURST)
# These change nothing and can have long replies, so a repeated request simply runs again.
QUERIES = (Op.CLASSIFY, Op.READ)
# Only these have records of their own. Any other opcode carries every field.
TRIMMED = (Op.CLASSIFY, Op.LEARN, Op.READ, Op.WRITE, *TIMED)


@dataclass(frozen=True)
class Record:
    """Fields packed from bit 0, then the `data` of each transfer, padded to a whole byte."""

    fields: dict[str, int]
    data_bits: int = 0
    transfers: int = 1

    @property
    def size(self) -> int:
        return ceil_div(sum(self.fields.values()) + self.transfers * self.data_bits, 8)


def request_record(spec: CoreSpec, op: int) -> Record:
    every = _fields(command_layout(spec))
    codes = spec.port_features * spec.format.bits
    trimmed: dict[int, tuple[list[str], int]] = {
        Op.CLASSIFY: ([], codes),
        Op.LEARN: (["label"], codes),
        Op.READ: (["label", "node"], 0),
        Op.WRITE: ([*every], _weight_bits(spec)),
    } | dict.fromkeys(TIMED, ([], codes))
    names, data_bits = trimmed.get(op, ([*every], VALUE_BITS))
    transfers = spec.transfers if op in IN_PARTS else 1
    return Record({name: every[name] for name in names}, data_bits, transfers)


def reply_record(spec: CoreSpec, op: int) -> Record:
    every = _fields(result_layout(spec))
    if op in TIMED:
        return Record({"cycles": (2 * BURST * classify_latency(spec, spec.rows)).bit_length()})
    trimmed: dict[int, list[str]] = {
        Op.CLASSIFY: [name for name in every if name != "state"],
        Op.LEARN: ["status", "node"],
        Op.READ: [name for name in every if name not in ("familiar", "overlap", "distance")],
        Op.WRITE: ["status"],
    }
    fields = {name: every[name] for name in trimmed.get(op, every)}
    return Record(fields, _weight_bits(spec), spec.transfers) if op == Op.READ else Record(fields)


def _fields(layout: data.StructLayout) -> dict[str, int]:
    """The header gives `op`, and a record's place gives `last`."""
    return {
        name: field.width
        for name, field in layout
        if field.width and name not in ("op", "last", "data")
    }


def _weight_bits(spec: CoreSpec) -> int:
    return 2 * spec.port_features * spec.format.weight_bits


def slot_bytes(spec: CoreSpec) -> int:
    """The room for one request with its checksum. A WRITE is the longest."""
    request = HEADER.size + request_record(spec, Op.WRITE).size + CRC_BYTES
    return 1 << (max(128, request) - 1).bit_length()


def window(spec: CoreSpec) -> int:
    """The requests that the chip has room for: fewer where they are long, to spare its RAM."""
    return min(WINDOW, ceil_div(1024, slot_bytes(spec)))


def ram_depths(spec: CoreSpec) -> tuple[int, int]:
    """The link's two 8-bit RAMs: for requests, and for the kept replies and the hello."""
    kept = WINDOW * KEPT_BYTES + STAMP_BYTES + len(Identity(spec, 1).to_bytes())
    return window(spec) * slot_bytes(spec), 1 << (kept - 1).bit_length()


def ram_bits(spec: CoreSpec) -> int:
    return 8 * sum(ram_depths(spec))


def frame_records(spec: CoreSpec, op: int) -> int:
    """The most commands in one request."""
    room = slot_bytes(spec) if op in QUERIES else KEPT_BYTES
    requests = (slot_bytes(spec) - HEADER.size - CRC_BYTES) // request_record(spec, op).size
    return min(requests, room // reply_record(spec, op).size)


def link_rate(spec: CoreSpec, baud: int, op: int) -> float:
    """The samples a second that the line allows, in full frames with no byte escaped."""
    records, framing = frame_records(spec, op), 2 + HEADER.size + CRC_BYTES
    down = framing + records * request_record(spec, op).size
    up = framing + STATUS_BYTES + records * reply_record(spec, op).size
    return records * baud / (LINE_BITS * (max(down, up) if window(spec) > 1 else down + up))


_FLAG = bytes([FLAG])
_ESCAPED = [(bytes([byte]), bytes([ESCAPE, byte ^ FLIP])) for byte in (ESCAPE, FLAG)]


def framed(content: bytes) -> bytes:
    """`content` as it crosses the line."""
    line = content + zlib.crc32(content).to_bytes(CRC_BYTES, "little")
    for plain, escaped in _ESCAPED:
        line = line.replace(plain, escaped)
    return _FLAG + line + _FLAG


def unframed(line: bytes) -> tuple[list[bytes], bytes]:
    """The content of each intact frame in `line`, and the bytes after its last flag."""
    *pieces, rest = line.split(_FLAG)
    contents = []
    for piece in filter(None, pieces):
        for plain, escaped in reversed(_ESCAPED):
            piece = piece.replace(escaped, plain)
        content, check = piece[:-CRC_BYTES], piece[-CRC_BYTES:]
        if len(content) >= HEADER.size and zlib.crc32(content) == int.from_bytes(check, "little"):
            contents.append(content)
    return contents, rest
