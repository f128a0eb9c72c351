"""Accuracy per node: budgeted models against their peers."""

import copy
import math
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_classification, make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from artchip import SupervisedART, VotingART
from artchip.data.bundled import pines, statlog
from artchip.model.scaling import SaturationWarning
from artchip.report.figures import save
from artchip.workflows.evaluate import Split
from bench.common import PICTURES, cpu_time, table
from bench.tables import PENDIGITS, pendigits

SEEDS = range(5)
NODES, SPARE_NODES, LESSON_ROWS = 256, 128, 200
# A budget, and how large a taught box may grow against what `vigilance_` allows.
LEARNERS = {
    f"budget {NODES}": (NODES, 1),
    f"budget {NODES}, 1 − ρ halved": (NODES, 0.5),
    "plain": (None, 1),
}


def score(learner: Any, split: Split) -> float:
    return learner.fit(split.X_train, split.y_train).score(split.X_test, split.y_test)


def against_peers(splits: dict[str, Split]) -> str:
    rows = []
    for name, split, voters, nodes in (
        ("`statlog`", splits["statlog"], 1, NODES),
        ("`statlog`, 5 voters", splits["statlog"], 5, NODES),
        ("`pines`", splits["pines"], 1, NODES),
        *((name, split, 1, NODES) for name, split in pendigits().items()),
    ):
        head = name, f"{voters * nodes:,}"
        singles = (SupervisedART(budget=nodes, random_state=seed) for seed in SEEDS)
        ours = [score(VotingART(one, voters) if voters > 1 else one, split) for one in singles]
        trees = [DecisionTreeClassifier(max_leaf_nodes=voters * nodes, random_state=0)]
        forests = [RandomForestClassifier(random_state=seed) for seed in SEEDS]
        peers = [KNeighborsClassifier(1)], trees, forests
        rows.append(
            (
                *head,
                f"{np.mean(ours):.2%}",
                f"{min(ours):.2%} to {max(ours):.2%}",
                *(f"{np.mean([score(one, split) for one in peer]):.2%}" for peer in peers),
            )
        )
    header = "Data", "Nodes", "Accuracy", "Range", "1-NN", "Tree", "100-tree forest"
    return f"""\
Test accuracy of `SupervisedART(budget=…)` in 8-bit fixed point, as the mean of
{len(SEEDS)} seeds. The defaults were chosen by cross-validation on training rows. The peers are
scikit-learn's: 1-NN keeps every training row, and the tree may have as many leaves as we have
nodes.
{PENDIGITS}

{table(header, rows)}"""


def tag_bits(count: int) -> int:
    return math.ceil(math.log2(count))


def stored_bits(learner: Any) -> int:
    features, tag = learner.n_features_in_, tag_bits(len(learner.classes_))
    if isinstance(learner, SupervisedART):
        return learner.n_nodes_ * (16 * features + tag)
    if isinstance(learner, KNeighborsClassifier):
        return learner.n_samples_fit_ * (8 * features + tag)
    leaves = [tree.get_n_leaves() for tree in getattr(learner, "estimators_", [learner])]
    return sum(n * tag + (n - 1) * (tag_bits(features) + 8 + tag_bits(2 * n)) for n in leaves)


def families(split: Split) -> Iterator[tuple[str, list[Any], list[Split]]]:
    """Each kind of learner at rising sizes, with the rows that each size learns."""
    sizes = [16 << n for n in range(7)]
    levels = 0, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99
    forests = (3, 32), (5, 64), (10, 128), (20, 256), (40, 512), (100, None)
    for name, learners in {
        "budgeted ART": [SupervisedART(budget=n) for n in sizes[:-1]],
        "plain ART": [SupervisedART(level) for level in levels],
        "tree": [DecisionTreeClassifier(max_leaf_nodes=n, random_state=0) for n in sizes],
        "forest": [RandomForestClassifier(n, max_leaf_nodes=m, random_state=0) for n, m in forests],
    }.items():
        yield name, learners, [split] * len(learners)
    order = np.random.default_rng(0).permutation(len(split.y_train))
    kept = [order[: len(order) >> shift] for shift in range(6)]
    subsets = [Split(split.X_train[i], split.y_train[i], split.X_test, split.y_test) for i in kept]
    for k in 1, 3:
        yield f"{k}-NN", [KNeighborsClassifier(k) for _ in subsets], subsets


def per_bit(splits: dict[str, Split]) -> str:
    figure = Figure((10, 3.8), layout="constrained")
    for axes, (name, split) in zip(figure.subplots(1, len(splits)), splits.items(), strict=True):
        for label, learners, taught in families(split):
            scores = [100 * score(*pair) for pair in zip(learners, taught, strict=True)]
            points = sorted(zip(map(stored_bits, learners), scores, strict=True))
            width = 2.5 if label == "budgeted ART" else 1.2
            axes.semilogx(*zip(*points, strict=True), "o-", label=label, lw=width, ms=2 + width)
        axes.set(title=name, xlabel="Stored bits", ylabel="Test accuracy, %")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower right")
    save(figure, PICTURES / "accuracy_per_bit.png", dpi=90)
    return """\
## Accuracy against stored bits

![Test accuracy against stored bits](../img/accuracy_per_bit.png)

One seed. A node stores two 8-bit edges a feature and a class; a neighbour one value a feature and
a class; a tree's branch a feature number, a threshold and one pointer; a leaf a class. Plain ART
grows with ρ, and k-NN with the random share of the rows that it keeps."""


def noisy_sets() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    rows, rng = 12_000, np.random.default_rng(7)
    y = rng.integers(4, size=rows)
    yield "4 overlapping Gaussians", rng.normal(size=(rows, 6)) + 1.5 * np.eye(6)[y], y
    yield "2 moons, noise 0.35", *make_moons(rows, noise=0.35, random_state=7)
    yield (
        "3 classes, 10 of 16 features idle, 20% of labels random",
        *make_classification(rows, 16, n_informative=4, n_classes=3, flip_y=0.2, random_state=7),
    )
    X = rng.random((rows, 8))
    y = ((X[:, 0] > 0.3) & (X[:, 1] < 0.6) | (X[:, 2] > 0.8)) ^ (rng.random(rows) < 0.1)
    yield "thresholds on 3 of 8 features, 10% of labels flipped", X, y


def noisy() -> str:
    sizes, rows, leads = (8, 32, 256), [], []
    for name, X, y in noisy_sets():
        split, cells = Split(X[:3000], y[:3000], X[3000:], y[3000:]), []
        for n in sizes:
            ours = score(SupervisedART(budget=n), split)
            tree = score(DecisionTreeClassifier(max_leaf_nodes=n, random_state=0), split)
            cells.append(f"{ours:.1%} / {tree:.1%}")
            leads.append(100 * (ours - tree))
        rows.append((name, *cells))
    return f"""\
## Noisy classes

Ours / a tree with as many leaves, on synthetic sets of 3,000 training and 9,000 test rows.

{table(("Data", *(f"{n} nodes" for n in sizes)), rows)}

Our lead is from {min(leads):+.2f} to {max(leads):+.2f} points."""


def lessons(split: Split, new: Any) -> Iterator[list[float]]:
    """For each of LEARNERS, what teaching it the class `new` does."""
    known, old = split.y_train != new, split.y_test != new
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~known))[:LESSON_ROWS]
    fitted = {
        budget: SupervisedART(budget=budget, input_range=(0, 255)).fit(
            split.X_train[known], split.y_train[known]
        )
        for budget in (NODES, None)
    }
    for budget, side in LEARNERS.values():
        model = copy.deepcopy(fitted[budget])
        nodes, before = model.n_nodes_, model.score(split.X_test[old], split.y_test[old])
        vigilance = round(1 - side * (1 - model.vigilance_), 6)
        model.set_params(vigilance=vigilance, capacity=nodes + SPARE_NODES)
        model.learn(split.X_train[rows], split.y_train[rows])
        right = model.predict(split.X_test) == split.y_test
        yield [before, right[old].mean(), right[~old].mean(), right.mean(), model.n_nodes_ - nodes]


def teaching(splits: dict[str, Split]) -> str:
    rows = []
    for name, split in splits.items():
        labels, counts = np.unique(split.y_train, return_counts=True)
        results = np.array([list(lessons(split, new)) for new in labels[counts >= LESSON_ROWS]])
        for learner, own in zip(LEARNERS, results.swapaxes(0, 1), strict=True):
            before, _, recall, overall, added = own.mean(axis=0)
            lost = 100 * (own[:, 0] - own[:, 1])
            cells = f"{before:.1%}", f"{lost.mean():.1f} ({lost.max():.1f})", f"{recall:.1%}"
            rows.append((f"`{name}`", learner, *cells, f"{overall:.1%}", f"{added:.0f}"))
    header = "Old classes before", "Points lost (worst)", "New class", "All after", "Nodes added"
    return f"""\
## Teaching a new class

Each class with {LESSON_ROWS} training rows or more is left out of `fit` in turn. Then
{LESSON_ROWS} of its rows, and no others, are learned by the chip's rule at `vigilance_`, with
{SPARE_NODES} spare nodes. Figures are test accuracy, averaged over the classes. Part of the
loss is the new class's due, as it overlaps the old.

{table(("Data", "Model", *header), rows)}"""


def fit_time(split: Split) -> str:
    fit, X, y = SupervisedART(budget=NODES).fit, split.X_train, split.y_train
    ours = cpu_time(partial(fit, X, y), 2)
    forest = cpu_time(partial(RandomForestClassifier(random_state=0).fit, X, y), 2)
    times, rng = {len(y): ours}, np.random.default_rng(0)
    for copies in 4, 16, 64:
        many = np.tile(X, (copies, 1)) + rng.integers(4, size=(copies * len(X), X.shape[1]))
        times[len(many)] = cpu_time(partial(fit, many, np.tile(y, copies)), 1)
    rows = [
        (f"{n:,}", f"{seconds:.2f}", f"{1e6 * seconds / n:.0f}") for n, seconds in times.items()
    ]
    return f"""\
## Fit time

CPU time on one core, with compiled kernels cached. A {NODES}-node fit of `statlog` takes
{ours / forest:.1f} times as long as a 100-tree random forest.
The larger tables are jittered copies.

{table(("Rows", "Seconds", "µs a row"), rows)}"""


def run() -> str:
    splits = {workload.name: Split.of(workload) for workload in (statlog(), pines())}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SaturationWarning)
        parts = against_peers(splits), per_bit(splits), noisy(), teaching(splits)
    return "\n\n".join(["# Accuracy per node", *parts, fit_time(splits["statlog"])])
