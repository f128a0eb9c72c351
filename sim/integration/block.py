"""A model as a checked block of bytes, which the C header restores to a core and saves from one.

All but the names is 32-bit little-endian words:

| Part | Holds |
|---|---|
| head | `HEAD`, in which `scaling` counts words |
| scaling | `scaling_words` |
| nodes | by stack and number: the tag, a lifelong node's state, and the weights as in `data` |
| names | each class's by tag, in UTF-8 and ended by a zero |
| check | the CRC-32 of all before it |

It does not depend on a core's lanes, fold, ports or bus.
"""

import zlib

import numpy as np

from artchip.data.schema import Schema
from artchip.hw.image import pack
from artchip.hw.sizing import class_memory
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.integer_scaling import POINT, IntegerScaling, Line
from artchip.model.rules import Dynamics
from artchip.sim.integration.text import as_bytes

MAGIC = int.from_bytes(b"ART1", "little")
HEAD = ("magic", "bytes", "kind", "scaling", "nodes", "vigilance", "level", "radius", "state")
# The words of a feature's scaling. `artchip.model.integer_scaling` explains the integers.
QUICK = dict.fromkeys(("first", "shift", "slope", "span", "offset"), 1)
_DOUBLES = ("low", "high", "fence_low", "fence_high")
FULL = {
    **dict.fromkeys(("first", "last", "least", "most", "runs_at", "runs"), 1),
    **dict.fromkeys(("slope", "offset"), 3),
    **dict.fromkeys(_DOUBLES, 2),
}
# The quick line is less than 3 of its last bits below the true one, and then raised by this many.
MARGIN = 4


def to_block(model: BoxEstimator) -> bytes:
    stacked = class_memory(model) == "stacks"
    tags, fmt = model.node_codes_, model.format_
    weights = pack(model.weights_, fmt.weight_bits)
    weights = np.ascontiguousarray(np.pad(weights, ((0, 0), (0, -weights.shape[1] % 4))))
    states = [model.node_states_] * has_states(model)
    nodes = np.column_stack([tags, *states, weights.view("<u4")]).astype("<u4")
    nodes = nodes[np.lexsort([model.node_numbers_, tags * stacked])]

    names = b"".join(as_bytes(name) + b"\0" for name in class_names(model))
    scaling = scaling_words(model)
    body = scaling.tobytes() + nodes.tobytes() + names
    size, vigilance = 4 * len(HEAD) + len(body) + 4, fmt.threshold(model.vigilance_)
    sizes = size, kind(model), len(scaling), len(nodes)
    head = [MAGIC, *sizes, vigilance, *model.thresholds(), model.state_]
    checked = np.array(head, "<u4").tobytes() + body
    return checked + zlib.crc32(checked).to_bytes(4, "little")


def has_states(model: BoxEstimator) -> bool:
    return model.rules_.dynamics == Dynamics.LIFELONG


def kind(model: BoxEstimator) -> int:
    """A checksum of what must agree for one model to take another's place in a core."""
    fmt, rules = model.format_, model.rules_
    numbers = (
        fmt.bits,
        fmt.frac_bits,
        fmt.beta_q,
        fmt.alpha_q if rules.choice == "weber" else fmt.shift,
    )
    choices = class_memory(model), rules.dynamics, rules.commit, rules.choice
    # A lifelong learner's state counts round its capacity.
    capacity = [model.node_limits_] * has_states(model)
    facts: list[object] = [*numbers, *choices, *capacity, *Schema.of(model).features]
    if model.front_end_:  # which scales in gateware
        facts += [model.front_end_, np.array(model.input_range_).tolist()]
    return zlib.crc32(ascii([str(fact) for fact in facts]).encode())


def scaling_words(model: BoxEstimator) -> np.ndarray:
    """`QUICK` for each feature, then `FULL` for each, then the ends of their late runs."""
    scaling = model.coding_.scaling
    lines = IntegerScaling.of(scaling).lines
    doubles = np.column_stack([scaling.low, scaling.high, *scaling.fence]).astype("<f8")
    fixed = len(lines) * sum([*QUICK.values(), *FULL.values()])
    quick, full, late = [], [], list[int]()
    for line, bits in zip(lines, doubles.view("<u8").tolist(), strict=True):
        runs = {"runs_at": fixed + len(late), "runs": len(line.late)}
        quick += _words(QUICK, _quick(line, scaling.bits))
        full += _words(FULL, dict(zip(_DOUBLES, bits, strict=True)) | line._asdict() | runs)
        late += [end for run in line.late for end in run]
    return np.array([word % (1 << 32) for word in quick + full + late], "<u4")


def _words(fields: dict[str, int], values: dict[str, int]) -> list[int]:
    return [values[name] >> 32 * at for name, count in fields.items() for at in range(count)]


def quick_point(bits: int) -> int:
    """The bits of fraction in a line that fits one word, with one to spare for its slope."""
    return 31 - bits


def _quick(line: Line, bits: int) -> dict[str, int]:
    """The line as the upper word of ((x - first) << shift) * slope, plus an offset."""
    span, dropped = max(0, line.last - line.first), POINT - quick_point(bits)
    shift = 32 - span.bit_length()
    slope, offset = line.slope << 32 >> dropped + shift, (line.offset >> dropped) + MARGIN
    return {"first": line.first, "shift": shift, "slope": slope, "span": span, "offset": offset}


def class_names(model: BoxEstimator) -> list[str]:
    """By tag. A vacant tag's is empty, and a clusterer has none."""
    schema = Schema.of(model)
    labels = [] if class_memory(model) == "none" else model.code_labels_.tolist()
    return ["" if label is None else schema.name(label) for label in labels]
