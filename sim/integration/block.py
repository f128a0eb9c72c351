"""A model as a checked block of bytes, which the C header restores to a core and saves from one.

All but the names is 32-bit little-endian words:

| Part | Holds |
|---|---|
| head | `HEAD` |
| scaling | `scaling_words` for each feature |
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
from artchip.model.rules import Dynamics
from artchip.sim.integration.text import as_bytes

MAGIC = int.from_bytes(b"ART1", "little")
HEAD = ("magic", "bytes", "kind", "nodes", "vigilance", "level", "radius", "state")


def to_block(model: BoxEstimator) -> bytes:
    stacked = class_memory(model) == "stacks"
    tags, fmt = model.node_codes_, model.format_
    weights = pack(model.weights_, fmt.weight_bits)
    weights = np.ascontiguousarray(np.pad(weights, ((0, 0), (0, -weights.shape[1] % 4))))
    states = [model.node_states_] * has_states(model)
    nodes = np.column_stack([tags, *states, weights.view("<u4")]).astype("<u4")
    nodes = nodes[np.lexsort([model.node_numbers_, tags * stacked])]

    names = b"".join(as_bytes(name) + b"\0" for name in class_names(model))
    body = scaling_words(model).tobytes() + nodes.tobytes() + names
    size, vigilance = 4 * len(HEAD) + len(body) + 4, fmt.threshold(model.vigilance_)
    head = [MAGIC, size, kind(model), len(nodes), vigilance, *model.thresholds(), model.state_]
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
    facts = [*numbers, *choices, *capacity, *Schema.of(model).features]
    return zlib.crc32(ascii([str(fact) for fact in facts]).encode())


def scaling_words(model: BoxEstimator) -> np.ndarray:
    """A row for each feature: the bits of its low, its high and its fence, as IEEE doubles."""
    scaling = model.coding_.scaling
    return np.column_stack([scaling.low, scaling.high, *scaling.fence]).astype("<f8").view("<u4")


def class_names(model: BoxEstimator) -> list[str]:
    """By tag. A vacant tag's is empty, and a clusterer has none."""
    schema = Schema.of(model)
    labels = [] if class_memory(model) == "none" else model.code_labels_.tolist()
    return ["" if label is None else schema.name(label) for label in labels]
