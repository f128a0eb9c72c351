"""Trading accuracy for logic: a descent in which every node, and every edge short of the range's
end, has a price.

With few bits an edge has few places, so each step tries them all. The loss is the chance that a
node of another class wins, under a soft-max of the distances. docs/budget.md has the method.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from artchip.model.holdout import Rows
from artchip.model.kernels.jit import kernel, step
from artchip.progress import Progress

_SHARPNESS, _BLEND, _NOISE = 24, 1.5, 0.5  # as at the end of the gradient descent
_COLDEST = 0.35  # a temperature, in codes, at which a lead of one is still worth widening
_REACH = 3.0  # temperatures from a tie, past which a row's winner is certain
_SHOWN = 24_000  # noisy rows in a sweep
# Few sweeps: each one drifts further from what the gradient descent found.
_FIRST_PRICE, _RISE, _SETTLING_SWEEPS = 2e-7, 1.5, 4


@dataclass(frozen=True)
class Logic:
    """What the nodes may take in all, and what takes it. Tables go by a feature's two weights."""

    total: float
    node: float
    adder: np.ndarray  # for each node that has those weights
    table: np.ndarray  # once, for all the nodes that have them


def trim(
    nodes: tuple[np.ndarray, np.ndarray],
    rows: Rows,
    logic: Logic,
    seed: int,
    effort: float,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and tags within `logic`, which has room for a bare node of each class.

    The price rises until they fit, and is then steered to keep them near the limit.
    """
    trimmer = _Trimmer(*nodes, rows, logic, seed, round(_SHOWN * min(1, effort)))
    first, price = trimmer.cost, _FIRST_PRICE
    if first <= logic.total:
        return nodes
    while (cost := trimmer.cost) > logic.total:
        progress("Trimming the logic", round(first - cost), round(first - logic.total))
        price *= min(max(_RISE, cost / logic.total / 2), _RISE**2)
        trimmer.sweep(price, enough=logic.total)
    fitting = [(trimmer.errors, trimmer.weights, trimmer.tags)]
    for _ in range(_SETTLING_SWEEPS):
        price *= np.clip((trimmer.cost / (0.99 * logic.total)) ** 4, 1 / _RISE, _RISE)
        trimmer.sweep(price)
        if trimmer.cost <= logic.total:
            fitting.append((trimmer.errors, trimmer.weights, trimmer.tags))
    progress("Trimming the logic", 1, 1)
    return min(fitting, key=lambda found: found[0])[1:]


class _Trimmer:
    """Nodes whose weights are whole codes, which `sweep` improves."""

    def __init__(
        self, weights: np.ndarray, tags: np.ndarray, rows: Rows, logic: Logic, seed: int, shown: int
    ) -> None:
        self._pairs = np.stack(np.hsplit(weights.astype(np.int64), 2), axis=2)
        self.tags, self._logic, self._top = tags, logic, len(logic.adder) - 1
        self._rows, self._rng, self._shown = rows, np.random.default_rng(seed), shown
        samples = pd.DataFrame(rows.samples, dtype=np.float32)
        winners = self._distances(self._codes(rows.samples)).argmin(axis=0)
        spread = (samples - samples.groupby(winners).transform("mean")).std(ddof=0)
        self._noise = _NOISE * spread.to_numpy(np.float32)

    @property
    def errors(self) -> int:
        winners = self._distances(self._codes(self._rows.samples)).argmin(axis=0)
        return int(np.count_nonzero(self.tags[winners] != self._rows.tags))

    @property
    def weights(self) -> np.ndarray:
        return np.hstack([self._pairs[..., 0], self._pairs[..., 1]])

    @property
    def cost(self) -> float:
        return self._cost(self._pairs, self._uses())

    def sweep(self, price: float, enough: float = 0) -> None:
        """Refit each node, or drop it, until the cost has fallen to `enough`.

        A unit of logic is worth `price` of the mean loss.
        """
        rows = self._rows.take(np.resize(self._rng.permutation(len(self._rows.tags)), self._shown))
        noise = self._rng.standard_normal(rows.samples.shape, np.float32) * self._noise
        codes, tags = self._codes(rows.samples + noise), rows.tags
        distances, uses = self._distances(codes), self._uses()
        best = distances.min(axis=0)
        heat = np.maximum((best + _BLEND * best.mean()) / _SHARPNESS, _COLDEST)
        odds = np.exp((best - distances) / heat)
        right = self.tags[:, None] == tags
        ours, theirs = (odds * right).sum(axis=0), (odds * ~right).sum(axis=0)
        price, kept = price * self._shown, np.ones(len(self.tags), bool)
        for node in self._rng.permutation(len(self.tags)):
            own, pairs = right[node], self._pairs[node]
            ours = np.maximum(ours - odds[node] * own, 1e-9)
            theirs = np.maximum(theirs - odds[node] * ~own, 1e-9)
            stakes = np.where(own, theirs, -ours) / (ours + theirs)
            leads = distances[node] - best + heat * np.log(ours + theirs)
            columns = (x.astype(np.float32) for x in (leads, 1 / (_REACH * heat), stakes))
            totals = np.empty((self._top + 1,) * 2, np.float32)
            prices = price * self._logic.adder, price * self._logic.table
            gain = _refit(pairs, uses, codes, *columns, *prices, totals)
            spare = np.count_nonzero(self.tags[kept] == self.tags[node]) > 1
            if spare and gain < price * self._cost(pairs[None], 0):
                kept[node] = False
                uses[np.arange(len(pairs)), *pairs.T] -= 1
            else:
                moved = np.exp(((best - self._distances(codes, [node])[0]) / heat).clip(max=20))
                ours, theirs = ours + moved * own, theirs + moved * ~own
            if self._cost(self._pairs[kept], uses) <= enough:
                break
        self._pairs, self.tags = self._pairs[kept], self.tags[kept]

    def _cost(self, nodes: np.ndarray, uses: np.ndarray | int) -> float:
        logic = self._logic
        own = logic.node * len(nodes) + logic.adder[nodes[..., 0], nodes[..., 1]].sum()
        return float(own + ((uses > 0) * logic.table).sum())

    def _uses(self) -> np.ndarray:
        """How many nodes have each pair of weights, by feature."""
        uses = np.zeros((self._pairs.shape[1], *self._logic.table.shape), np.int64)
        np.add.at(uses, (np.arange(len(uses)), self._pairs[..., 0], self._pairs[..., 1]), 1)
        return uses

    def _codes(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.rint(values).clip(0, self._top).T, np.uint8)

    def _distances(self, codes: np.ndarray, nodes: list[int] | slice = slice(None)) -> np.ndarray:
        pairs = self._pairs[nodes]
        out = np.zeros((len(pairs), codes.shape[1]), np.int32)
        _measure(pairs, codes, self._top, out)
        return out


@step
def _gap(lower: int, complement: int, code: int, top: int) -> int:
    return max(lower - code, 0) + max(complement - top + code, 0)


@kernel
def _measure(pairs: np.ndarray, codes: np.ndarray, top: int, out: np.ndarray) -> None:
    for node in range(len(pairs)):
        for feature in range(len(codes)):
            lower, complement = pairs[node, feature, 0], pairs[node, feature, 1]
            if lower or complement:
                for row in range(codes.shape[1]):
                    out[node, row] += _gap(lower, complement, codes[feature, row], top)


@step
def _wins(lead: np.float32) -> np.float32:
    """A cubic in place of the sigmoid: from 1 at a lead of -1, to 0 at 1."""
    z = min(max(lead, np.float32(-1)), np.float32(1))
    return np.float32(0.5) - z * (np.float32(0.75) - np.float32(0.25) * z * z)


@kernel
def _refit(
    pairs: np.ndarray,
    uses: np.ndarray,
    codes: np.ndarray,
    leads: np.ndarray,
    slopes: np.ndarray,
    stakes: np.ndarray,
    adder: np.ndarray,
    table: np.ndarray,
    totals: np.ndarray,
) -> float:
    """Choose each of a node's pairs afresh. Returns the loss that the node then saves.

    `leads` are the other nodes' over it, and `stakes` what its winning saves. `totals` gathers
    the saving by a row's code and by its gap from the box.
    """
    top = len(totals) - 1
    for feature in range(len(pairs)):
        lower, complement = pairs[feature, 0], pairs[feature, 1]
        uses[feature, lower, complement] -= 1
        totals[:] = 0
        for row in range(len(leads)):
            code = codes[feature, row]
            lead = leads[row] = leads[row] - np.float32(_gap(lower, complement, code, top))
            slope, stake, line = slopes[row], stakes[row], totals[code]
            if lead * slope < 1:
                for gap in range(len(line)):
                    line[gap] += stake * _wins((lead + np.float32(gap)) * slope)
        least = np.inf
        for a in range(top + 1):
            for b in range(top + 1):
                total = adder[a, b] + table[a, b] * (uses[feature, a, b] == 0)
                for code in range(top + 1):
                    total -= totals[code, _gap(a, b, code, top)]
                if total < least:
                    least, lower, complement = total, a, b
        pairs[feature, 0], pairs[feature, 1] = lower, complement
        uses[feature, lower, complement] += 1
        for row in range(len(leads)):
            leads[row] += np.float32(_gap(lower, complement, codes[feature, row], top))
    saved = 0.0
    for row in range(len(leads)):
        saved += stakes[row] * _wins(leads[row] * slopes[row])
    return saved
