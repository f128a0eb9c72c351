"""The records that pass between the parts of a core. A field that a core lacks has no bits."""

from amaranth.lib.data import StructLayout

from artchip.hw.spec import CoreSpec


def key_bits(spec: CoreSpec) -> int:
    """The width of `artchip.hw.choice.choice_key`."""
    if spec.rules.choice == "weber":
        return (spec.format.alpha_q + 4 * spec.max_norm).bit_length()
    return spec.norm_bits + spec.format.shift + 1


def header(spec: CoreSpec) -> StructLayout:
    """What is stored with a node's weights."""
    return StructLayout(
        {
            "norm": spec.norm_bits,
            "label": spec.label_bits * (spec.class_memory == "tags"),
            "number": spec.number_bits * spec.prune,
        }
    )


def candidate(spec: CoreSpec) -> StructLayout:
    """A node's response to a sample."""
    return StructLayout(
        {
            "overlap": spec.overlap_bits,
            "key": key_bits(spec),
            "number": spec.number_bits,
            "label": spec.label_bits,
            "distance": spec.norm_bits * (spec.prune and spec.learning),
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
            "sample": spec.sample_bits,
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
    return StructLayout(
        {
            "found": 1,
            "node": candidate(spec),
            # The nearest row with a free lane, where a new node would go.
            "open_row": spec.row_bits * (spec.prune and spec.learning),
            # Whether any node of the sample's class passed, and above that their best overlap.
            "own_best": (1 + spec.overlap_bits) * (spec.prune and spec.learning),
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


def access(spec: CoreSpec) -> StructLayout:
    """One part of one node, to be read or written. With neither flag its norm is only measured."""
    return StructLayout(
        {
            "read": 1,
            "write": 1,
            "report": 1,  # the last part of an access that waits for the node's header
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
            "lanes": spec.lanes,
            "label": spec.label_bits,
            "number": spec.number_bits,
            "last": 1,
            "codes": spec.part_features * spec.format.bits,
            "weights": spec.part_bits,
            "query": query(spec),
        }
    )


def report(spec: CoreSpec) -> StructLayout:
    """A read node's class, or whether the norm of measured weights can be stored."""
    return StructLayout({"label": spec.label_bits, "fits": 1})


def fetched(spec: CoreSpec) -> StructLayout:
    return StructLayout({"weights": spec.part_bits, "last": 1})
