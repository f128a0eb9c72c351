"""A network's node memory, and the calls that run the search over it. No labels, no scaling."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from artchip.errors import InputError
from artchip.limits import MAX_CLASSES, MAX_NODES
from artchip.model import search
from artchip.model.format import Format
from artchip.model.rules import DYNAMICS, FLOAT_EPSILON, Rules
from artchip.model.search import NONE, Arithmetic, Bank, Scan, Stacks
from artchip.model.simd import LANES
from artchip.progress import Progress, silent

# A capacity, one depth for every stack, a depth for each, or no limit.
Limits = int | Sequence[int] | None

# Weights that one kernel call reads: a few hundredths of a second, so that Ctrl-C is heard.
_WORK = 1 << 29


def arithmetic_of(fmt: Format, rules: Rules) -> Arithmetic:
    exact, weber = rules.arithmetic == "fixed", rules.choice == "weber"
    return Arithmetic(
        exact=exact,
        weber=weber,
        slow=rules.commit == "slow",
        stacks=rules.memory == "stacks",
        dynamics=DYNAMICS.index(rules.dynamics),
        one=float(fmt.one if exact else 1),
        unit=float(1 << fmt.frac_bits if exact else 1),
        alpha=float(fmt.alpha_q if exact else fmt.alpha),
        gain=(4.0 if exact else 1.0) if weber else 1 - 2.0**-fmt.shift,
        beta=float(fmt.beta_q if exact else fmt.beta),
        epsilon=1.0 if exact else FLOAT_EPSILON,
        noise=0.0 if exact else 4e-15 * fmt.features**2,
    )


def _aligned(shape: tuple[int, ...], dtype: Any, fill: float) -> np.ndarray:
    """An array that starts on a cache line: a vector that straddles two loads half as fast."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    array = raw[start : start + size].view(dtype).reshape(shape)
    array[...] = fill
    return array


def empty_bank(rows: int, width: int, dtype: Any) -> Bank:
    places = (rows * LANES,)
    return Bank(
        weights=_aligned((rows, width, LANES), dtype, 0),
        norms=_aligned(places, dtype, 0),
        scales=_aligned(places, np.float32, 0),
        offsets=_aligned(places, np.float32, np.inf),
        codes=_aligned(places, np.int32, NONE),
        numbers=_aligned(places, np.int32, NONE),
    )


def empty_scan(bank: Bank) -> Scan:
    rows, width, _ = bank.weights.shape
    dtype = bank.weights.dtype
    return Scan(
        np.empty(width, dtype),
        np.empty(rows * LANES, dtype),
        np.empty(rows * LANES, np.float32),
        np.empty(rows + 1, np.int64),
    )


class Network:
    """Nodes of `width` weights each. Samples are codes, or values in [0, 1] in float arithmetic."""

    def __init__(self, rule: Arithmetic, width: int, limits: Limits = None) -> None:
        self.rule, self.width, self.limits = rule, width, limits
        # The narrowest lanes that hold any norm.
        narrow = np.uint16 if width * rule.one < 1 << 16 else np.int32
        self.dtype = np.dtype(narrow if rule.exact else np.float64)
        self.bank = empty_bank(0, width, self.dtype)
        depths = np.full(MAX_CLASSES if rule.stacks else 1, MAX_NODES + 1)
        if isinstance(limits, Sequence):
            depths[: len(limits)] = limits
        elif limits is not None:
            depths[:] = limits
        self.stacks = Stacks(np.zeros_like(depths), depths, np.zeros_like(depths), np.zeros(1, int))

    @classmethod
    def of(cls, fmt: Format, rules: Rules, limits: Limits = None) -> Self:
        return cls(arithmetic_of(fmt, rules), 2 * fmt.features, limits)

    def __len__(self) -> int:
        return int(self.stacks.counts.sum())

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilt from its nodes, so that a copy is aligned and writable however it travelled.
        return type(self), (self.rule, self.width, self.limits), self.nodes()

    def __setstate__(self, nodes: tuple[np.ndarray, np.ndarray]) -> None:
        self.holding(*nodes)

    @property
    def rows(self) -> int:
        return int(self.stacks.rows[0])

    def places(self) -> np.ndarray:
        """Every node's place, in address order."""
        places = np.flatnonzero(self.bank.codes != NONE)
        if self.rule.stacks:
            return places[np.argsort(self.bank.codes[places], kind="stable")]
        return places

    def weights(self, places: np.ndarray) -> np.ndarray:
        weights = self.bank.weights[places // LANES, :, places % LANES]
        return weights.astype(np.int64) if self.rule.exact else weights

    def nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and class codes, in address order."""
        places = self.places()
        return self.weights(places), self.bank.codes[places].astype(np.int64)

    def holding(self, weights: np.ndarray, codes: np.ndarray) -> Self:
        """Fill an empty network with nodes given in address order."""
        stack = codes if self.rule.stacks else np.zeros_like(codes)
        counts = np.bincount(stack, minlength=len(self.stacks.counts))
        for i in np.flatnonzero(counts > self.stacks.limits):
            name = f"stack_depth of class code {i}" if self.rule.stacks else "capacity"
            raise InputError(
                f"{counts[i]} nodes do not fit a {name} of {self.stacks.limits[i]}; raise it"
            )
        rows = -(-counts // LANES)
        bases = (np.cumsum(rows) - rows) * LANES
        numbers = np.arange(len(codes)) - (np.cumsum(counts) - counts)[stack]
        places = bases[stack] + numbers
        self._reserve(int(rows.sum()))
        self.bank.weights[places // LANES, :, places % LANES] = weights
        self.bank.codes[places], self.bank.numbers[places] = codes, numbers
        if len(places):
            search.price_all(self.rule, self.bank, places)
        self.stacks.counts[:], self.stacks.tops[:] = counts, bases + counts - 1
        self.stacks.rows[0] = rows.sum()
        return self

    def _reserve(self, rows: int) -> None:
        if rows > len(self.bank.weights):
            grown = empty_bank(max(rows, 2 * len(self.bank.weights)), self.width, self.dtype)
            for new, old in zip(grown, self.bank, strict=True):
                new[: len(old)] = old
            self.bank = grown

    def run(
        self,
        kernel: Callable[..., object],
        samples: np.ndarray,
        arguments: Callable[[slice], tuple[Any, ...]],
        progress: Progress = silent,
        effort: int = 1,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Feed samples to a learning kernel in chunks. Return their outcomes and places.

        `arguments` gives the kernel's own arguments for a chunk, once `bank` has room for it.
        `effort` is how many scans of the memory a sample may cost.
        """
        samples = np.require(samples, self.dtype, "CW")
        total = len(samples)
        outcomes, places = np.empty(total, np.int8), np.empty(total, np.int64)
        done = 0
        while done < total:
            work = effort * (self.rows + 8) * LANES * (self.width + 32) * self.dtype.itemsize
            size = min(total - done, 2048, max(1, _WORK // work))
            # At worst every sample commits, and every stack opens a row.
            self._reserve(self.rows + size // LANES + min(size, len(self.stacks.counts)))
            chunk = slice(done, done + size)
            state = self.rule, self.bank, self.stacks, empty_scan(self.bank)
            kernel(*state, samples[chunk], outcomes[chunk], places[chunk], *arguments(chunk))
            done += size
            if self.rows * LANES > MAX_NODES and len(self) > MAX_NODES:
                raise InputError(
                    f"the network grew past the limit of {MAX_NODES:,} nodes; "
                    "lower vigilance, or set a capacity or a budget"
                )
            progress("Learning", done, total)
        return outcomes, places

    def learn(
        self, samples: np.ndarray, codes: np.ndarray, threshold: float, progress: Progress = silent
    ) -> tuple[np.ndarray, np.ndarray]:
        """One pass. Return each sample's index in OUTCOMES, and its node's place or NONE."""
        codes, least = np.require(codes, np.int64, "CW"), float(threshold)
        return self.run(search.learn, samples, lambda chunk: (least, codes[chunk]), progress)

    def numbers(self, places: np.ndarray) -> np.ndarray:
        return np.where(places == NONE, NONE, self.bank.numbers[places].astype(np.int64))

    def classify(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's winning place, and its overlap."""
        samples = np.require(samples, self.dtype, "CW")
        places = np.empty(len(samples), np.int64)
        overlaps = np.empty(len(samples), np.int64 if self.rule.exact else np.float64)
        search.classify(
            self.rule, self.bank, self.rows, empty_scan(self.bank), samples, places, overlaps
        )
        return places, overlaps
