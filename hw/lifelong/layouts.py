"""The records that pass between a lifelong core's own blocks."""

from amaranth.lib.data import StructLayout

from artchip.hw.spec import CoreSpec
from artchip.model.lifelong.state import WIDTHS

STATE = StructLayout(WIDTHS._asdict())
# What the rule asks of a class's count of nodes.
STANDING = StructLayout(
    dict.fromkeys(("several", "under_half", "over_half", "under_share", "over_share"), 1)
)


def entry(spec: CoreSpec) -> StructLayout:
    """A node's line in the ledger."""
    return StructLayout({"state": STATE, "label": spec.label_bits})


def mark(spec: CoreSpec) -> StructLayout:
    """The part of a ledger entry that a scan needs, and so lies in the node's lane too."""
    return StructLayout({"worth": WIDTHS.worth, "label": spec.label_bits})


def posting(spec: CoreSpec) -> StructLayout:
    """A new entry for node `number`."""
    return StructLayout({"number": spec.number_bits, "entry": entry(spec)})


def contender(spec: CoreSpec) -> StructLayout:
    """The best of some nodes. `absent` says that there were none."""
    return StructLayout(
        {
            "cost": spec.overlap_bits + spec.format.shift,
            "absent": 1,
            "number": spec.number_bits,
            "distance": spec.overlap_bits,
            "label": spec.label_bits,
        }
    )


def victim(spec: CoreSpec) -> StructLayout:
    """The least worthy node of a class. Its `cost` is its worth."""
    return StructLayout({"cost": WIDTHS.worth, "absent": 1, "number": spec.number_bits})


def finds(spec: CoreSpec) -> StructLayout:
    """What one scan finds for a LEARN: P, Q, and the least worthy node of the donor class."""
    return StructLayout({"own": contender(spec), "rival": contender(spec), "victim": victim(spec)})


def step(spec: CoreSpec) -> StructLayout:
    """Node `source`, moved by two shifts towards the sample or away, becomes node `number`."""
    shift = range(11)
    numbers = dict.fromkeys(("source", "number"), spec.number_bits)
    return StructLayout({**numbers, "outward": shift, "inward": shift, "repels": 1})
