"""Float against fixed point, over bit widths and training orders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from artchip.errors import InputError
from artchip.model.estimators.checks import check_params
from artchip.model.estimators.state import Setup
from artchip.model.rules import Dynamics
from artchip.workflows.evaluate import Split
from artchip.workflows.parallel import Workers
from artchip.workflows.study import pinned
from artchip.workflows.validation import fit_trial

BITS = (3, 4, 5, 6, 7, 8, 10, 12)
_FLOAT_BITS = 64
_WIDEST = [(16, 4), (12, 4), (10, 4)]


@dataclass(frozen=True)
class Row:
    """One number format, averaged over the orders. `bits` is None for float."""

    bits: int | None
    frac_bits: int | None
    accuracy: float
    spread: float  # the accuracy's standard deviation
    nodes: float
    agreement: float  # the share of answers equal to the reference's after the same order
    bits_per_node: int  # of weights

    @property
    def name(self) -> str:
        if self.bits is None:
            return "float"
        return f"{self.bits} + {self.frac_bits} bits" if self.frac_bits else f"{self.bits} bits"


@dataclass(frozen=True)
class Comparison:
    reference: Row
    formats: list[Row]
    too_wide: list[tuple[int, int]]  # formats that these many features do not allow
    vigilance: float
    orders: int

    @property
    def lifelong(self) -> bool:
        """That rule has no vigilance, and no float form: its reference is a wide format."""
        return self.reference.bits is not None

    @property
    def narrowest(self) -> Row | None:
        """The narrowest format whose mean accuracy is within the reference's spread, or better."""
        least = self.reference.accuracy - self.reference.spread - 1e-12
        matching = [row for row in self.formats if row.accuracy >= least]
        return min(matching, key=lambda row: (row.bits_per_node, -row.accuracy), default=None)

    @property
    def verdict(self) -> str:
        spread = f"{self.reference.name} within its spread over {self.orders} training orders"
        if self.narrowest is None:
            return f"None of these formats matches {spread}."
        return f"The narrowest format that matches {spread}: {self.narrowest.name}."

    @property
    def table(self) -> list[list[str]]:
        """Headings, then a line a format."""
        return [
            ["Format", "Accuracy", "Nodes", f"Agrees with {self.reference.name}", "Bits a node"]
        ] + [
            [
                row.name,
                f"{row.accuracy:.2%} ± {row.spread * 100:.2f}",
                f"{row.nodes:,.0f}",
                f"{row.agreement:.1%}",
                f"{row.bits_per_node:,}",
            ]
            for row in [self.reference, *self.formats]
        ]


def compare(
    estimator: Any,
    splits: Split | Sequence[Split],
    bits: Sequence[int] | None = None,
    frac_bits: Sequence[int] | None = None,
    orders: int = 5,
    workers: Workers | None = None,
) -> Comparison:
    """Every format learns each split in the same orders, with one vigilance and input range."""
    # Weights only ever take the inputs' values when β is 1, so more bits would stay zero.
    lifelong = estimator.dynamics == Dynamics.LIFELONG
    frac_bits = frac_bits or ((0,) if estimator.beta == 1 and not lifelong else (0, 2, 4))
    asked = [
        (width, extra) for width in sorted(set(bits or BITS)) for extra in sorted(set(frac_bits))
    ]
    pairs = pinned(estimator, splits)
    features = pairs[0][1].X_train.shape[1]
    formats = [pair for pair in asked if _fits(estimator, features, *pair)]
    if not formats:
        raise InputError(f"these formats are all too wide for {features} features; lower --bits")
    settings = [_fixed(*pair) for pair in formats]
    if lifelong:  # which has no floating-point form
        widest = next(pair for pair in _WIDEST + formats[::-1] if _fits(estimator, features, *pair))
    settings.insert(0, _fixed(*widest) if lifelong else {"arithmetic": "float"})
    seeds = [(estimator.random_state or 0) + order for order in range(orders)]
    tasks = [{**one, "shuffle": True, "random_state": seed} for one in settings for seed in seeds]
    runs = list((workers or Workers()).map("Comparing", partial(_run, pairs), tasks))
    answers, nodes = (
        np.reshape(part, (len(settings), orders, -1)) for part in zip(*runs, strict=True)
    )
    accuracies = (answers == np.concatenate([split.y_test for _, split in pairs])).mean(axis=2)
    reference, *rows = (
        Row(
            bits=one.get("bits"),
            frac_bits=one.get("frac_bits"),
            accuracy=float(accuracies[n].mean()),
            spread=float(accuracies[n].std(ddof=1)),
            nodes=float(nodes[n].mean()),
            agreement=float((answers[n] == answers[0]).mean()),
            bits_per_node=2 * features * (one.get("bits", _FLOAT_BITS) + one.get("frac_bits", 0)),
        )
        for n, one in enumerate(settings)
    )
    too_wide = [pair for pair in asked if pair not in formats]
    return Comparison(reference, rows, too_wide, pairs[0][0].vigilance, orders)


def _fixed(bits: int, frac_bits: int) -> dict[str, Any]:
    return {"arithmetic": "fixed", "bits": bits, "frac_bits": frac_bits}


def _fits(estimator: Any, features: int, bits: int, frac_bits: int) -> bool:
    check_params(bits=bits, frac_bits=frac_bits)
    try:
        Setup.of(
            estimator.get_params() | {"bits": bits, "frac_bits": frac_bits}, features, {}, None
        )
    except InputError:
        return False
    return True


def _run(pairs: list[tuple[Any, Split]], params: dict[str, Any]) -> tuple[np.ndarray, float]:
    """The answers on every split, and the mean number of nodes."""
    answers, nodes = [], []
    for estimator, split in pairs:
        model = fit_trial(clone(estimator).set_params(**params), split)
        answers.append(model.predict(split.X_test))
        nodes.append(model.n_nodes_)
    return np.concatenate(answers), float(np.mean(nodes))
