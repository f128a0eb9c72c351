"""Class labels as people write them."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from artchip.data.cells import fold, listing, tidy
from artchip.errors import InputError
from artchip.limits import MAX_CLASSES

# Fewer than a feature's gaps, since "none" and "-" make good class names.
_NO_LABEL = {"", "?", "na", "n/a", "nan", "null", "<na>", "#n/a"}
_WHOLE = re.compile(r"([+-]?\d{1,18})([.,]0*)?")
_EXPONENT = re.compile(r"[+-]?\d\.\d+e[+-]?\d{1,2}")


def spell(column: pd.Series) -> np.ndarray:
    """Each cell's label as tidy text, or "" where it has none."""
    codes, cells = pd.factorize(column.to_numpy())
    texts = [_text(cell) for cell in cells]
    real = [text for text in texts if fold(text) not in _NO_LABEL]
    if real and all(re.fullmatch("[A-Z]{2}", text) for text in real):
        real.append("NA")  # among other two-letter codes, it is one of them
    kept = set(real)
    return np.array([*(text if text in kept else "" for text in texts), ""], dtype=object)[codes]


def _text(cell: object) -> str:
    text = tidy(cell)
    if _EXPONENT.fullmatch(text.lower()):
        text = str(float(text))
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole and whole[2] else text


def settle(texts: np.ndarray, where: str, notes: list[str]) -> np.ndarray:
    """Labels as integers if all are, or else as text with stray spellings put right."""
    codes, found = pd.factorize(texts)
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"{where} has {len(found):,} different values and the limit is {MAX_CLASSES:,} "
            "classes; check that it holds the labels"
        )
    if all(_WHOLE.fullmatch(text) and str(int(text)) == text for text in found):
        return np.array([int(text) for text in found], dtype=np.int64)[codes]
    counts = dict(zip(found, np.bincount(codes), strict=True))
    spellings = defaultdict(list)
    for text in sorted(found, key=lambda text: -counts[text]):
        spellings[_key(text)].append(text)
    names = {text: text for text in found}
    for usual, *others in spellings.values():
        for other in others:
            # Spellings that are both common, such as genotypes, are meant to differ.
            if 4 * counts[other] <= counts[usual]:
                names[other] = usual
                notes.append(f"Read the label {other!r} as {usual!r}.")
            else:
                notes.append(f"The labels {usual!r} and {other!r} are separate classes.")
    lone = [repr(text) for text in found if counts[text] == 1 and names[text] == text]
    if lone and len(texts) > 5 * len(found):
        notes.append(f"These labels occur once only, so check their spelling: {listing(lone, 5)}.")
    return np.array(list(names.values()), dtype=object)[codes]


def _key(text: str) -> str:
    # Short labels, such as the letters a and A, are never taken for each other.
    return fold(text).rstrip(".") if len(text) > 2 else text


def align(labels: np.ndarray, known: Iterable[object]) -> np.ndarray:
    """Give labels the type and spelling that a model's classes have."""
    classes = np.asarray(list(known)).tolist()
    exact = {_text(label): label for label in classes}
    alike = {_key(text): label for text, label in exact.items()}
    if len(alike) < len(exact):
        alike = {}
    codes, found = pd.factorize(labels)
    textual = any(isinstance(label, str) for label in classes)
    aligned = [
        exact.get(str(label), alike.get(_key(str(label)), str(label) if textual else label))
        for label in found.tolist()
    ]
    words = [label for label in aligned if isinstance(label, str) and not _WHOLE.fullmatch(label)]
    if words and not textual:
        raise InputError(
            f"the model's classes are numbers ({listing(classes, 5)}) and these labels are not "
            f"({listing(words, 5)}); use the same labels, or name their column or field"
        )
    if textual:
        return np.array(aligned, dtype=object)[codes]
    return np.array([int(label) if isinstance(label, str) else label for label in aligned])[codes]
