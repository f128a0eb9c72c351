"""The model file: JSON with a format version. docs/model-file.md describes it."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from artchip.errors import InputError
from artchip.files import write_text
from artchip.model.scaling import check_range
from artchip.model.supervised import SupervisedART

FORMAT, VERSION = "artchip-model", 1


def save(model: Any, path: str | os.PathLike[str]) -> None:
    state = {
        "format": FORMAT,
        "version": VERSION,
        "params": model._settings,
        "features": model.n_features_in_,
        "feature_names": getattr(model, "feature_names_in_", None),
        "input_range": model.input_range_,
        "vigilance": model.vigilance_,
        "max_classes": model.max_classes_,
        "metadata": model.metadata_,
        "labels": model.code_labels_,
        "codes": model.node_codes_,
        "weights": model.weights_,
    }
    write_text(path, json.dumps(state, default=lambda value: value.tolist()))


def load(path: str | os.PathLike[str]) -> Any:
    try:
        state = json.loads(Path(path).read_bytes())
        model = SupervisedART(**state["params"])
        model.n_features_in_, model.metadata_ = state["features"], state["metadata"]
        if state["feature_names"]:
            model.feature_names_in_ = np.array(state["feature_names"], object)
        model.input_range_ = check_range(state["input_range"], state["features"])
        model._restore(
            *(state[key] for key in ("vigilance", "weights", "codes", "labels", "max_classes"))
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a usable model file: {error}") from None
    return model
