"""All that a fitted estimator holds. A change makes a new one, so a refusal leaves the old."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from artchip.errors import InputError
from artchip.model.estimators.checks import check_params
from artchip.model.familiar import Thresholds, radius_of, thresholds
from artchip.model.format import Format, as_decimal
from artchip.model.labels import Labels, assign_codes, sort_labels
from artchip.model.network import Limits, Network
from artchip.model.rules import FLOAT_EPSILON, Choice, Commit, Dynamics, Memory, Numbers, Rules

_ALPHA, _LIFELONG_ALPHA = 0.001, 0.125
_LIFELONG_NODES = 256


@dataclass(frozen=True)
class Setup:
    """An estimator's checked arguments, and what follows from them."""

    params: dict[str, Any]
    format: Format
    rules: Rules
    limits: Limits

    @classmethod
    def of(
        cls, params: dict[str, Any], features: int, implied: dict[str, Any], alpha: float | None
    ) -> Self:
        """`implied` stands for the arguments that this kind of estimator does not take.

        `alpha` is the one that existing nodes were fitted under, which an argument of None keeps.
        """
        check_params(**params)
        given = params | implied
        limits = given.get("stack_depth" if given.get("memory") == Memory.STACKS else "capacity")
        lifelong = given["dynamics"] == Dynamics.LIFELONG
        if lifelong:
            given |= {"choice": Choice.DIFFERENCE, "commit": Commit.FAST}
            limits = limits or given["budget"] or _LIFELONG_NODES
        frac_bits = given["frac_bits"]
        if frac_bits is None:
            frac_bits = 0 if given["beta"] == 1 and not lifelong else 2
        alpha = given["alpha"] or alpha or (_LIFELONG_ALPHA if lifelong else _ALPHA)
        sizes = features, int(given["bits"]), int(frac_bits)
        fmt = Format(*sizes, as_decimal(alpha), as_decimal(given["beta"]))
        return cls(
            params,
            replace(fmt, unfamiliar=as_decimal(given["unfamiliar"])) if lifelong else fmt,
            Rules(**{rule.name: given[rule.name] for rule in fields(Rules) if rule.name in given}),
            np.asarray(limits).tolist(),
        )

    @property
    def lifelong(self) -> bool:
        return self.rules.dynamics == Dynamics.LIFELONG

    @property
    def calibrates(self) -> bool:
        """Whether a radius decides `familiar`, in place of the thesis' rule."""
        return self.params["vigilance"] == "auto" or self.params.get("budget") is not None

    def threshold(self, level: float) -> float:
        return self.rules.threshold(self.format, level)

    def radius(self, distance: float) -> float:
        """The nearest radius that a core can hold."""
        if self.rules.arithmetic == Numbers.FIXED:
            return round(min(float(distance), self.format.input_norm))
        return min(float(distance) + FLOAT_EPSILON, float(self.format.features))

    def radius_at(self, vigilance: float) -> float:
        """The radius around a point that the thesis' rule allows."""
        return self.radius((1 - vigilance) * self.radius(np.inf))

    def calibrated(self, calibration: np.ndarray) -> float:
        return self.radius(radius_of(calibration, self.params["unfamiliar"]))


@dataclass(frozen=True, eq=False)
class State:
    setup: Setup
    scaling: Any  # a Scaling, or whatever else has its `encode`
    network: Network  # the one part that learning changes in place
    vigilance: float = 0.0
    labels: Labels = field(default_factory=Labels)
    listed: Labels = field(default_factory=Labels)  # classes that `partial_fit` was told of
    max_classes: int | None = None
    calibration: np.ndarray = field(default_factory=lambda: np.empty(0))  # held-out distances

    def __post_init__(self) -> None:
        if self.room is not None and len(self.labels) > self.room:
            raise InputError(
                f"class {self.labels.present.tolist()[-1]!r} is beyond the {self.room} classes "
                f"that the chip or the stack_depth list allows; make room for {len(self.labels)}"
            )

    @property
    def room(self) -> int | None:
        """The most tags that there may be."""
        depths = len(self.setup.limits) if isinstance(self.setup.limits, list) else None
        return min(filter(None, [depths, self.max_classes]), default=None)

    @cached_property
    def classes(self) -> np.ndarray:
        return sort_labels(assign_codes(self.labels.present, self.listed.present)[0])

    def thresholds(self, level: float | None = None) -> Thresholds:
        if level is not None:
            check_params(level=level)
        setup = self.setup
        return thresholds(setup.format, setup.rules, self.vigilance, self.network.radius, level)


def changed(before: dict[str, Any], after: Mapping[str, Any]) -> list[str]:
    """The names of the arguments whose values differ."""
    return [
        name
        for name, value in before.items()
        if after[name] is not value and _plain(after[name]) != _plain(value)
    ]


def _plain(value: Any) -> Any:
    """With arrays and pandas' series as lists, which can be compared."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return [*map(_plain, value)] if isinstance(value, list | tuple) else value
