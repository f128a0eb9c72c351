"""The label table. Labels of any type get tags 0, 1, 2… in the order in which they arrive."""

import numbers
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from artchip.errors import InputError
from artchip.limits import MAX_CLASSES


@dataclass(frozen=True, eq=False)
class Labels:
    """The label of each tag. A forgotten class leaves its tag vacant, for the next new class.

    `len` counts the tags up to the last one in use.
    """

    present: np.ndarray = field(default_factory=lambda: np.empty(0))  # in the order of their tags
    vacant: tuple[int, ...] = ()  # rising, and below the last tag in use

    @staticmethod
    def of(by_tag: Any) -> "Labels":
        """The table that has these labels, with None at each vacant tag."""
        if isinstance(by_tag, Labels):
            return by_tag
        labels = as_labels(by_tag).copy()
        used = np.array([label is not None for label in labels], bool)
        present = labels if used.all() else as_labels(labels[used].tolist())
        return Labels.at(np.flatnonzero(used), present)

    @staticmethod
    def at(tags: np.ndarray, labels: np.ndarray) -> "Labels":
        """The table that has these labels at these tags."""
        if len(assign_codes([], labels)[0]) != len(labels):
            raise InputError("the labels of the tags must all differ")
        vacant = np.setdiff1d(np.arange(tags.max(initial=0)), tags)
        return Labels(labels[np.argsort(tags)], tuple(vacant.tolist()))

    def __len__(self) -> int:
        return len(self.present) + len(self.vacant)

    def __contains__(self, label: Any) -> bool:
        return not isinstance(label, np.ndarray) and label in _keys(self.present)

    @property
    def tags(self) -> np.ndarray:
        """The tags in use."""
        return self._free_first(len(self.present))

    @property
    def by_tag(self) -> np.ndarray:
        """Each tag's label. If some are vacant, an array of objects with None at those."""
        if not self.vacant:
            return self.present
        labels = np.full(len(self), None)
        labels[self.tags] = _keys(self.present)
        return labels

    def take(self, tags: np.ndarray) -> np.ndarray:
        """The labels of tags that are in use, in the labels' own type."""
        return self.present.take(tags - np.searchsorted(self.vacant, tags) if self.vacant else tags)

    def tag_of(self, label: Any) -> int:
        known = _keys(self.present)
        if label not in self:
            names = ", ".join(map(repr, known[:20])) + ", …" * (len(known) > 20)
            raise InputError(f"there is no class {label!r:.60}; the classes are {names or 'none'}")
        return int(self.tags[known.index(label)])

    def assign(self, y: Any, limit: int | None = None) -> tuple["Labels", np.ndarray]:
        """The table with `y`'s new classes entered, each at the lowest free tag, and `y`'s tags.

        `limit` is the number of tags that there is room for.
        """
        present, places = assign_codes(self.present, y)
        if len(present) == len(self.present):
            return self, self.tags[places] if self.vacant else places
        if is_continuous(present):
            raise InputError(
                "Unknown label type: y is continuous. Give whole numbers or text as labels, "
                "or use FuzzyARTMAP(targets='analog')"
            )
        if limit is not None and len(present) > limit:
            raise InputError(
                f"class {_keys(present)[limit]!r} is beyond the {limit} classes that the chip or "
                f"the stack_depth list allows; forget a class, or make room for {len(present)}"
            )
        tags = self._free_first(len(present))
        return Labels.at(tags, present), tags[places]

    def without(self, tags: int | np.ndarray) -> "Labels":
        kept = ~np.isin(self.tags, tags)
        return Labels.at(self.tags[kept], self.present[kept])

    def confirmed(self, before: "Labels", learned: np.ndarray) -> "Labels":
        """Without the classes entered since `before` whose tags are not among those `learned`."""
        if len(self.present) == len(before.present):
            return self
        refused = np.setdiff1d(self.tags, np.union1d(before.tags, learned))
        if len(before.present) + len(refused) == len(self.present):
            return before  # which also keeps its type
        return self.without(refused)

    def _free_first(self, classes: int) -> np.ndarray:
        """The tags in use, and then the free ones, for this many classes in all."""
        used = np.delete(np.arange(len(self)), self.vacant)
        unused = np.arange(len(self), classes)
        return np.concatenate([used, np.array(self.vacant, int), unused])[:classes]


def as_labels(y: Any) -> np.ndarray:
    """`y` as an array, without NumPy's turning of a list's numbers into text beside strings."""
    array = np.asarray(y)
    if array.dtype.kind in "USf" and isinstance(y, list | tuple):
        objects = np.array(y, dtype=object)
        if (objects != array.astype(object)).any():
            return objects
    return array


def assign_codes(labels: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Extend `labels`, which are by tag, with the new ones of `y`. Return them, and `y`'s tags."""
    labels, y = as_labels(labels), as_labels(y)
    if y.ndim != 1:
        raise InputError(f"y should be a 1d array of labels, not one of shape {y.shape}")
    keys = _keys(y)
    try:
        table = {key: tag for tag, key in enumerate(dict.fromkeys(_keys(labels) + keys))}
    except TypeError as error:
        raise InputError(f"labels must be hashable, as numbers and text are: {error}") from None
    tags = np.fromiter(map(table.__getitem__, keys), np.int64, len(keys))
    if len(table) == len(labels):
        return labels, tags
    if any(map(_is_missing, table)):
        raise InputError("y contains NaN, infinity or a missing label; drop those rows")
    if len(table) > MAX_CLASSES:
        raise InputError(
            f"{len(table):,} distinct labels are past the limit of {MAX_CLASSES:,} classes; "
            "check that y holds classes and not measurements or row ids"
        )
    # Tags first appear in rising order, so each new one raises the running maximum.
    firsts = np.searchsorted(np.maximum.accumulate(tags), np.arange(len(labels), len(table)))
    return _join(labels, y[firsts]), tags


def sort_labels(labels: np.ndarray) -> np.ndarray:
    """Sorted, and by type first where types that have no common order are mixed."""
    try:
        return np.sort(labels)
    except TypeError:
        return labels[np.argsort([f"{type(label).__name__} {label}" for label in labels])]


def is_continuous(labels: np.ndarray) -> bool:
    return any(isinstance(label, float) and not label.is_integer() for label in labels.tolist())


def _keys(labels: np.ndarray) -> list[Any]:
    # tolist() would turn dates into numbers that depend on their unit.
    return list(labels) if labels.dtype.kind in "mM" else labels.tolist()


def _is_missing(label: Any) -> bool:
    # pandas' NA is not even unequal to itself.
    same = label == label
    unequal = same is not True and same is not np.True_
    return label is None or unequal or (isinstance(label, numbers.Real) and abs(label) == np.inf)


def _join(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    if not len(old):
        return new
    kinds = {old.dtype.kind, new.dtype.kind}
    if len(kinds) == 1 or (kinds == {"i", "u"} and np.result_type(old, new).kind == "i"):
        return np.concatenate([old, new])
    if kinds <= set("iuf"):
        with np.errstate(invalid="ignore"):
            alike = new.astype(old.dtype)
        if alike.tolist() == new.tolist():
            return np.concatenate([old, alike])
    return np.concatenate([old.astype(object), new.astype(object)])
