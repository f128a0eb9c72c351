"""The most accurate model whose frozen core fits a number of an ECP5's LUTs."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from artchip.boards.flow.harness import Design, harnessed
from artchip.boards.synthesis import synthesise
from artchip.errors import InputError
from artchip.hw.frozen.terms import Table, terms_of
from artchip.hw.image import Image
from artchip.hw.sizing import size_core
from artchip.hw.spec import Engine, most_parallel_nodes
from artchip.hw.verilog import CORE_MODULE, core_verilog
from artchip.model.budget.trim import Logic
from artchip.model.estimators.supervised import SupervisedART
from artchip.model.format import Format
from artchip.model.ranges import choose_scaling
from artchip.model.results import Classified
from artchip.progress import Progress, silent

_BITS = 4, 3, 5, 6, 2  # with more, an edge has too many places to try
_FEW = 16  # features
_BOARD, _CLOCK_MHZ = "ulx3s", 200
# Another order of names in the Verilog moves the count by a little.
_MARGIN = 0.98
# LUTs, fitted to synthesis: for the queue, for each node's comparator, and for each bit of a term.
_FIXED, _NODE, _ADDER_BIT, _TERM_BIT = 350, 35, 2, 0.68
_LEAST_NODE = 50  # with an edge or two


def frozen_luts(model: SupervisedART) -> int:
    """What Yosys and nextpnr's packer make of the model's frozen core, in the pin harness."""
    spec = size_core(model, engine=Engine.FROZEN)
    core = Design(core_verilog(spec, Image.of(model, spec)), CORE_MODULE)
    return synthesise(harnessed(core), _BOARD, _CLOCK_MHZ).resources.luts


def logic_for(fmt: Format, luts: float) -> Logic:
    """An estimate of what a frozen core spends on its nodes, where it has `luts` in all."""
    adder, table = np.zeros((2, fmt.one + 1, fmt.one + 1))
    single = replace(fmt, features=1)
    for pair in product(range(fmt.one + 1), repeat=2):
        for term in terms_of(single, np.array(pair))[0]:
            width = term.most.bit_length()
            adder[pair] += _ADDER_BIT * width
            table[pair] += _TERM_BIT * (width if isinstance(term, Table) else fmt.bits)
    return Logic(luts - _FIXED, _NODE, adder, table)


class WithinLuts(BaseEstimator):
    """Fits a copy of `network`, as `network_`, so that its frozen core takes at most `luts`.

    `network` gives the bits, the range and, by its budget, the most nodes. A full fit is checked by
    synthesis, which gives `luts_`. A trial, with an `effort` below 1, goes by the estimate.
    """

    def __init__(self, network: SupervisedART, luts: int) -> None:
        self.network = network
        self.luts = luts

    def fit(
        self, X: Any, y: Any, groups: Any = None, effort: float = 1, progress: Progress = silent
    ) -> Self:
        X, (tags, labels) = np.asarray(X), pd.factorize(np.asarray(y))
        (bits,), classes = usable_bits(X, y, self.luts, self.network.bits), len(labels)
        fmt = _format(X.shape[1], bits)
        logic = logic_for(fmt, _MARGIN * self.luts)
        network = clone(self.network).set_params(choice="difference")
        network.set_params(
            budget=min(_first_nodes(fmt, logic, classes), network.budget or math.inf)
        )
        if network.input_range == "auto" and _only_headroom(X, tags, bits):
            network.set_params(input_range="minmax")
        while logic.total >= classes * logic.node:
            self.network_ = network.fit(X, y, groups, effort=effort, logic=logic, progress=progress)
            if effort < 1:
                return self
            progress("Counting the LUTs", 0, None)
            self.luts_ = frozen_luts(self.network_)
            progress("Counting the LUTs", 1, 1)
            if self.luts_ <= _MARGIN * self.luts:
                return self
            logic = replace(logic, total=logic.total * _MARGIN**2 * self.luts / self.luts_)
        raise InputError(f"the smallest core took {self.luts_:,} LUTs; allow more than that")

    @property
    def estimators_(self) -> list[SupervisedART]:
        return [self.network_]

    def classify(self, X: Any) -> Classified:
        return self.network_.classify(X)


def usable_bits(X: np.ndarray, y: Any, luts: int, bits: int | None = None) -> list[int]:
    """The widths that are worth a fit, the likeliest first, or else why there is none."""
    features, (tags, labels) = X.shape[1], pd.factorize(np.asarray(y))
    classes = len(labels)
    if bits not in (None, *_BITS):
        raise InputError(f"a fit to LUTs takes {min(_BITS)} to {max(_BITS)} bits, not {bits}")
    least = math.ceil((_FIXED + classes * _LEAST_NODE) / _MARGIN)
    if luts < least:
        raise InputError(
            f"a frozen core for {classes:,} classes takes at least {least:,} LUTs, not {luts:,}; "
            "allow more, or merge classes"
        )
    # Many features make up for coarse codes, and few need fine ones.
    tried = [bits] if bits else [n for n in _BITS if n != (6 if features > _FEW else 2)]
    if fitting := [n for n in tried if classes <= most_parallel_nodes(_format(features, n))]:
        return [n for n in fitting if n == max(fitting) or _parts_classes(X, tags, n)]
    raise InputError(
        f"a frozen core cannot hold a node of {features:,} features for each of {classes:,} "
        "classes; use fewer bits or features, or a scanning core"
    )


def _parts_classes(X: np.ndarray, tags: np.ndarray, bits: int) -> bool:
    with suppress(InputError):
        return bool(choose_scaling(X, "auto", bits, tags))
    return False


def _format(features: int, bits: int) -> Format:
    return Format(features, bits, frac_bits=0, alpha=0.001, beta=1)


def _first_nodes(fmt: Format, logic: Logic, classes: int) -> int:
    """More than can stay, since trimming drops those that earn least."""
    whole = logic.node + fmt.features * logic.adder[fmt.one // 2, fmt.one // 2]
    nodes = max(0.42 * math.sqrt(logic.total), 1.5 * logic.total / whole, classes)
    return min(round(nodes), most_parallel_nodes(fmt))


def _only_headroom(X: np.ndarray, tags: np.ndarray, bits: int) -> bool:
    """Whether the automatic range only adds room for later lessons, of which there are none."""
    usual = choose_scaling(X, "auto", bits, tags)
    inside = (usual.low <= X.min(axis=0)) & (X.max(axis=0) <= usual.high)
    return bool(inside.all() and (usual.step != 1).any())
