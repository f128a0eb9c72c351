"""Write the tables of docs/protocol.md from their definition: python -m tests.host.reference"""

from dataclasses import fields
from pathlib import Path

from artchip.hw import commands
from artchip.hw import link_protocol as protocol
from artchip.hw.commands import Op, Status
from artchip.hw.link.identity import Identity
from artchip.hw.link_protocol import LinkOp, LinkStatus
from artchip.hw.spec import CoreSpec
from artchip.model.format import Format
from artchip.model.rules import Rules
from bench.common import table

PAGE = Path(__file__).parents[2] / "docs" / "protocol.md"
MARKER = "<!-- Below here: python -m tests.host.reference -->\n"
EXAMPLE = CoreSpec(Format(6, 8, 0, 0.001, 1.0), Rules(), "tags", (1024,), classes=20, lanes=4)
MEANINGS = commands.MEANINGS | protocol.MEANINGS


def meanings(*kinds):
    rows = [[x.value, f"`{x.name}`", MEANINGS[kind][x.name]] for kind in kinds for x in kind]
    return table(["Number", "Name", "Meaning"], rows)


def shown(record):
    fields = record.fields | {"data": record.data_bits}
    return ", ".join(f"`{name}` {bits}" for name, bits in fields.items() if bits)


def row(name, op):
    sides = protocol.request_record(EXAMPLE, op), protocol.reply_record(EXAMPLE, op)
    rate = protocol.link_rate(EXAMPLE, protocol.DEFAULT_BAUD, op)
    return [name, *map(shown, sides), protocol.frame_records(EXAMPLE, op), f"{rate:,.0f}"]


def names(kind):
    return ", ".join(f"`{field.name}`" for field in fields(kind))


def page():
    header = ["Opcode", "Request, bits", "Reply, bits", "A frame", "A second"]
    rows = [*(row(f"`{op.name}`", op) for op in protocol.TRIMMED), row("Any other", Op.COUNT)]
    spec = Identity(EXAMPLE, 1).to_bytes()[Identity.FIXED.size :].decode()
    sections = {
        "Opcodes": meanings(Op, LinkOp),
        "The link's statuses": meanings(LinkStatus),
        "The core's statuses": meanings(Status),
        "Records": "For 1,024 nodes of six 8-bit features in 20 classes, at the default "
        f"{protocol.DEFAULT_BAUD:,} baud.\n\n" + table(header, rows),
        "The spec": f"An array of {names(CoreSpec)}. The format is an array of {names(Format)}, "
        f"and the rules one of {names(Rules)}. For the core above:\n\n```json\n{spec}\n```",
    }
    tables = "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())
    return PAGE.read_text(encoding="utf-8").split(MARKER)[0] + MARKER + tables


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
