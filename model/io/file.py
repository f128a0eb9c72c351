"""The model file: JSON with a format version. docs/model-file.md describes it."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from artchip.errors import InputError
from artchip.files import write_text
from artchip.limits import MAX_MODEL_BYTES
from artchip.model.io.state import model_of, state_of

FORMAT, VERSION = "artchip-model", 1


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, atomically."""
    state = {"format": FORMAT, "version": VERSION} | state_of(model)
    try:
        # One key a line, so that the settings can be read above the weights.
        lines = [f"{_dump(key)}: {_dump(value)}" for key, value in state.items()]
    except (TypeError, ValueError) as error:
        raise InputError(f"metadata_ must hold only what JSON can: {error}") from None
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    _check_size(len(text), "the model")
    write_text(path, text)


def load(path: str | os.PathLike[str]) -> Any:
    """Read the estimator that `save` wrote. No code in the file is ever run."""
    try:
        _check_size(Path(path).stat().st_size, path)
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the model file {path}: {error.strerror}") from None
    cure = "restore it from a copy, or train again"
    try:
        state = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a model file, or is damaged: it is not valid JSON ({error}); {cure}"
        ) from None
    if not isinstance(state, dict) or state.get("format") != FORMAT:
        raise InputError(f"{path} is not an artchip model file; `artchip train` writes one")
    if state.get("version") != VERSION:
        raise InputError(
            f"{path} has format version {state.get('version')!r:.20}, and this artchip reads "
            f"version {VERSION}; upgrade artchip"
        )
    try:
        return model_of(state)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it has no {error}; {cure}") from None
    except (ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{path} is damaged: {error!s:.300}; {cure}") from None


def _check_size(size: int, name: object) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(
            f"{name} takes {size:,} bytes, past the limit of {MAX_MODEL_BYTES:,} for a model "
            "file; train with a lower vigilance or a budget"
        )


def _dump(value: Any) -> str:
    return json.dumps(value, default=_plain, allow_nan=False, separators=(",", ":"))


def _plain(value: Any) -> Any:
    if isinstance(value, np.floating):
        return float(str(value))  # as the estimators read it
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r:.60} is a {type(value).__name__}")
