"""The two streams that every kind of core has."""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.opcodes import IN_PARTS, MEANINGS, Op, Status
from artchip.hw.spec import CoreSpec

__all__ = [
    "IN_PARTS",
    "MEANINGS",
    "Op",
    "Status",
    "command_layout",
    "core_signature",
    "result_layout",
]


def command_layout(spec: CoreSpec) -> data.StructLayout:
    """`data` holds `port_features` codes, or their lower weights and then the complements.

    The first is in the lowest bits. A field that a core lacks has no bits.
    """
    return data.StructLayout(
        {
            "op": Op,
            "label": spec.label_bits,
            "node": spec.count_bits,
            "state": spec.state_bits,
            "last": int(spec.transfers > 1),
            "data": spec.data_bits,
        }
    )


def result_layout(spec: CoreSpec) -> data.StructLayout:
    """Fields that a command does not give are zero, except `data`, which then means nothing."""
    return data.StructLayout(
        {
            "status": Status,
            "familiar": 1,
            "label": spec.label_bits,
            "node": spec.count_bits,
            "overlap": spec.overlap_bits,
            "distance": spec.overlap_bits,
            "state": spec.state_bits,
            "last": int(spec.transfers > 1),
            "data": spec.data_bits,
        }
    )


def core_signature(spec: CoreSpec) -> wiring.Signature:
    """Every command gets one result, in order.

    A command of `IN_PARTS` is `spec.transfers` transfers that differ only in `data`, and so is the
    result of a READ that succeeds. Any other is one. `last` marks the final transfer of each.
    """
    return wiring.Signature(
        {
            "command": In(stream.Signature(command_layout(spec))),
            "result": Out(stream.Signature(result_layout(spec))),
        }
    )
