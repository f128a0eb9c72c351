"""The serial link's frames: the one definition behind gateware, driver and docs/protocol.md.

A request is a header and a run of equal-sized records, one a command. Its reply echoes the header,
gives a verdict and the sequence number that the chip expects, and then one record a result.
"""

import struct
import zlib
from enum import IntEnum

from artchip.hw.commands import Op, result_layout
from artchip.hw.spec import CoreSpec, ceil_div

VERSION = 1
DEFAULT_BAUD = 1_000_000
LINE_BITS = 10  # a start bit, eight data bits and a stop bit

# PPP's framing and 32-bit checksum (RFC 1662).
FLAG, ESCAPE, FLIP = 0x7E, 0x7D, 0x20
CRC_POLYNOMIAL, CRC_RESIDUE, CRC_BYTES = 0xEDB88320, 0xDEBB20E3, 4

WINDOW = 4  # requests that may await their replies, and replies that the chip keeps
SEQUENCES = 256
BURST = 64
CYCLE_BYTES = 4

# The opcode; the session, which is 0 only at power-up; the epoch, which the host changes whenever
# it abandons requests; and the sequence number.
HEADER = struct.Struct("4B")
VERDICT_BYTES = 2  # the verdict, and the expected sequence number


class LinkOp(IntEnum):
    """Opcodes that the link handles. Those below 16 are the core's."""

    BURST = 16
    SYNC = 17
    OPEN = 18


class Verdict(IntEnum):
    DONE = 0
    OUT_OF_TURN = 1
    TORN = 2
    STRANGER = 3
    UNKNOWN = 4


MEANINGS = {
    LinkOp: {
        "BURST": f"CLASSIFY each sample {BURST} times back to back, and give the last result.",
        "SYNC": "Take up the header's epoch, if its session is the chip's. Gives the greeting.",
        "OPEN": "Take up the header's session and epoch. Gives the greeting.",
    },
    Verdict: {
        "DONE": "Carried out, now or before. The results follow.",
        "OUT_OF_TURN": "An earlier request is missing. Nothing changed.",
        "TORN": "A reset cut this request short. Nothing new runs until the epoch changes.",
        "STRANGER": "The session or epoch is not the chip's. Nothing changed.",
        "UNKNOWN": "The link has no such opcode. Nothing changed.",
    },
}

# A reply's record is the core's result, cut after the byte that ends this field.
_LAST_FIELD: dict[int, str] = {
    Op.CLASSIFY: "overlap",
    Op.LEARN: "node",
    Op.READ: "data",
    Op.COUNT: "node",
    Op.GET_VIGILANCE: "overlap",
    Op.GET_LEVEL: "overlap",
    LinkOp.BURST: "overlap",
}
CORE_OPS = range(LinkOp.BURST)


def request_fields(spec: CoreSpec, op: int) -> dict[str, int]:
    """The command fields in a request's record, in order, and the little-endian bytes of each."""
    label, node = {"label": spec.label_bits}, {"node": spec.count_bits}
    sample, threshold = {"data": spec.sample_bits}, {"data": spec.overlap_bits}
    fields: dict[int, dict[str, int]] = {
        Op.CLASSIFY: sample,
        Op.LEARN: label | sample,
        Op.READ: label | node,
        Op.WRITE: label | node | {"data": spec.node_bits},
        Op.COUNT: label,
        Op.SET_VIGILANCE: threshold,
        Op.SET_LEVEL: threshold,
        LinkOp.BURST: sample,
    }
    return {name: ceil_div(bits, 8) for name, bits in fields.get(op, {}).items()}


def reply_fields(spec: CoreSpec, op: int) -> dict[str, range]:
    """The result fields in a reply's record, and the bits that each lies in."""
    layout = result_layout(spec)
    last = layout[_LAST_FIELD.get(op, "status")].offset
    return {name: range(f.offset, f.offset + f.width) for name, f in layout if f.offset <= last}


def request_bytes(spec: CoreSpec, op: int) -> int:
    return sum(request_fields(spec, op).values())


def reply_bytes(spec: CoreSpec, op: int) -> int:
    return ceil_div(max(bits.stop for bits in reply_fields(spec, op).values()), 8)


def slot_bytes(spec: CoreSpec) -> int:
    """The room for one request with its checksum, and for one reply's records."""
    request = HEADER.size + max(request_bytes(spec, op) for op in CORE_OPS) + CRC_BYTES
    return 1 << (max(128, request, reply_bytes(spec, Op.READ)) - 1).bit_length()


def ram_bits(spec: CoreSpec) -> int:
    """The link's two block RAMs together. Each is `WINDOW * slot_bytes(spec)` deep and 8 wide."""
    return 2 * WINDOW * slot_bytes(spec) * 8


def frame_records(spec: CoreSpec, op: int) -> int:
    """The most commands in one request. An opcode that takes no bytes runs once."""
    slot, size = slot_bytes(spec), request_bytes(spec, op)
    if not size or op == LinkOp.BURST:  # a burst is long enough by itself
        return 1
    return min((slot - HEADER.size - CRC_BYTES) // size, slot // reply_bytes(spec, op))


def link_rate(spec: CoreSpec, baud: int, op: int) -> float:
    """The samples a second that the line allows, in full frames with no byte escaped."""
    records = frame_records(spec, op)
    body = max(records * request_bytes(spec, op), VERDICT_BYTES + records * reply_bytes(spec, op))
    return records * baud / (LINE_BITS * (2 + HEADER.size + body + CRC_BYTES))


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
