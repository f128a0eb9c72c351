"""Directed commands for the edges of the arithmetic, which random ones seldom land on exactly.

Most use the sample of all zeros. A node's overlap with it is the sum of the complement weights, and
its distance is the sum of the lower weights, so a node can be made for any pair of the two.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from artchip.hw import messages
from artchip.hw.commands import Op
from artchip.hw.messages import Commands
from artchip.hw.spec import CoreSpec
from artchip.model.format import BETA_BITS, Format

_CLEAR, _READ = Commands.of(Op.CLEAR), Commands.of(Op.READ)
_CANDIDATES = 400  # nodes among which close choices are sought


@lru_cache(maxsize=4)
def corners(spec: CoreSpec) -> dict[str, Commands]:
    """By name. Each starts by clearing the core."""
    kinds = _learning_steps, _thresholds, _close_choices, _match_tracking, _ranges
    return {kind.__name__[1:]: Commands.join([_CLEAR, *kind(spec)]) for kind in kinds}


def choices(
    spec: CoreSpec, overlap: np.ndarray, norm: np.ndarray, error: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The numerators and denominators of choice values, with `error` added to α_q or to k."""
    if spec.rules.choice == "weber":
        return overlap, spec.format.alpha_q + error + 4 * norm
    return norm - (norm - overlap << spec.format.shift + error), np.ones_like(norm)


def _node(spec: CoreSpec, overlap: int, distance: int, label: int = 0, number: int = 0) -> Commands:
    features = spec.format.features
    halves = [(total + np.arange(features)) // features for total in (distance, overlap)]
    return messages.write(spec, np.hstack(halves)[None], label, number)


def _flat(fmt: Format, code: int = 0) -> np.ndarray:
    return np.full((1, fmt.features), code)


def _telling_gaps(fmt: Format, gaps: np.ndarray) -> list[int]:
    """The ends, the first that moves a weight, and those whose steps are nearest to a half."""
    whole, fraction = np.divmod(fmt.beta_q * gaps, 1 << BETA_BITS)
    excess = fraction - (1 << BETA_BITS - 1)
    moves = int(np.searchsorted(fmt.beta_q * gaps, 1 << BETA_BITS - 1))
    picks = {0, len(gaps) - 1, max(0, moves - 1), min(moves, len(gaps) - 1)}
    # Both parities, since rounding halves to even is also wrong.
    for side, parity in product([excess < 0, excess >= 0], range(2)):
        among = np.flatnonzero(side & (whole % 2 == parity))
        picks.update(among[np.argsort(abs(excess[among]), kind="stable")[:1]])
    return gaps[sorted(picks)].tolist()


def _learning_steps(spec: CoreSpec) -> Iterator[Commands]:
    """Each lower weight and each complement crosses the same gaps, learning and being committed."""
    fmt, top = spec.format, (1 << spec.format.bits) - 1
    yield messages.set_threshold(spec, Op.SET_VIGILANCE, 0)
    for gap in _telling_gaps(fmt, np.append(np.arange(min(fmt.one, 1 << 16)), fmt.one)):
        for point, code in (gap, 0), (fmt.one - gap, top):
            yield _node(spec, (fmt.one - point) * fmt.features, point * fmt.features)
            yield from (messages.learn(spec, _flat(fmt, code), 0), _READ)
    if spec.rules.commit == "slow":
        for gap in _telling_gaps(fmt, np.arange(top + 1) << fmt.frac_bits):
            for code in gap >> fmt.frac_bits, top - (gap >> fmt.frac_bits):
                yield from (_CLEAR, messages.learn(spec, _flat(fmt, code), 0), _READ)


def _thresholds(spec: CoreSpec) -> Iterator[Commands]:
    """Each threshold on the winner's own value, and one step to either side."""
    most, sample = spec.format.input_norm, _flat(spec.format)
    for overlap in 0, most // 2, most:
        distance = most - overlap
        for step in -1, 0, 1:
            yield from (_CLEAR, _node(spec, overlap, distance))
            for level, radius in (overlap + step, most), (0, distance + step):
                yield messages.set_threshold(spec, Op.SET_LEVEL, max(0, level))
                yield messages.set_threshold(spec, Op.SET_RADIUS, max(0, radius))
                yield messages.classify(spec, sample)
            yield messages.set_threshold(spec, Op.SET_VIGILANCE, max(0, overlap + step))
            yield messages.learn(spec, sample, 0)


def _close_choices(spec: CoreSpec) -> Iterator[Commands]:
    """Pairs of unlike nodes that tie, that barely do not, or that the last bit of α decides.

    They take each other's places: in neighbouring lanes, and in different rows.
    """
    slots = messages.read_all(np.minimum(spec.depths, spec.lanes + 1))
    if len(slots) < 2:
        return
    places = list(zip(slots.label.tolist(), slots.node.tolist(), strict=True))
    worst = 0, spec.format.input_norm
    yield from (_node(spec, *worst, *place) for place in places)
    for index, pair in enumerate(_close_pairs(spec)):
        chosen = places[0], places[1 if index % 2 else -1]
        for order in pair, pair[::-1]:
            yield from (_node(spec, s, d, *at) for (s, d), at in zip(order, chosen, strict=True))
            yield messages.classify(spec, _flat(spec.format))
        yield _node(spec, *worst, *chosen[1])


def _close_pairs(spec: CoreSpec) -> list[list[list[int]]]:
    """Each node as its overlap and distance."""
    most, rng = spec.format.input_norm, np.random.default_rng(0)
    small = np.array(list(product(range(min(most, 8) + 1), repeat=2)))
    spread = rng.integers(most + 1, size=(_CANDIDATES, 2))
    edges = [small, most - small, abs([most, 0] - small)]
    # Under `difference`, one step of distance is worth this much overlap.
    near = [np.add(spread[:9], [(1 << spec.format.shift) + step, 1]) for step in (-2, -1, 0)]
    nodes = np.unique(np.vstack([*edges, spread, *near]), axis=0)
    nodes = nodes[(nodes.sum(axis=1) <= spec.max_norm) & (nodes.max(axis=1) <= most)]

    def margins(error: int) -> np.ndarray:
        above, below = choices(spec, nodes[:, 0], nodes.sum(axis=1), error)
        return np.outer(above, below) - np.outer(below, above)

    margin, size = margins(0), np.add.outer(nodes.sum(axis=1), nodes.sum(axis=1))
    matters = np.triu(np.minimum.outer(nodes[:, 0], nodes[:, 0]) > 0, 1)
    kinds = [margin == 0, abs(margin) == abs(margin[margin != 0]).min(initial=1 << 62), matters]
    kinds += [np.sign(margins(error)) != np.sign(margin) for error in (-1, 1)]
    # The largest of each kind, which is the likeliest to overflow.
    found = [np.where(kind & matters, size, 0) for kind in kinds]
    return [nodes[list(divmod(x.argmax(), len(nodes)))].tolist() for x in found if x.any()]


def _match_tracking(spec: CoreSpec) -> Iterator[Commands]:
    """A node of the wrong class wins, and the runner-up's overlap is within a step of its."""
    most = spec.format.input_norm
    if spec.classes < 2 or spec.capacity < 2:
        return
    yield messages.set_threshold(spec, Op.SET_VIGILANCE, 0)
    for overlap, step in product((most // 2, most), (-1, 0, 1)):
        if 0 <= overlap + step <= most:
            yield from (_CLEAR, _node(spec, overlap, 0))
            yield _node(spec, overlap + step, most - overlap - step, 1, int(not spec.stacked))
            yield messages.learn(spec, _flat(spec.format), 1)


def _ranges(spec: CoreSpec) -> Iterator[Commands]:
    """The largest norm, weight and threshold, one more, and a threshold with a high bit set."""
    most = spec.format.input_norm
    for distance in 0, 1, most:
        yield from (_node(spec, most, distance), _READ)
        yield from (messages.classify(spec, _flat(spec.format, code)) for code in (0, 1))
    if spec.format.frac_bits:
        for weight in np.eye(2 * spec.format.features, dtype=np.int64)[[0, -1], None]:
            yield messages.write(spec, weight * (spec.format.one + 1), 0, 0)
    top = spec.data_bits - 1
    for setter, getter in (
        (Op.SET_VIGILANCE, Op.GET_VIGILANCE),
        (Op.SET_LEVEL, Op.GET_LEVEL),
        (Op.SET_RADIUS, Op.GET_RADIUS),
    ):
        yield from (messages.set_threshold(spec, setter, value) for value in (most, most + 1))
        for bit in {spec.overlap_bits, (spec.overlap_bits + top) // 2, top}:
            yield with_bit(Commands.of(setter), bit)
        yield Commands.of(getter)


def with_bit(command: Commands, bit: int) -> Commands:
    """One command, with one more bit of its `data` set."""
    value = int.from_bytes(command.data.tobytes(), "little") | 1 << bit
    octets = value.to_bytes(-(-value.bit_length() // 8), "little")
    return replace(command, data=np.frombuffer(octets, np.uint8)[None])
