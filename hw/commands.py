"""The core's commands and results: the one definition behind gateware, driver, header and docs."""

from enum import IntEnum

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.spec import CoreSpec


class Op(IntEnum):
    CLASSIFY = 0
    LEARN = 1
    READ = 2
    WRITE = 3
    CLEAR = 4
    LOAD = 5
    SEAL = 6
    COUNT = 7
    SET_VIGILANCE = 8
    GET_VIGILANCE = 9
    SET_LEVEL = 10
    GET_LEVEL = 11


class Status(IntEnum):
    OK = 0
    UPDATED = 1
    COMMITTED = 2
    FULL = 3
    EMPTY = 4
    BAD_OP = 5
    BAD_RANGE = 6
    LOADING = 7


MEANINGS = {
    Op: {
        "CLASSIFY": "Find the winner for the sample in `data`. Gives `label`, `node`, `overlap` "
        "and `familiar`.",
        "LEARN": "Learn the sample in `data` as class `label`. Gives `node`.",
        "READ": "Give the weights (`data`) and `label` of node `node`; with stacks, of that slot "
        "in stack `label`.",
        "WRITE": "Replace node `node`, or add it if `node` is the count, with the weights in "
        "`data` and class `label`.",
        "CLEAR": "Forget every node.",
        "LOAD": "Forget every node, and act as empty until SEAL or CLEAR.",
        "SEAL": "End a load, so that the nodes written since LOAD appear together.",
        "COUNT": "Give the number of nodes in `node`; with stacks, of those in stack `label`.",
        "SET_VIGILANCE": "Set the least overlap that passes vigilance, from low bits of `data`.",
        "GET_VIGILANCE": "Give that threshold in `overlap`.",
        "SET_LEVEL": "Set the least overlap that is familiar, from low bits of `data`.",
        "GET_LEVEL": "Give that threshold in `overlap`.",
    },
    Status: {
        "OK": "Done.",
        "UPDATED": "An existing node learned the sample.",
        "COMMITTED": "A new node was made for the sample.",
        "FULL": "A new node was needed and there is no room. Nothing changed.",
        "EMPTY": "There are no nodes to classify with or to read.",
        "BAD_OP": "This core has no such opcode. Nothing changed.",
        "BAD_RANGE": "A class, node, threshold or norm is out of range. Nothing changed.",
        "LOADING": "A load was begun and not sealed, so nothing can be learned.",
    },
}


def command_layout(spec: CoreSpec) -> data.StructLayout:
    """`data` holds a sample's M codes or a node's 2M weights, the first in the lowest bits."""
    return data.StructLayout(
        {"op": 4, "label": spec.label_bits, "node": spec.count_bits, "data": spec.node_bits}
    )


def result_layout(spec: CoreSpec) -> data.StructLayout:
    """Fields that a command does not give are zero, except `data`, which then means nothing."""
    return data.StructLayout(
        {
            "status": 3,
            "familiar": 1,
            "label": spec.label_bits,
            "node": spec.count_bits,
            "overlap": spec.overlap_bits,
            "data": spec.node_bits,
        }
    )


def core_signature(spec: CoreSpec) -> wiring.Signature:
    """Every command gets one result, in order."""
    return wiring.Signature(
        {
            "command": In(stream.Signature(command_layout(spec))),
            "result": Out(stream.Signature(result_layout(spec))),
        }
    )
