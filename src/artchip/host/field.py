"""Nodes found on a running chip, which stores neither the names of classes nor the scaling."""

import hashlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_data_path

from artchip.model.estimators.boxes import BoxEstimator


def name_classes(model: BoxEstimator, weights: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Labels by class code for a chip's nodes: the model's where they can be trusted."""
    related = _related(model, weights, codes)
    known = model.code_labels_ if related else model.code_labels_[:0]
    unnamed = []
    for code in range(len(known), int(codes.max(initial=-1)) + 1):
        name = f"unnamed-{code}"
        while name in known.tolist():
            name += "'"
        unnamed.append(name)
    if not unnamed:
        return known
    reason = (
        "the chip has learned classes that this model has no label for"
        if related
        else "the chip's nodes did not grow from this model, whose scaling may not suit them"
    )
    warnings.warn(f"{reason}; the classes are called {', '.join(unnamed)}", stacklevel=4)
    labels = [*known, *unnamed]
    return np.array(labels, None if all(isinstance(x, str) for x in labels) else object)


def _related(model: BoxEstimator, weights: np.ndarray, codes: np.ndarray) -> bool:
    """Whether one grew from the other. Learning only adds nodes and lowers weights."""
    stacked = model.rules_.memory == "stacks"
    own_weights, own_codes = model.weights_, model.node_codes_
    for stack in np.unique(codes * stacked):
        ours, theirs = (np.flatnonzero(x * stacked == stack) for x in (own_codes, codes))
        ours, theirs = ours[: len(theirs)], theirs[: len(ours)]
        change = weights[theirs] - own_weights[ours].astype(np.int64)
        mixed = change.min(initial=0) < 0 < change.max(initial=0)
        if mixed or (own_codes[ours] != codes[theirs]).any():
            return False
    return True


def level_of(threshold: int, input_norm: int) -> float:
    """A vigilance that gives this threshold. Rounded down, since thresholds are rounded up."""
    scale = 10 ** len(str(input_norm))
    return threshold * scale // input_norm / scale


def rescue(found: Any) -> Path:
    """Save a model in the user's data folder, under a name that its contents give."""
    content = repr((found.code_labels_.tolist(), found.node_codes_.tolist(), found.input_range_))
    digest = hashlib.sha256(content.encode() + found.weights_.tobytes()).hexdigest()[:12]
    folder = user_data_path("artchip") / "rescued"
    folder.mkdir(parents=True, exist_ok=True)
    found.save(folder / f"chip-{digest}.json")
    return folder / f"chip-{digest}.json"
