"""The registers and beats: the one definition behind gateware, header, testbench and docs."""

from enum import IntEnum

from amaranth.lib import data

from artchip.hw.spec import CoreSpec, ceil_div

WORD_BITS = 32
OKAY, SLVERR = 0, 2


class Register(IntEnum):
    """Byte offsets."""

    ID = 0x00
    COMMAND = 0x04
    LABEL = 0x08
    NODE = 0x0C
    STATUS = 0x10
    RESULT_LABEL = 0x14
    RESULT_NODE = 0x18
    RESULT_OVERLAP = 0x1C
    RESULT_DISTANCE = 0x20
    STATE = 0x24
    PART = 0x28
    NEXT = 0x2C
    IRQ_ENABLE = 0x30
    IRQ_PENDING = 0x34
    DATA = 0x40


# By the field of the result that each one shows.
RESULT_REGISTERS = {
    register.name.removeprefix("RESULT_").lower(): register
    for register in Register
    if register.name.startswith("RESULT_")
}
READ_ONLY = (Register.ID, Register.STATUS, *RESULT_REGISTERS.values())

_OUTCOME = {"status": data.Field(4, 0), "familiar": data.Field(1, 4)}
STATUS_WORD = data.FlexibleLayout(
    WORD_BITS, _OUTCOME | {"more": data.Field(1, 5), "busy": data.Field(1, 31)}
)
INTERRUPTS = data.StructLayout({"finished": 1, "unfamiliar": 1})
# Wide enough for the largest core, so that it is the same for all. TUSER carries the distance.
RESULT_BEAT = data.FlexibleLayout(
    64,
    _OUTCOME
    | {"label": data.Field(8, 8), "node": data.Field(16, 16), "overlap": data.Field(32, 32)},
)


def bit_range(field: data.Field) -> str:
    low, high = field.offset, field.offset + field.width - 1
    return f"{high}:{low}" if high > low else str(low)


def listed(layout: data.Layout) -> str:
    return ", ".join(f"`{name}` [{bit_range(field)}]" for name, field in layout)


REGISTER_MEANINGS = {
    "ID": "A checksum of the core's sizes, scaling and classes. The C header has the same number.",
    "COMMAND": "Writing an opcode starts that command on LABEL, NODE and DATA, and sets `busy`.",
    "LABEL": "The command's `label`.",
    "NODE": "The command's `node`.",
    "STATUS": f"{listed(STATUS_WORD)}. The result is ready once `busy` is 0.",
    **{register.name: f"The result's `{name}`." for name, register in RESULT_REGISTERS.items()},
    "STATE": "Lifelong cores only. The command's `state`, which each result replaces with its own.",
    "PART": "Part ports only. As COMMAND, for each part but the last: `busy` falls with no result.",
    "NEXT": "Part ports only. While `more`, a write fetches READ's next part, setting `busy`.",
    "IRQ_ENABLE": f"{listed(INTERRUPTS)}. `irq` is high while an enabled bit is pending.",
    "IRQ_PENDING": "The same bits, set by a result in these registers and by any classification "
    "that is not familiar. Writing 1 clears a bit.",
    "DATA": "The command's `data`, in as many words as it needs, lowest first. "
    "READ leaves the node's weights here.",
}


def registers(spec: CoreSpec) -> list[Register]:
    """Those that this core has."""
    parts = spec.transfers > 1
    optional = {Register.STATE: spec.state_bits, Register.PART: parts, Register.NEXT: parts}
    return [register for register in Register if optional.get(register, True)]


def data_words(spec: CoreSpec) -> int:
    """Of the DATA registers, which hold one transfer."""
    return ceil_div(spec.data_bits, WORD_BITS)


def address_bits(spec: CoreSpec) -> int:
    return (Register.DATA + 4 * data_words(spec) - 1).bit_length()


def code_bytes(spec: CoreSpec) -> int:
    """Each feature of a sample has whole bytes of TDATA to itself."""
    return ceil_div(spec.format.bits, 8)


def sample_user(spec: CoreSpec) -> data.StructLayout:
    """TUSER of a sample. All zeros classifies it."""
    return data.StructLayout({"learn": 1, "label": spec.label_bits})
