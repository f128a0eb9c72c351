"""Functional coverage: counts of the corners that a run reached, as seen at a core's ports."""

from collections import Counter

import numpy as np

from artchip.hw.commands import Op, Status
from artchip.hw.image import unpack
from artchip.hw.messages import Commands, Results
from artchip.hw.opcodes import SETTERS
from artchip.hw.spec import CoreSpec
from artchip.model.lifelong.state import CLOCK_BITS
from artchip.sim.corners import choices
from artchip.sim.framing import MISFRAMED, UNKNOWN_OPS

_CORE_OPS = [op for op in Op if op not in (Op.SAVE, Op.REVERT)]  # those two are the flash's


def traffic_counts(spec: CoreSpec, commands: Commands, results: Results) -> dict[str, int]:
    """The corners among commands that were streamed together, and each answer to each opcode."""
    fmt = spec.format
    codes = unpack(commands.data, fmt.bits, fmt.features)
    updated = results.status == Status.UPDATED
    learned = updated | (results.status == Status.COMMITTED)
    same_class = commands.label[1:] == commands.label[:-1]
    same_node = same_class & (results.node[1:] == results.node[:-1])
    corners = {
        "all-zero input learned": learned & ~codes.any(axis=1),
        "all-ones input learned": learned & (codes == (1 << fmt.bits) - 1).all(axis=1),
        "one node learns twice running": learned[:-1] & updated[1:] & same_node,
    }
    if spec.classes > 1:
        equal = (codes[1:] == codes[:-1]).all(axis=1) & learned[1:] & learned[:-1]
        corners["equal inputs with different labels"] = equal & ~same_class
    counts = {name: int(hits.sum()) for name, hits in corners.items()} if spec.learning else {}
    pairs = Counter(zip(commands.op.tolist(), results.status.tolist(), strict=True))
    return counts | {_answer(op, status): count for (op, status), count in pairs.items()}


def possible_answers(spec: CoreSpec) -> list[str]:
    """The bins of `traffic_counts` for every status that each opcode can get from this core."""
    wild_label = [Status.BAD_RANGE] * (spec.classes < 1 << spec.label_bits)
    wild_hand = [Status.BAD_RANGE] * (spec.capacity << CLOCK_BITS < 1 << spec.state_bits)
    no_room = Status.REPLACED if spec.lifelong else Status.FULL
    outcomes = [Status.UPDATED, Status.COMMITTED, no_room, Status.LOADING, *wild_label]
    statuses: dict[int, list[Status]] = {
        **{op: [Status.OK, Status.BAD_RANGE] for op in SETTERS},
        Op.CLASSIFY: [Status.OK, Status.EMPTY],
        Op.LEARN: outcomes,
        Op.READ: [Status.OK, Status.EMPTY, Status.BAD_RANGE],
        Op.WRITE: [Status.OK, Status.FULL, Status.BAD_RANGE],
        Op.COUNT: [Status.OK, *wild_label],
        Op.SET_STATE: [Status.OK, *wild_hand],
        Op.FORGET: [Status.OK, Status.LOADING, *wild_label],
    }
    return [_answer(MISFRAMED, Status.BAD_RANGE)] * (spec.transfers > 1) + [
        _answer(op, status)
        for op in [*_CORE_OPS, UNKNOWN_OPS[0]]
        for status in (statuses.get(op, [Status.OK]) if op in spec.ops else [Status.BAD_OP])
    ]


def _answer(op: int, status: int) -> str:
    other = "a misframed command" if op == MISFRAMED else "an unknown opcode"
    return f"{Op(op).name if op in list(Op) else other} gives {Status(status).name}"


def tie_counts(spec: CoreSpec, weights: np.ndarray, codes: np.ndarray) -> dict[str, int]:
    """How many of these samples have a tie for the winner among these nodes."""
    fmt = spec.format
    inputs = np.hstack([codes << fmt.frac_bits, fmt.one - (codes << fmt.frac_bits)])
    ties = 0
    for overlaps in np.minimum(inputs[:, None], weights).sum(axis=2):
        above, below = choices(spec, overlaps, weights.sum(axis=1))
        unbeaten = (np.outer(above, below) >= np.outer(below, above)).all(axis=1)
        ties += int(unbeaten.sum() > 1)
    return {"tie for the winner": ties}
