"""Class labels as people write them, and which of a model's classes each one means."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from artchip.data.names import finder, fold, tidy
from artchip.errors import InputError
from artchip.limits import MAX_CLASSES
from artchip.wording import listing

# Fewer than a feature's gaps, since "none" and "-" make good class names.
_NO_LABEL = {"", "?", "na", "n/a", "nan", "null", "<na>", "#n/a"}
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})(\.0*|,0{1,2})?")
_EXPONENT = re.compile(r"-?\d\.\d+[eE][+-]\d\d")  # as numpy.savetxt writes whole numbers
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")


@dataclass(frozen=True)
class Known:
    """A model's classes, the names of numbered ones, and whether rows look like a class to it."""

    classes: list[Any]
    names: Mapping[str, str] = field(default_factory=dict)
    recognises: Callable[[np.ndarray, Any], bool] = lambda rows, label: True

    @property
    def spellings(self) -> dict[str, Any]:
        """Each class under its label and under its name."""
        named = {self.names[str(c)]: c for c in self.classes if str(c) in self.names}
        return named | {str(label): label for label in self.classes}


def spell(column: pd.Series, known: Known | None = None) -> np.ndarray:
    """Each cell's label as tidy text, or "" where it has none."""
    codes, cells = pd.factorize(column.to_numpy())
    texts = [tidy(cell) for cell in cells]
    real = {text for text in texts if fold(text) not in _NO_LABEL}
    real |= set(known.spellings if known else ())
    if real and all(re.fullmatch("[A-Z]{2}", text) for text in real):
        real.add("NA")  # among other two-letter codes, it is one of them
    return np.array([*(text if text in real else "" for text in texts), ""], dtype=object)[codes]


def spelling_key(text: str) -> str:
    # Short labels, such as the letters a and A, are never taken for each other.
    return fold(text).rstrip(".") if len(text) > 2 else text


def settle(
    texts: np.ndarray,
    X: np.ndarray,
    where: str,
    notes: list[str],
    known: Known | None = None,
    names: Mapping[str, str] | None = None,
) -> tuple[np.ndarray, dict[str, str]]:
    """The class of each row of `X`, and the names of numbered classes.

    Classes are integers if all labels are, and otherwise text as it was typed. `names` holds
    what the file calls its numbers.
    """
    codes, distinct = pd.factorize(texts)
    found = [str(text) for text in distinct]
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"{where} has {len(found):,} different values and the limit is {MAX_CLASSES:,} "
            "classes; check that it holds the labels"
        )
    counts = dict(zip(found, np.bincount(codes).tolist(), strict=True))
    names = {text: names[text] for text in found if text in names} if names else {}

    def rows(text: str) -> np.ndarray:
        return X[codes == found.index(text)]

    usual = _usual_spellings(counts, rows, known.spellings if known else {}, notes)
    labels: dict[str, Any] = {text: _whole(text) for text in usual.values()}
    if known:
        labels, names = _file_under(known, sorted(labels), names, rows, notes)
    elif None in labels.values():
        labels = {text: text for text in labels}
        lone = sorted(repr(text) for text in labels if counts[text] == 1)
        if lone and len(texts) > 5 * len(found):
            notes.append(
                f"These labels occur once only, so check their spelling: {listing(lone, 5)}."
            )
    classes = [labels[usual[text]] for text in found]
    textual = any(isinstance(label, str) for label in classes)
    return np.array(classes, dtype=object if textual else None)[codes], names


def _whole(text: str) -> int | None:
    whole = _WHOLE.fullmatch(str(float(text)) if _EXPONENT.fullmatch(text) else text)
    return int(whole[1]) if whole else None


def _usual_spellings(
    counts: dict[str, int],
    rows: Callable[[str], np.ndarray],
    classes: Mapping[str, Any],
    notes: list[str],
) -> dict[str, str]:
    """Each label itself or, for a slip of the keys, the spelling that was meant."""
    twins = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        twins[spelling_key(text)].append(text)
    meant = {text: text for text in counts}
    for usual, *others in twins.values():
        for other in others:
            # Spellings that are both common, such as genotypes, are meant to differ.
            rare = 4 * counts[other] <= counts[usual] and other not in classes
            if rare and not _stand_apart(rows(other), rows(usual)):
                meant[other] = usual
                notes.append(f"Read the label {other!r} as {usual!r}.")
            else:
                notes.append(f"The labels {usual!r} and {other!r} are separate classes.")
    return meant


def _stand_apart(few: np.ndarray, many: np.ndarray) -> bool:
    """Whether most of `few` are nearer to another of them than to any of `many`."""
    from scipy.spatial import KDTree

    spread = np.concatenate([few, many]).std(axis=0, dtype=float)
    few, many = (rows / np.where(spread > 0, spread, 1) for rows in (few, many))
    asked = few[np.lexsort(few.T)][:: len(few) // 100 + 1]
    own, other = KDTree(few).query(asked, [2])[0], KDTree(many).query(asked, [1])[0]
    return bool(np.mean(own < other) > 0.5)


def _file_under(
    known: Known,
    texts: list[str],
    names: dict[str, str],
    rows: Callable[[str], np.ndarray],
    notes: list[str],
) -> tuple[dict[str, Any], dict[str, str]]:
    """The known or new class that each label means, and the names of the numbered ones."""
    spellings, called = known.spellings, {text: names.get(text, text) for text in texts}
    numbered = not any(isinstance(label, str) for label in known.classes)
    numbers = {label: label for label in known.classes} if numbered else {}
    twin_of, crowd = finder(spellings, _twin_key), Counter(map(_twin_key, called.values()))
    unused = (
        int(max([*numbers, *(_whole(text) or 0 for text in [*texts, *known.names])], default=0)) + 1
    )
    labels, named = {}, {}
    for text, name in called.items():
        number, twin = _whole(text), twin_of(name)
        old_name = known.names.get(str(number))
        # A number means the same class unless the two sides give it different names.
        clash = text in names and old_name and spelling_key(old_name) != spelling_key(name)
        if number in numbers and not clash and (old_name or name not in spellings):
            label = numbers[number]
        elif name in spellings:
            label = spellings[name]
        elif twin and crowd[_twin_key(name)] == 1 and known.recognises(rows(text), spellings[twin]):
            label = spellings[twin]
            notes.append(f"Read the label {name!r} as {twin!r}.")
        elif not numbered:
            label = name
            if twin:
                notes.append(f"The label {name!r} is a new class, apart from {twin!r}.")
        elif number is not None and number not in numbers:
            label = number
        elif known.names:
            label, unused = unused, unused + 1
            named[str(label)] = name
            notes.append(f"The new class {name!r} takes the number {label}.")
        else:
            raise InputError(
                f"the model's classes are numbers ({listing(known.classes, 5)}) and the label "
                f"{name!r} is not one; use the same labels, or name their column or field"
            )
        labels[text] = label
        if numbered and text in names and not (label in numbers and str(label) in known.names):
            named[str(label)] = name
    return labels, {**known.names, **named}


def _twin_key(text: str) -> str:
    """The same for labels that a spreadsheet or a typist may have made of each other."""
    return repr(float(text)) if _NUMBER.fullmatch(text) else spelling_key(text)
