"""A network's node memory, and the calls that run the search over it. No labels, no scaling."""

import copy
import numbers
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from artchip.errors import InputError
from artchip.limits import MAX_CLASSES, MAX_NODES
from artchip.model.format import Format
from artchip.model.kernels import learning, search, winners
from artchip.model.kernels.bank import empty_bank, empty_scan
from artchip.model.kernels.index import Index
from artchip.model.kernels.learning import Sorted, Stacks
from artchip.model.kernels.search import NONE, Arithmetic
from artchip.model.kernels.simd import LANES
from artchip.model.rules import FLOAT_EPSILON, Choice, Commit, Dynamics, Memory, Numbers, Rules
from artchip.progress import Progress, silent

# A capacity, one depth for every stack, a depth for each, or no limit.
Limits = int | Sequence[int] | None
# Each sample's place in Outcome, and its node's place or NONE.
Taught = tuple[np.ndarray, np.ndarray]

# Bytes that one kernel call may read: about a tenth of a second, so that Ctrl-C is heard.
_WORK = 1 << 32
# Building an index costs about as much as this many samples save by it.
_INDEX_AFTER = 2000
# An index saves nothing on fewer rows than this, or in a call that would scan fewer than that.
_INDEX_ROWS, _INDEX_SCANS = 5, 2000
# The same two balances for learning, where bounds cost more to use.
_SORT_AFTER, _SORT_ROWS = 1000, 100


def arithmetic_of(fmt: Format, rules: Rules) -> Arithmetic:
    exact, weber = rules.arithmetic == Numbers.FIXED, rules.choice == Choice.WEBER
    return Arithmetic(
        exact=exact,
        weber=weber,
        slow=rules.commit == Commit.SLOW,
        stacks=rules.memory == Memory.STACKS,
        dynamics=list(Dynamics).index(rules.dynamics),
        one=float(fmt.one if exact else 1),
        unit=float(1 << fmt.frac_bits if exact else 1),
        alpha=float(fmt.alpha_q if exact else fmt.alpha),
        gain=(4.0 if exact else 1.0) if weber else 1 - 2.0**-fmt.shift,
        beta=float(fmt.beta_q if exact else fmt.beta),
        epsilon=1.0 if exact else FLOAT_EPSILON,
        span=1.0 if weber else float(fmt.input_norm if exact else fmt.features),
        noise=1e-30 if exact else 4e-15 * fmt.features**2,
    )


class Network:
    """Nodes of `width` weights each. Samples are codes, or values in [0, 1] in float arithmetic.

    A subclass that learns by another rule overrides `learn`. If it keeps more than weights and
    tags, `extras` returns that and `holding` takes it back.
    """

    radius: Any = None  # the largest familiar distance; None where vigilance decides
    _index: Index | None  # dropped when the nodes change

    def __init__(self, rule: Arithmetic, width: int, limits: Limits = None) -> None:
        self.rule, self.width, self.limits = rule, width, limits
        # The narrowest lanes that hold any norm.
        narrow = np.uint16 if width * rule.one < 1 << 16 else np.int32
        self.dtype = np.dtype(narrow if rule.exact else np.float64)
        self._clear()

    def _clear(self) -> None:
        rule, width, limits = self.rule, self.width, self.limits
        self.bank = empty_bank(1, width, self.dtype)
        depths = np.full(MAX_CLASSES if rule.stacks else 1, MAX_NODES + 1)
        if isinstance(limits, Sequence):
            depths[: len(limits)] = limits
        elif limits is not None:
            depths[:] = limits
        counts, tops = np.zeros_like(depths), np.full_like(depths, NONE)
        self.stacks = Stacks(counts, depths, tops, np.zeros(1, int))
        bank = self.bank  # only for its types: no row is sorted yet
        self._sorted = Sorted(0, bank, bank.weights, bank.offsets, bank.norms)
        self._rows_scanned = 0  # unsorted ones, in learning
        self._changed()

    @classmethod
    def of(cls, fmt: Format, rules: Rules, limits: Limits = None) -> Self:
        return cls(arithmetic_of(fmt, rules), 2 * fmt.features, limits)

    def __len__(self) -> int:
        return int(self.stacks.counts.sum())

    def __getstate__(self) -> tuple[Any, ...]:
        # Rebuilt from its nodes, so that a copy is aligned and writable however it travelled.
        laid_out = "bank", "stacks", "_sorted", "_index"
        settings = {name: value for name, value in vars(self).items() if name not in laid_out}
        return settings, *self.nodes(), self.radius, self.extras()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        settings, weights, tags, radius, extras = state
        vars(self).update(settings)
        self._clear()
        self.holding(weights, tags, radius, **extras)

    @property
    def rows(self) -> int:
        return int(self.stacks.rows[0])

    def places(self) -> np.ndarray:
        """Every node's place, in address order."""
        places = np.flatnonzero(self.bank.codes != NONE)
        addresses = self.bank.numbers[places].astype(np.int64)
        if self.rule.stacks:
            addresses += self.bank.codes[places].astype(np.int64) << 32
        return places[np.argsort(addresses, kind="stable")]

    def weights(self, places: np.ndarray) -> np.ndarray:
        weights = self.bank.weights[places // LANES, :, places % LANES]
        return weights.astype(np.int64) if self.rule.exact else weights

    def tags(self, places: np.ndarray) -> np.ndarray:
        return self.bank.codes.take(places).astype(np.int64)

    def nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and tags, in address order."""
        places = self.places()
        return self.weights(places), self.tags(places)

    def extras(self) -> dict[str, Any]:
        """What else it has learned, by its key in the model file. An array has a row a node."""
        return {}

    def holding(self, weights: Any, tags: Any, radius: Any = None, **extras: Any) -> Self:
        """Fill an empty network with these nodes, which keep their order within each stack."""
        weights, tags = self._check_weights(weights), np.asarray(tags)
        if tags.shape != (len(weights),):
            raise InputError(f"{len(weights)} nodes need as many tags, not {tags.size}")
        if not np.isin(tags, np.arange(MAX_CLASSES)).all():
            raise InputError(f"a node's tag must be a whole number from 0 to {MAX_CLASSES - 1:,}")
        self.radius, tags = self._check_radius(radius), tags.astype(np.int64)
        stack = tags if self.rule.stacks else np.zeros_like(tags)
        order = np.argsort(stack, kind="stable")
        weights, tags, stack = weights[order], tags[order], stack[order]
        counts = np.bincount(stack, minlength=len(self.stacks.counts))
        for i in np.flatnonzero(counts > self.stacks.limits):
            name = f"stack_depth of tag {i}" if self.rule.stacks else "capacity"
            raise InputError(
                f"{counts[i]} nodes do not fit a {name} of {self.stacks.limits[i]}; raise it"
            )
        rows = -(-counts // LANES)
        bases = (np.cumsum(rows) - rows) * LANES
        numbers = np.arange(len(tags)) - (np.cumsum(counts) - counts)[stack]
        places = bases[stack] + numbers
        self._reserve(int(rows.sum()))
        self.bank.weights[places // LANES, :, places % LANES] = weights
        self.bank.codes[places], self.bank.numbers[places] = tags, numbers
        if len(places):
            search.price_all(self.rule, self.bank, places)
        self.stacks.counts[:], self.stacks.tops[:] = counts, bases + counts - 1
        self.stacks.rows[0] = rows.sum()
        return self

    def keep(self, nodes: np.ndarray) -> None:
        """Drop every node but these, by mask or index in address order, and renumber them."""
        (weights, tags), radius = self.nodes(), self.radius
        extras = {
            key: kept[nodes] if np.ndim(kept) else kept for key, kept in self.extras().items()
        }
        self._clear()
        self.holding(weights[nodes], tags[nodes], radius, **extras)

    def forget(self, tag: int) -> None:
        self.keep(self.tags(self.places()) != tag)

    def drop_twins(self) -> None:
        """Drop each node that equals an earlier one in everything."""
        table = np.column_stack([*self.nodes(), *self.extras().values()])
        self.keep(np.sort(np.unique(table, axis=0, return_index=True)[1]))

    def safe_for(self, samples: int) -> Self:
        """Itself or, if so many samples could pass the limit on nodes, a copy to try them on."""
        bounded = not self.rule.stacks and self.limits is not None
        return self if bounded or self.rows * LANES + samples <= MAX_NODES else copy.deepcopy(self)

    def _check_radius(self, radius: Any) -> Any:
        if radius is None:
            return None
        most = self.width // 2 * self.rule.one
        if not (isinstance(radius, numbers.Real) and 0 <= float(radius) <= most):
            raise InputError(f"radius must be a number from 0 to {most:.0f}, not {radius!r:.60}")
        return int(float(radius)) if self.rule.exact else float(radius)

    def _check_weights(self, weights: Any) -> np.ndarray:
        weights = np.asarray(weights)
        if not weights.size:
            return np.empty((0, self.width))
        if weights.shape[1:] != (self.width,) or len(weights) > MAX_NODES:
            raise InputError(
                f"weights must be at most {MAX_NODES:,} rows of {self.width}, not {weights.shape}"
            )
        if (
            weights.dtype.kind not in "iuf"
            or not 0 <= weights.min() <= weights.max() <= self.rule.one
            or (self.rule.exact and (weights != weights.astype(self.dtype)).any())
        ):
            kind = "whole numbers" if self.rule.exact else "numbers"
            raise InputError(f"weights must be {kind} from 0 to {self.rule.one:.0f}")
        return weights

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
        stacks: int = 1,
        between: Callable[[int, np.ndarray], None] = lambda size, places: None,
    ) -> Taught:
        """Feed samples to a learning kernel in chunks. Return their outcomes and places.

        `arguments` gives the kernel's own arguments for a chunk, once `bank` has room for it.
        `effort` is how many scans of the memory a sample may cost, and `stacks` how many may grow.
        `between` follows each chunk, with its size and the places so far.
        """
        samples = np.require(samples, self.dtype, ["C", "W"])
        total = len(samples)
        outcomes, places = np.empty(total, np.int8), np.empty(total, np.int64)
        done = 0
        while done < total:
            self._changed()
            size = self.chunk(min(total - done, 2048), effort)
            # At worst every sample commits, and every stack opens a row.
            self._reserve(self.rows + size // LANES + min(size, stacks))
            chunk = slice(done, done + size)
            state = self.rule, self.bank, self.stacks, empty_scan(self.bank)
            kernel(*state, samples[chunk], outcomes[chunk], places[chunk], *arguments(chunk))
            between(size, places[: chunk.stop])
            done += size
            if self.rows * LANES > MAX_NODES and len(self) > MAX_NODES:
                raise InputError(
                    f"the network grew past the limit of {MAX_NODES:,} nodes; "
                    "lower vigilance, or set a capacity or a budget"
                )
            progress("Learning", done, total)
        return outcomes, places

    def learn(
        self,
        samples: np.ndarray,
        targets: np.ndarray,
        threshold: float,
        progress: Progress = silent,
    ) -> Taught:
        """One pass over samples whose `targets` are their tags."""
        tags, least = np.require(targets, np.int64, ["C", "W"]), float(threshold)
        return self.run(
            learning.learn,
            samples,
            lambda chunk: (least, tags[chunk], self._sorted),
            progress,
            stacks=int(tags.max(initial=0)) + 1 if self.rule.stacks else 1,
            between=self._sort_when_due,
        )

    def in_epochs(
        self, epochs: int, one_pass: Callable[[Progress], Taught], progress: Progress
    ) -> Taught:
        """Run every pass, and return the last one's result."""
        for epoch in range(epochs):
            if epoch:
                self.drop_twins()

            def report(task: str, done: int, total: int | None, epoch: int = epoch) -> None:
                progress(task, epoch * (total or 0) + done, total and total * epochs)

            taught = one_pass(report)
        self.prepare()
        return taught

    def _sort_when_due(self, samples: int, places: np.ndarray) -> None:
        """Regroup a large bank by position, once scanning its unsorted rows has cost as much.

        `places` follow their nodes.
        """
        # `free` and `floating` need every node's rank, so no bound helps them.
        if self.rows < _SORT_ROWS or self.rule.dynamics in (learning.FREE, learning.FLOATING):
            return
        self._rows_scanned += samples * (self.rows - self._sorted.rows)
        if self._rows_scanned >= _SORT_AFTER * self.rows:
            index = Index(self.rule, self.bank, self.places())
            moves = np.full(len(self.bank.codes) + 1, NONE)  # the last is for NONE itself
            moves[index.places] = np.arange(len(index.places))
            places[:] = moves[places]
            self.bank, self._sorted, self._rows_scanned = index.bank, index.for_learning(), 0
            self.stacks.rows[0], self.stacks.tops[:] = self._sorted.rows, NONE

    def numbers(self, places: np.ndarray) -> np.ndarray:
        return np.where(places == NONE, places, self.bank.numbers.take(places))

    def distances(self, places: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
        """Σ(w − min(A, w)): how far each sample lies outside the box of its node."""
        return self.bank.norms.take(places) - overlaps

    def prepare(self, samples: int = _INDEX_AFTER) -> None:
        """Expect this many samples to classify, and index the nodes once that pays."""
        self._asked += samples
        if self._asked >= _INDEX_AFTER and self.rows >= _INDEX_ROWS:
            self.index()

    def index(self) -> Index:
        """Speed up classifying until the nodes next change. Results stay the same."""
        if self._index is None:
            self._index = Index(self.rule, self.bank, self.places())
        return self._index

    def classify(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's winning place, and its overlap."""
        samples = np.require(samples, self.dtype, ["C", "W"])
        places = np.empty(len(samples), np.int64)
        overlaps = np.empty(len(samples), np.int64 if self.rule.exact else np.float64)
        if self._index and len(samples) * self.rows >= _INDEX_SCANS:
            self._index.classify(samples, places, overlaps)
        else:
            scan = empty_scan(self.bank)
            winners.by_scan(self.rule, self.bank, scan, samples, places, overlaps, self.rows)
        return places, overlaps

    def chunk(self, most: int, effort: int = 1) -> int:
        """How many samples to give one kernel call, if each may cost `effort` scans."""
        work = effort * (self.rows + 8) * LANES * (self.width + 32) * self.dtype.itemsize
        return max(1, min(most, _WORK // work))

    def _changed(self) -> None:
        self._asked = 0
        self._index = None
