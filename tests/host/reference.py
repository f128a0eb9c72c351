"""Write the tables of docs/protocol.md from their definition: python -m tests.host.reference"""

from pathlib import Path

from artchip.hw import commands
from artchip.hw import link_protocol as protocol
from artchip.hw.commands import Op, Status
from artchip.hw.link import identity as link_identity
from artchip.hw.link_protocol import LinkOp, Verdict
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
    return table(["Code", "Name", "Meaning"], rows)


def record(op):
    request = [f"`{name}` {size}" for name, size in protocol.request_fields(EXAMPLE, op).items()]
    reply = [f"`{name}` {len(bits)}" for name, bits in protocol.reply_fields(EXAMPLE, op).items()]
    rate = protocol.link_rate(EXAMPLE, protocol.DEFAULT_BAUD, op)
    sizes = protocol.frame_records(EXAMPLE, op), f"{rate:,.0f}"
    return [f"`{op.name}`", ", ".join(request) or "none", ", ".join(reply), *sizes]


def page():
    header = ["Opcode", "Request, bytes", "Reply, bits", "A frame", "A second"]
    identity = [[f"`{name}`", f"`{code}`"] for name, code in link_identity.FIELDS.items()]
    sections = {
        "Opcodes": meanings(Op, LinkOp),
        "Verdicts": meanings(Verdict),
        "Statuses": meanings(Status),
        "Records": "For 1,024 nodes of six 8-bit features in 20 classes, at the default "
        f"{protocol.DEFAULT_BAUD:,} baud.\n\n" + table(header, map(record, [*Op, LinkOp.BURST])),
        "Identity": f"Version {protocol.VERSION}. Types are those of Python's `struct`.\n\n"
        + table(["Field", "Type"], [*identity, ["each stack's depth, less one", "`H`"]]),
    }
    tables = "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())
    return PAGE.read_text(encoding="utf-8").split(MARKER)[0] + MARKER + tables


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
