"""The AXI registers and beats: the one definition behind gateware, header, testbench and docs."""

from amaranth.lib import data, enum

from artchip.hw.spec import CoreSpec, ceil_div

WORD_BITS = 32
OKAY, SLVERR = 0, 2


class Register(enum.IntEnum):
    """Byte offsets."""

    ID = 0x00
    COMMAND = 0x04
    LABEL = 0x08
    NODE = 0x0C
    STATUS = 0x10
    RESULT_LABEL = 0x14
    RESULT_NODE = 0x18
    RESULT_OVERLAP = 0x1C
    DATA = 0x40


WRITABLE = (Register.COMMAND, Register.LABEL, Register.NODE, Register.DATA)

_STATUS, _FAMILIAR = data.Field(3, 0), data.Field(1, 4)
STATUS_WORD = data.FlexibleLayout(
    WORD_BITS, {"status": _STATUS, "familiar": _FAMILIAR, "busy": data.Field(1, 31)}
)
# Wide enough for the largest core, so that it is the same for all.
RESULT_BEAT = data.FlexibleLayout(
    64,
    {
        "status": _STATUS,
        "familiar": _FAMILIAR,
        "label": data.Field(8, 8),
        "node": data.Field(16, 16),
        "overlap": data.Field(32, 32),
    },
)


def bit_range(field: data.Field) -> str:
    low, high = field.offset, field.offset + field.width - 1
    return f"{high}:{low}" if high > low else str(low)


REGISTER_MEANINGS = {
    "ID": "A checksum of the core's sizes, scaling and classes. The C header has the same number.",
    "COMMAND": "Writing an opcode starts that command on LABEL, NODE and DATA, and sets `busy`.",
    "LABEL": "The command's `label`.",
    "NODE": "The command's `node`.",
    "STATUS": ", ".join(f"`{name}` [{bit_range(field)}]" for name, field in STATUS_WORD)
    + ". The result is ready once `busy` is 0.",
    "RESULT_LABEL": "The result's `label`.",
    "RESULT_NODE": "The result's `node`.",
    "RESULT_OVERLAP": "The result's `overlap`.",
    "DATA": "The command's `data`, in as many words as it needs, lowest first. "
    "READ leaves the node's weights here.",
}


def data_words(spec: CoreSpec) -> int:
    return ceil_div(spec.node_bits, WORD_BITS)


def address_bits(spec: CoreSpec) -> int:
    return (Register.DATA + 4 * data_words(spec) - 1).bit_length()


def code_bytes(spec: CoreSpec) -> int:
    """Each feature of a sample has whole bytes of TDATA to itself."""
    return ceil_div(spec.format.bits, 8)


def sample_user(spec: CoreSpec) -> data.StructLayout:
    """TUSER of a sample. All zeros classifies it."""
    return data.StructLayout({"learn": 1, "label": spec.label_bits})
