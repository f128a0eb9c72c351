"""Keeping what a chip has learned, before a load wipes it."""

import hashlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_data_path

from artchip.host.chip import Chip
from artchip.host.contents import holds
from artchip.host.notes import names_on
from artchip.model.estimators.boxes import BoxEstimator


def rescue(chip: Chip, model: BoxEstimator) -> None:
    """Save what the chip was taught in the user's data folder, unless `model` holds it."""
    if not names_on(chip.device).taught:
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = chip.attach(model)
    if found.n_nodes_ and not holds(model, found.weights_, found.node_codes_):
        path = _save(chip.read_model(limits=False))
        warnings.warn(
            "the chip had learned what this model does not hold, so before loading, its "
            f"{found.n_nodes_:,} nodes were saved to {path}"
            + "".join(f"; {warning.message}" for warning in caught),
            stacklevel=3,
        )


def _save(found: Any) -> Path:
    """Under a name that the model's contents give."""
    ends = np.array(found.input_range_).tolist()
    content = repr((found.code_labels_.tolist(), found.node_codes_.tolist(), ends))
    digest = hashlib.sha256(content.encode() + found.weights_.tobytes()).hexdigest()[:12]
    path = user_data_path("artchip") / "rescued" / f"chip-{digest}.json"
    found.save(path)
    return path
