"""`SupervisedART(budget=N)`: the host chooses N boxes, and the chip runs them unchanged.

docs/budget.md describes the method.
"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from artchip.errors import InputError
from artchip.model.budget.descent import BATCH, descend
from artchip.model.budget.seed import Boxes, cluster, groups, telling_features, tree_leaves
from artchip.model.estimators.tuning import from_spread
from artchip.model.network import Network, arithmetic_of
from artchip.progress import Progress, silent

if TYPE_CHECKING:
    from artchip.model.estimators.supervised import SupervisedART

# A training row is shown this often, and less in tables past _MANY_ROWS, whose rows repeat
# one another.
_PASSES, _LATER_PASSES, _MANY_ROWS = 200, 10, 5000
_FEWEST_STEPS = 200
_TRIAL_ROWS = 100, 20_000
_TRIAL_EFFORT = 0.25
_TRIFLE = 0.005  # a gain in accuracy that is no reason to leave the budget unspent
_UNFAMILIAR = 0.05  # of the training rows, at the vigilance that "auto" chooses
_LEAST_SIDE = 0.1  # that it leaves a later box, in standard deviations of the data


class _Plan(NamedTuple):
    nodes: int
    features: tuple[int, ...]  # boxes span the whole range of the others, and so ignore them
    tree: bool = False


@dataclass(frozen=True)
class _Trainer:
    model: "SupervisedART"
    depths: np.ndarray  # the most nodes of each class
    seed: int

    def train(
        self,
        plan: _Plan,
        samples: np.ndarray,
        codes: np.ndarray,
        effort: float = 1,
        progress: Progress = silent,
    ) -> Network | None:
        """A network, in the model's own arithmetic, of the plan's boxes. A tree may not fit."""
        fmt, rules = self.model.format_, self.model.rules_
        network = Network.of(fmt, rules)
        rule = network.rule
        scaled = samples[:, plan.features] * (rule.unit / rule.one)
        if plan.tree:
            boxes = tree_leaves(scaled, codes, plan.nodes, self.depths, self.seed)
            return None if boxes is None else _fill(network, plan, boxes)
        boxes, spread = cluster(scaled, codes, plan.nodes, self.depths, self.seed)
        if np.ptp(codes):
            shown = _PASSES * min(len(codes), _MANY_ROWS) + _LATER_PASSES * len(codes)
            steps = max(_FEWEST_STEPS, round(effort * shown / BATCH))
            boxes = descend(
                arithmetic_of(fmt, replace(rules, arithmetic="float")),
                rule.one if rule.exact else None,
                boxes,
                spread,
                scaled,
                codes,
                steps,
                np.random.default_rng(self.seed),
                lambda done: progress("Fitting the boxes", done, steps),
            )
        return _fill(network, plan, boxes)

    def plans(
        self, nodes: int, samples: np.ndarray, codes: np.ndarray, progress: Progress
    ) -> list[_Plan]:
        """The whole budget, after any simpler plan that clearly beats it on held-out rows.

        Fewer nodes win on small noisy tables, fewer features where some are idle, and a tree where
        classes follow thresholds.
        """
        fewest, most = _TRIAL_ROWS
        whole, classes = _Plan(nodes, tuple(range(samples.shape[1]))), len(np.unique(codes))
        order = np.random.default_rng(self.seed).permutation(len(codes))
        parts = [order[rows[: -(-len(rows) * most // len(codes))]] for rows in groups(codes[order])]
        held = np.concatenate([rows[3::4] for rows in parts])
        taught = np.setdiff1d(np.concatenate(parts), held)
        if 4 * len(held) < fewest or classes == 1:
            return [whole]
        usable = min(nodes, len(taught))
        mask = telling_features(samples[taught], codes[taught], self.seed)
        telling = tuple(np.flatnonzero(mask).tolist())
        rivals = [
            *(_Plan(n, f) for n in (nodes, usable // 8) for f in (whole.features, telling)),
            *(_Plan(usable >> shift, whole.features, tree=True) for shift in (0, 2, 4)),
        ]
        plans = [plan for plan in dict.fromkeys(rivals) if plan.nodes >= classes]
        right = {}
        for done, plan in enumerate(plans, 1):
            network = self.train(plan, samples[taught], codes[taught], _TRIAL_EFFORT)
            if network is not None:
                right[plan] = network.bank.codes[network.classify(samples[held])[0]] == codes[held]
            progress("Trying simpler models", done, len(plans))
        # Rows gained, less one standard error of that paired count and less a trifle.
        bar = right[whole].sum() + _TRIFLE * len(held)
        leads = {
            plan: hits.sum() - bar - np.sqrt((hits != right[whole]).sum())
            for plan, hits in right.items()
        }
        return [*sorted((p for p in leads if leads[p] > 0), key=lambda p: -leads[p]), whole]


def _fill(network: Network, plan: _Plan, boxes: Boxes) -> Network:
    order, rule = np.argsort(boxes.codes, kind="stable"), network.rule
    weights = np.zeros((len(order), network.width))
    columns = np.add.outer([0, network.width // 2], plan.features).ravel()
    weights[:, columns] = np.rint(boxes.weights * rule.one) if rule.exact else boxes.weights
    return network.holding(weights[order], boxes.codes[order])


def fit_budget(
    model: "SupervisedART", samples: np.ndarray, codes: np.ndarray, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray, float]:
    """Weights and class codes in address order, and the vigilance at which to go on learning."""
    nodes, depths = _room(model)
    storable = depths[codes] > 0
    samples, codes = samples[storable], codes[storable]
    seed = int(check_random_state(model.random_state).randint(1 << 31))
    trainer = _Trainer(model, depths, seed)
    # Threads would make k-means' sums, and so the model, depend on the number of cores.
    with threadpool_limits(1):
        plans = trainer.plans(nodes, samples, codes, progress)
        networks = (trainer.train(plan, samples, codes, progress=progress) for plan in plans)
        network = next(filter(None, networks))
    if model.vigilance != "auto":
        return *network.nodes(), float(str(model.vigilance))
    matches = network.classify(samples)[1] / (samples.shape[1] * network.rule.one)
    level = math.floor(np.quantile(matches, _UNFAMILIAR) * 10_000) / 10_000
    return *network.nodes(), min(level, from_spread(network, samples, _LEAST_SIDE))


def _room(model: "SupervisedART") -> tuple[int, np.ndarray]:
    """The most nodes in all, and in each class."""
    assert model.budget is not None
    nodes, classes = int(model.budget), len(model.code_labels_)
    depths = np.full(classes, nodes)
    if model.stack_depth is not None:
        depths = np.minimum(depths, np.ravel(model.stack_depth)[:classes])
    if not depths.any():
        raise InputError("stack_depth leaves no room for a node of any class; raise it")
    needed = np.count_nonzero(depths)
    for name, limit in (("budget", nodes), ("capacity", model.capacity or nodes)):
        if limit < needed:
            raise InputError(
                f"a {name} of {limit} cannot give a node to each of {needed} classes; "
                f"raise it to {needed} or more"
            )
        nodes = min(nodes, int(limit))
    return nodes, depths
