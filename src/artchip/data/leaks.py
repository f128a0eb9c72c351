"""Features that are the label under another name, and so would flatter any model."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from artchip.data.labels import spelling_key
from artchip.data.names import name_key

_FEWEST_REPEATS = 10  # rows beyond one a class; with fewer, a feature may match by chance
_CODED = (
    r"(sub|super)?(class|label|target|{})(es|s)?(value|val|code|id|num|number|no|index|enc\w*)?"
)


def label_copies(
    features: Iterable[tuple[str, np.ndarray]], labels: np.ndarray, target: str = "class"
) -> list[str]:
    """The names of the features that number the classes, or spell them out one-hot.

    None is named if the class fixes every feature, as it does in a list of prototypes.
    """
    codes, found = pd.factorize(labels)
    if len(found) < 2 or len(codes) - len(found) < _FEWEST_REPEATS:
        return []
    classes = len({spelling_key(str(label)) for label in found})
    coded = re.compile(_CODED.format(re.escape(name_key(target))))
    copies, flags, varying = [], {}, False
    for name, values in features:
        given = values == values
        own, values = codes[given], values[given]
        by_class = np.full(len(found), np.nan)
        by_class[own] = values
        fixed = bool((by_class[own] == values).all())
        if (fixed and len(set(by_class[~np.isnan(by_class)])) >= max(classes, 2)) or (
            coded.fullmatch(name_key(name)) and _follows(values, own)
        ):
            copies.append(name)
        elif fixed and np.count_nonzero(by_class) == 1:
            flags[name] = by_class.nonzero()[0][0]
        else:
            varying |= not fixed
    one_hot = list(flags) if len(set(flags.values())) >= classes - 1 else []
    return copies + one_hot if varying else []


def _follows(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether these are coarser or finer classes, or the same ones with a few slips."""
    pairs = pd.DataFrame({"value": values, "code": codes}).value_counts()
    agreeing = max(pairs.groupby(level=level).max().sum() for level in (0, 1))
    return bool(len(pairs) <= len(values) / 2 and agreeing >= 0.9 * len(values))
