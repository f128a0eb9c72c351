"""The records that pass between a scanning core's blocks. A field that it lacks has no bits."""

from enum import IntEnum

from amaranth.lib.data import StructLayout

from artchip.hw.opcodes import Op
from artchip.hw.spec import ClassMemory, CoreSpec
from artchip.model.rules import Choice


class Action(IntEnum):
    """What the updater does to a node."""

    READ = 0  # one part, and the node's class
    MEASURE = 1  # only report whether the operand can be stored
    WRITE = 2
    UPDATE = 3
    COMMIT = 4
    MOVE = 5  # copy the node at `source`


def key_bits(spec: CoreSpec) -> int:
    """The width of `artchip.hw.choice.choice_key`."""
    if spec.rules.choice == Choice.WEBER:
        return (spec.format.alpha_q + 4 * spec.max_norm).bit_length()
    return spec.overlap_bits + spec.format.shift + 2


def operand_slots(spec: CoreSpec) -> int:
    """Samples that a folded core keeps: one arriving, and one for each stage of its row walk."""
    return 1 if spec.fold == 1 else 4 if spec.stacked else 2


def job(spec: CoreSpec) -> StructLayout:
    """A whole command. When folded, its sample or node is in `slot`, and `data` is a threshold."""
    return StructLayout(
        {
            "op": Op,
            "label": spec.label_bits,
            "node": spec.count_bits,
            "state": spec.state_bits,
            "slot": range(operand_slots(spec)),
            "data": spec.node_bits if spec.fold == 1 else spec.overlap_bits + 1,
        }
    )


def header(spec: CoreSpec) -> StructLayout:
    """What is stored with a node's weights. Only grouped nodes need their numbers."""
    return StructLayout(
        {
            "norm": spec.norm_bits,
            "label": spec.label_bits * (spec.class_memory == ClassMemory.TAGS),
            "number": spec.number_bits * spec.prune,
        }
    )


def candidate(spec: CoreSpec) -> StructLayout:
    """A node's response to a sample. A `weber` key holds the norm, which gives the distance."""
    return StructLayout(
        {
            "overlap": spec.overlap_bits,
            "key": key_bits(spec),
            "number": spec.number_bits,
            "label": spec.label_bits,
            "distance": spec.overlap_bits * (spec.rules.choice != Choice.WEBER),
        }
    )


def query(spec: CoreSpec) -> StructLayout:
    """Which nodes take part in a scan. All zeros admits every node."""
    return StructLayout(
        {
            "learn": spec.learning * 1,
            "label": spec.label_bits * spec.learning,
            "threshold": spec.threshold_bits * spec.learning,
            "pivoted": spec.pivots * 1,
            "above": spec.pivots * 1,
            "pivot": candidate(spec) if spec.pivots else 0,
        }
    )


def request(spec: CoreSpec) -> StructLayout:
    """One scan of the memory. Pruning skips the rows at a distance of `reach` or more."""
    return StructLayout(
        {
            "sample": spec.sample_bits * (spec.fold == 1),
            "slot": range(operand_slots(spec)),
            "query": query(spec),
            "reach": spec.threshold_bits * spec.prune,
        }
    )


def row(spec: CoreSpec) -> StructLayout:
    """One row of a scan. A scan with nothing to read still has one, with a `fill` of zero."""
    return StructLayout(
        {
            "request": request(spec),
            "row": spec.row_bits,
            "fill": range(spec.lanes + 1),
            "label": spec.label_bits,  # of its stack
            "number": spec.number_bits,  # of the node in lane 0
            "last": 1,
        }
    )


def winner(spec: CoreSpec) -> StructLayout:
    """The outcome of a scan."""
    advised = spec.prune and spec.learning
    return StructLayout(
        {
            "found": 1,
            "node": candidate(spec),
            "distance": spec.overlap_bits,
            "open_row": spec.row_bits * advised,  # where a new node would best go
            "hopeless": advised * 1,  # no node of the sample's class would pass a further scan
        }
    )


def place(spec: CoreSpec) -> StructLayout:
    """Where a node is stored, and what it is called."""
    return StructLayout(
        {
            "row": spec.row_bits,
            "lane": range(spec.lanes),
            "label": spec.label_bits,
            "number": spec.number_bits,
        }
    )


def find(spec: CoreSpec) -> StructLayout:
    """Node `number` of stack `label`, or with `append` the place for a new one."""
    return StructLayout(
        {
            "label": spec.label_bits,
            "number": spec.count_bits,
            "append": 1,
            "loading": 1,
            "open_row": winner(spec)["open_row"].shape,
        }
    )


def found(spec: CoreSpec) -> StructLayout:
    """`new` says that the node would be an addition, and `room` that one fits."""
    return StructLayout(
        {"place": place(spec), "count": spec.count_bits, "exists": 1, "new": 1, "room": 1}
    )


def task(spec: CoreSpec) -> StructLayout:
    """One action on the node at `place`. Its old weights come from `source`."""
    return StructLayout(
        {
            "action": Action,
            "place": place(spec),
            "source": StructLayout({"row": spec.row_bits, "lane": range(spec.lanes)}),
            "part": range(spec.fold),  # to READ
            "new": 1,
        }
    )


def done(spec: CoreSpec) -> StructLayout:
    """The end of a task: its node's number, and what a READ or a MEASURE found."""
    return StructLayout(
        {"number": spec.number_bits, "report": report(spec), "weights": spec.part_bits}
    )


def stored(spec: CoreSpec) -> StructLayout:
    """The last part of a node, as it is written."""
    return StructLayout({"place": place(spec), "new": 1, "weights": spec.part_bits})


def access(spec: CoreSpec) -> StructLayout:
    """One part of one node, to be read or written. With neither flag its norm is only measured."""
    return StructLayout(
        {
            "read": 1,
            "write": 1,
            "report": 1,  # answer with a `report`
            "place": place(spec),
            "part": range(spec.fold),
            "weights": spec.part_bits,
        }
    )


def beat(spec: CoreSpec) -> StructLayout:
    """One cycle of work for the category layer: a part of a row, or an access."""
    return StructLayout(
        {
            "access": 1,
            "read": 1,
            "write": 1,
            "report": 1,
            "row": spec.row_bits,
            "part": range(spec.fold),
            "fill": range(spec.lanes + 1),  # of a row
            "lane": range(spec.lanes),  # of an access
            "label": spec.label_bits,
            "number": spec.number_bits,
            "last": 1,
            "codes": spec.part_features * spec.format.bits,
            "weights": spec.part_bits,
            "query": query(spec),
        }
    )


def report(spec: CoreSpec) -> StructLayout:
    """A read node's class, or whether measured weights can be stored."""
    return StructLayout({"label": spec.label_bits, "fits": 1})
