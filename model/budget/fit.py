"""`SupervisedART(budget=N)`: the host chooses N boxes, and the chip runs them unchanged.

docs/budget.md describes the method.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from threadpoolctl import threadpool_limits

from artchip.errors import InputError
from artchip.model.budget.descent import BATCH, descend
from artchip.model.budget.seed import Boxes, cluster, telling_features, tree_leaves
from artchip.model.budget.trim import Logic, trim
from artchip.model.familiar import distances_of
from artchip.model.format import Format
from artchip.model.holdout import Rows, folds
from artchip.model.network import Limits, Network, arithmetic_of
from artchip.model.rules import Memory, Numbers, Rules
from artchip.model.tuning import from_spread
from artchip.progress import Progress, silent

# A training row is shown this often, and less in tables past _MANY_ROWS, whose rows repeat
# one another. Past _MOST_ROWS they add nothing.
_PASSES, _LATER_PASSES, _MANY_ROWS, _MOST_ROWS = 200, 10, 5000, 200_000
_FEWEST_STEPS = 200
_TRIAL_ROWS = 100, 20_000
_TRIAL_EFFORT = 0.25
_FOLDS, _HELD_ROWS = 4, 1000
_NEGLIGIBLE = 0.005  # a gain in accuracy that is no reason to leave the budget unspent
_TAIL = 0.05  # of the training rows fail the vigilance that "auto" chooses
_LEAST_SIDE = 0.1  # that the vigilance leaves a later box, in standard deviations of the data


class Placed(NamedTuple):
    weights: np.ndarray  # in address order
    tags: np.ndarray
    vigilance: float  # at which to go on learning
    distances: np.ndarray  # that new rows can be expected to have


class _Plan(NamedTuple):
    nodes: int
    features: tuple[int, ...]  # boxes span the whole range of the others, and so ignore them
    tree: bool = False


@dataclass(frozen=True)
class Budget:
    format: Format
    rules: Rules
    nodes: int  # the most in all
    depths: np.ndarray  # the most of each class
    seed: int
    effort: float

    @classmethod
    def of(
        cls,
        fmt: Format,
        rules: Rules,
        nodes: int,
        limits: Limits,
        rows: Rows,
        seed: int,
        effort: float,
    ) -> Self:
        """A budget of `nodes` within a network's `limits`, for the classes of these rows."""
        classes, stacked = rows.tags.max() + 1, rules.memory == Memory.STACKS
        depths, capacity = np.full(classes, nodes), nodes
        if limits is not None and stacked:
            depths = np.minimum(depths, np.ravel(limits)[:classes])
        elif isinstance(limits, int):
            capacity = limits
        if not depths.any():
            raise InputError("stack_depth leaves no room for a node of any class; raise it")
        needed = np.count_nonzero(depths)
        for name, limit in ("budget", nodes), ("capacity", capacity):
            if limit < needed:
                raise InputError(
                    f"a {name} of {limit} cannot give a node to each of {needed} classes; "
                    f"raise it to {needed} or more"
                )
        return cls(fmt, rules, int(min(nodes, capacity)), depths, seed, effort)

    def fit(self, rows: Rows, logic: Logic | None = None, progress: Progress = silent) -> Placed:
        rows = rows.take(self.depths[rows.tags] > 0).at_most(_MOST_ROWS)
        splits = folds(rows.at_most(_TRIAL_ROWS[1]), _FOLDS, _HELD_ROWS)
        # Threads would make k-means' sums, and so the model, depend on the number of cores.
        with threadpool_limits(1):
            network, plan, first = next(
                (fitted, plan, trial)
                for plan, trial in self._plans(splits, progress)
                if (fitted := self._train(plan, rows, progress=progress))
            )
            trials: list[Network | None] = [first] if first else []
            trials += [
                self._train(plan, taught, _TRIAL_EFFORT) for taught, _ in splits[len(trials) :]
            ]
        rows = rows.at_most(_TRIAL_ROWS[1])
        if logic:
            nodes = trim(network.nodes(), rows, logic, self.seed, self.effort, progress)
            network = Network.of(self.format, self.rules).holding(*nodes)
        matches = network.classify(rows.samples)[1] / (self.format.features * network.rule.one)
        level = math.floor(np.quantile(matches, _TAIL) * 10_000) / 10_000
        vigilance = min(level, from_spread(network, rows.samples, _LEAST_SIDE))
        # A trial's boxes are not the final ones, so its held-out distances are scaled by how the
        # two models measure their own training rows.
        own = distances_of(network, rows)
        scaled = [
            distances_of(trial, held) * _ratio(own, distances_of(trial, taught), network.rule.one)
            for trial, (taught, held) in zip(trials, splits, strict=True)
            if trial
        ]
        expected = np.sort(np.concatenate(scaled or [own]))
        # New rows lie no nearer than the training rows do.
        least = np.quantile(own, np.linspace(0, 1, len(expected)), method="higher")
        weights, tags = network.nodes()
        return Placed(weights, tags, vigilance, np.maximum(expected, least))

    def _train(
        self, plan: _Plan, rows: Rows, effort: float = 1, progress: Progress = silent
    ) -> Network | None:
        """A network, in the model's own arithmetic, of the plan's boxes. A tree may not fit."""
        network = Network.of(self.format, self.rules)
        rule, tags = network.rule, rows.tags
        scaled = rows.samples[:, plan.features] * (rule.unit / rule.one)
        if plan.tree:
            boxes = tree_leaves(scaled, tags, plan.nodes, self.depths, self.seed)
            return None if boxes is None else _fill(network, plan, boxes)
        boxes, spread = cluster(scaled, tags, plan.nodes, self.depths, self.seed)
        if np.ptp(tags):
            shown = _PASSES * min(len(tags), _MANY_ROWS) + _LATER_PASSES * len(tags)
            steps = max(_FEWEST_STEPS, round(self.effort * effort * shown / BATCH))
            boxes = descend(
                arithmetic_of(self.format, replace(self.rules, arithmetic=Numbers.FLOAT)),
                rule.one if rule.exact else None,
                boxes,
                spread,
                scaled,
                tags,
                steps,
                np.random.default_rng(self.seed),
                lambda done: progress("Fitting the boxes", done, steps),
            )
        return _fill(network, plan, boxes)

    def _plans(
        self, splits: list[tuple[Rows, Rows]], progress: Progress
    ) -> list[tuple[_Plan, Network | None]]:
        """The whole budget, after any simpler plan that clearly beats it on the first fold.

        Fewer nodes win on small noisy tables, fewer features where some are idle, and a tree where
        classes follow thresholds. Each plan comes with the network of its trial.
        """
        whole = _Plan(self.nodes, tuple(range(self.format.features)))
        if not splits or _FOLDS * len(splits[0][1].tags) < _TRIAL_ROWS[0]:
            return [(whole, None)]
        taught, held = splits[0]
        if not np.ptp(taught.tags):
            return [(whole, None)]
        classes, usable = np.count_nonzero(self.depths), min(self.nodes, len(taught.tags))
        mask = telling_features(taught.samples, taught.tags, self.seed)
        telling = tuple(np.flatnonzero(mask).tolist())
        rivals = [
            *(_Plan(n, f) for n in (self.nodes, usable // 8) for f in (whole.features, telling)),
            *(_Plan(usable >> shift, whole.features, tree=True) for shift in (0, 2, 4)),
        ]
        plans = [plan for plan in dict.fromkeys(rivals) if plan.nodes >= classes]
        trials, right = {}, {}
        for done, plan in enumerate(plans, 1):
            if network := self._train(plan, taught, _TRIAL_EFFORT):
                trials[plan] = network
                right[plan] = network.tags(network.classify(held.samples)[0]) == held.tags
            progress("Trying simpler models", done, len(plans))
        # Rows gained, less one standard error of that paired count and less what is negligible.
        # The rows of a group gain or lose together, so they count as one draw.
        draws = np.arange(len(held.tags)) if held.groups is None else held.groups
        gains = {plan: np.bincount(draws, hits * 1 - right[whole]) for plan, hits in right.items()}
        leads = {
            plan: gain.sum() - np.linalg.norm(gain) - _NEGLIGIBLE * len(held.tags)
            for plan, gain in gains.items()
        }
        better = sorted((plan for plan in leads if leads[plan] > 0), key=lambda plan: -leads[plan])
        return [(plan, trials[plan]) for plan in (*better, whole)]


def _fill(network: Network, plan: _Plan, boxes: Boxes) -> Network:
    order, rule = np.argsort(boxes.tags, kind="stable"), network.rule
    weights = np.zeros((len(order), network.width))
    columns = np.add.outer([0, network.width // 2], plan.features).ravel()
    weights[:, columns] = np.rint(boxes.weights * rule.one) if rule.exact else boxes.weights
    return network.holding(weights[order], boxes.tags[order])


def _ratio(ours: np.ndarray, theirs: np.ndarray, one: float) -> float:
    """Of the means of the largest fifth of two sets of distances, which may both be zero."""
    a, b = (np.sort(distances)[4 * len(distances) // 5 :].mean() for distances in (ours, theirs))
    return (a + one / 256) / (b + one / 256)
