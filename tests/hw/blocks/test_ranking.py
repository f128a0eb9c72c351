"""The blocks that pick a winner, each alone against integer Python."""

from fractions import Fraction
from random import Random

import numpy as np
import pytest

from artchip.hw.argmax_tree import ArgmaxTree
from artchip.hw.choice import COMPARE_DELAY, Comparator, Order
from artchip.hw.image import Image
from artchip.hw.match_tracker import MatchTracker
from artchip.hw.pruning.row_filter import RowFilter, filter_delay
from artchip.hw.ranker import Ranker
from artchip.hw.vigilance import VigilanceGate
from tests.hw.blocks.drive import trace, word
from tests.hw.cores import core


def candidate(rng, number):
    """From few values, so that ties are common."""
    return {"overlap": rng.randint(1, 4), "key": rng.randint(1, 4), "number": number}


def rank(choice, node):
    value = Fraction(node["overlap"], node["key"]) if choice == "weber" else node["key"]
    return value, -node["number"]


@pytest.mark.parametrize("choice", ["weber", "difference"])
@pytest.mark.parametrize("reverse", [0, 1])
def test_the_comparator_is_exact_and_breaks_ties_by_address(choice, reverse):
    rng, order = Random(0), Order.of(core(2, 3, (16,), 2, 2, choice=choice))
    pairs = [[candidate(rng, n) for n in rng.sample(range(16), 2)] for _ in range(80)]
    valid = {"a.valid": 1, "b.valid": 1, "reverse": reverse}
    cycles = [valid | {"a.payload": a, "b.payload": b} for a, b in pairs]
    seen = trace(Comparator(order, ordered=False), cycles, "best.payload.number", more=2)
    best = min if reverse else max
    expected = [best(pair, key=lambda node: rank(choice, node))["number"] for pair in pairs]
    assert seen[COMPARE_DELAY:] == expected


@pytest.mark.parametrize(("lanes", "relaxed"), [(1, False), (3, True), (4, False)])
def test_the_argmax_tree_finds_each_scans_best_valid_node(lanes, relaxed):
    rng, order = Random(1), Order.of(core(2, 3, (32,), 2, lanes))
    idle = {f"lanes.{lane}.valid": 0 for lane in range(lanes)} | {"last": 0}
    cycles, expected = [], {}
    for _ in range(25):
        nodes = {n: candidate(rng, n) for n in range(lanes * rng.randint(1, 5))}
        for first in range(0, len(nodes), lanes):
            cycles.append(dict(idle))
            for lane in range(lanes):
                cycles[-1][f"lanes.{lane}.payload"] = nodes[first + lane]
                cycles[-1][f"lanes.{lane}.valid"] = valid = rng.random() < 0.6
                if not valid:
                    del nodes[first + lane]
        cycles[-1]["last"] = 1
        best = max(nodes, key=lambda n: rank("weber", nodes[n]), default=None)
        expected[len(cycles) - 1 + ArgmaxTree.delay(lanes, relaxed)] = best
        cycles += [idle] * 2
    tree = ArgmaxTree(order, lanes, ordered=True, relaxed=relaxed)
    done, found, best = trace(tree, cycles, "done", "best.valid", "best.payload.number", more=12)
    assert {t: best[t] if found[t] else None for t in np.flatnonzero(done)} == expected


@pytest.mark.parametrize(
    ("dynamics", "admits"),
    [
        ("flying", lambda overlap, own: overlap >= 3),
        ("flying-minus", lambda overlap, own: overlap > 3 or (own and overlap == 3)),
        ("fixed", lambda overlap, own: own and overlap >= 3),
    ],
)
def test_the_gate_admits_by_overlap_and_class(dynamics, admits):
    cases = [(overlap, own) for overlap in range(7) for own in (0, 1)]
    search = {"i.valid": 1, "query": {"learn": 1, "label": 1, "threshold": 3}}
    cycles = [search | {"i.payload": {"overlap": s, "label": own}} for s, own in cases]
    cycles.append({"query": {}, "i.payload": {}})
    seen = trace(VigilanceGate(core(2, 3, (4,), 2, 1, dynamics=dynamics)), cycles, "o.valid")
    assert seen == [bool(admits(*case)) for case in cases] + [True]


@pytest.mark.parametrize(
    ("choice", "alpha"), [("weber", 0.001), ("weber", 1), ("difference", 0.25)]
)
def test_the_ranker_gives_the_best_choice_value_with_its_overlap_and_distance(choice, alpha):
    spec, rng = core(2, 3, (2,), 2, 2, choice=choice, alpha=alpha), Random(2)
    norms, delay = [9, 13], Ranker.winner_delay(spec, 2)

    def value(node):
        number, distance = node
        overlap = norms[number] - distance
        if choice == "weber":
            return Fraction(overlap, spec.format.alpha_q + 4 * norms[number])
        return 4 * overlap - 3 * norms[number]

    pairs = [(rng.randint(0, 9), rng.randint(0, 9)) for _ in range(30)]
    row, cycles = {"visit.valid": 1, "visit.payload": {"fill": 2, "last": 1}}, []
    for a, b in pairs:
        cycles += [row | {"distances.0": a, "distances.1": b}, {"visit.valid": 0}, {}, {}]
    winners = trace(Ranker(spec, [[n] for n in norms]), cycles, "winner.payload", more=delay)
    best = [max(enumerate(pair), key=value) for pair in pairs]
    assert [(w.node.number, w.distance, w.node.overlap) for w in winners[delay::4]] == [
        (number, distance, norms[number] - distance) for number, distance in best
    ]


@pytest.mark.parametrize(("dynamics", "raised"), [("flying", 6), ("flying-minus", 5)])
def test_match_tracking_raises_vigilance_until_the_class_is_right(dynamics, raised):
    def winner(found, label, distance=1):
        payload = {"found": found, "distance": distance}
        payload["node"] = {"label": label, "overlap": 5, "number": 2}
        return {"winners.valid": 1, "winners.payload": payload, "searching": 1}

    cycles = [{"label": 1, "vigilance": 3, "again.ready": 1}]
    cycles += [winner(1, 0), winner(1, 1), winner(1, 1, distance=0), winner(0, 1), {}]
    tracker = MatchTracker(core(2, 3, (4,), 2, 1, dynamics=dynamics))
    watched = "again.valid", "again.payload.threshold", "verdict.valid", "verdict.payload"
    again, threshold, given, verdicts = trace(tracker, cycles, *watched)
    assert (again, threshold[2], given) == ([0, 0, 1, 0, 0, 0], raised, [0, 0, 0, 1, 1, 1])
    assert [(v.commit, v.inside) for v in verdicts[3:]] == [(0, 0), (0, 1), (1, 0)]
    assert verdicts[3].number == 2


@pytest.mark.parametrize("reach", [0, 4, 9, 31])
def test_the_row_filter_lists_the_rows_whose_bound_is_within_reach(reach):
    spec = core(2, 4, (24,), 1, 4, prune=True)
    points = np.random.default_rng(3).integers(2, size=(24, 2)) + np.arange(24)[:, None] // 4 * 2
    image = Image(spec, np.hstack([points, 15 - points]), np.zeros(24, int), np.arange(24), 0)
    rows, sample = points.reshape(6, 4, 2), np.array([3, 6])
    gaps = np.maximum(rows.min(1) - sample, 0) + np.maximum(sample - rows.max(1), 0)

    request = {"sample": word(sample.tolist(), 4), "reach": reach}
    cycles = [{"used": 6, "rows.ready": 1, "requests.valid": 1, "requests.payload": request}]
    cycles.append({"requests.valid": 0})
    valid, seen = trace(RowFilter(spec, image), cycles, "rows.valid", "rows.payload", more=25)
    listed = [seen[cycle] for cycle in np.flatnonzero(valid)]
    assert [x.row for x in listed if x.real] == np.flatnonzero(gaps.sum(1) < reach).tolist()
    assert [x.last for x in listed] == [0] * (len(listed) - 1) + [1]
    assert valid.index(1) <= filter_delay(spec)
