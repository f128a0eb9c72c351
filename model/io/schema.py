"""What a model file holds, and how it is written. docs/model-file.md describes each key.

Version 2 only adds keys to version 1, so one schema reads both.
"""

import json
import os
from dataclasses import asdict
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct, structs

from artchip.errors import InputError
from artchip.files import write_text
from artchip.limits import MAX_CLASSES, MAX_FEATURES, MAX_MODEL_BYTES
from artchip.model.format import as_decimal
from artchip.model.labels import Labels
from artchip.model.sensor.front_end import FrontEnd

FORMAT, VERSION = "artchip-model", 2

Matrix = list[list[float]]
Pair = tuple[list[float] | float, list[float] | float]
Distance = Annotated[float, Meta(ge=0, le=1 << 31)]
Word = Annotated[int, Meta(ge=0, lt=1 << 32)]

_NUMBERS = [np.dtype(code).name for code in "?bBhHiIqQefd"]
_TIME_UNITS = "Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns"
_DATES = [f"datetime64[{unit}]" for unit in _TIME_UNITS]
_TYPES = *_NUMBERS, *_DATES, "str", "bytes", "object"
# NumPy pads every string to the longest, so longer ones are loaded as objects.
_LONGEST_PADDED = 1000
# The keys that are written even when they are null.
_ALWAYS = "feature_names", "max_classes", "radius"


class LabelTable(Struct):
    type: str
    values: Annotated[list[str | bool | int | float | None], Meta(max_length=MAX_CLASSES)]

    @classmethod
    def of(cls, labels: Labels) -> Self:
        present = labels.present
        kind = {"U": "str", "S": "bytes"}.get(present.dtype.kind, present.dtype.name)
        if kind == "bytes":
            present = np.strings.decode(present, "latin-1")
        elif kind in _DATES:
            present = present.astype(str)
        values: list[Any] = [None] * len(labels)
        for tag, label in zip(labels.tags, present, strict=True):
            values[tag] = value = label.item() if isinstance(label, np.generic) else label
            if not isinstance(value, str | int | float):
                raise InputError(
                    f"a model file cannot hold the label {value!r}; use text or numbers"
                )
        return cls(kind if kind in _TYPES else "object", values)

    def read(self) -> Labels:
        kind, values = self.type, [value for value in self.values if value is not None]
        present: list[Any] = values
        if kind not in _TYPES:
            raise InputError("unknown type of label")
        if kind == "bytes":
            present = [str(value).encode("latin-1") for value in values]
        if kind in ("str", "bytes") and any(len(str(value)) > _LONGEST_PADDED for value in values):
            kind = "object"
        typed = np.array(present, kind)
        if kind not in _DATES and typed.tolist() != present:
            raise InputError(f"labels are not of type {kind}")
        return Labels.at(np.flatnonzero([value is not None for value in self.values]), typed)


class Recipe(Struct, kw_only=True):
    """An estimator that is not fitted."""

    kind: str
    params: dict[str, Any]

    def estimator(self, *kinds: Any) -> Any:
        """A new estimator with these arguments, which must be of one of these classes."""
        by_name = {kind.KIND: kind for kind in kinds}
        if self.kind not in by_name:
            raise InputError(f"kind must be one of {', '.join(by_name)}")
        params = {
            name: tuple(value) if name.endswith("_range") and isinstance(value, list) else value
            for name, value in self.params.items()
        }
        return by_name[self.kind](**params)


class NetworkRecord(Recipe, kw_only=True):
    """One fitted network. When it is written, arrays stand in for the lists."""

    features: Annotated[int, Meta(ge=1, le=MAX_FEATURES)]
    feature_names: list[str] | None
    metadata: dict[str, Any]
    vigilance: Annotated[float, Meta(ge=0, le=1)]
    alpha: Annotated[float, Meta(gt=0, le=1)] | None = None
    radius: Distance | None = None
    input_range: Pair | None = None
    reach: Pair | None = None
    sigma: list[float] | None = None
    front_end: FrontEnd | None = None
    max_classes: int | None = None
    labels: LabelTable | None = None
    classes: LabelTable | None = None
    calibration: list[Distance] | None = None
    state: Word | None = None
    node_states: list[Word] | None = None
    codes: list[Annotated[int, Meta(ge=0, lt=MAX_CLASSES)]] | None = None
    module_b: "NetworkRecord | None" = None
    flat_targets: bool | None = None
    map_field: Matrix | None = None
    weights: Matrix

    def __post_init__(self) -> None:
        names = self.feature_names
        if (
            names is not None
            and [isinstance(name, str) for name in names] != [True] * self.features
        ):
            raise InputError(f"feature_names needs {self.features} strings")
        if self.front_end and len(self.front_end.features) != self.features:
            raise InputError(f"the front end must give {self.features} features")


class VotingRecord(Recipe, kw_only=True):
    metadata: dict[str, Any]
    members: Annotated[list[NetworkRecord], Meta(min_length=1)]


def matrix(rows: Matrix, name: str) -> np.ndarray:
    if len(set(map(len, rows))) > 1:
        raise InputError(f"{name} must be a regular array of numbers")
    return np.array(rows, float)


def write(record: NetworkRecord | VotingRecord, path: str | os.PathLike[str]) -> None:
    """Write a model file, atomically."""
    write_text(path, text_of(record))


def text_of(record: NetworkRecord | VotingRecord) -> str:
    keys = {"format": FORMAT, "version": VERSION} | _plain(record)
    try:
        # One key a line, so that the settings can be read above the weights.
        lines = [f"{_dump(key)}: {_dump(value)}" for key, value in keys.items()]
        if not isinstance(record.metadata, dict):
            raise TypeError("it is not a dictionary")
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"metadata_ must hold only what JSON can: {error}") from None
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    check_size(len(text), "the model")
    return text


def check_size(size: int, name: object) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(
            f"{name} takes {size:,} bytes, past the limit of {MAX_MODEL_BYTES:,} for a model "
            "file; train with a lower vigilance or a budget"
        )


def _dump(value: Any) -> str:
    return json.dumps(value, default=_plain, allow_nan=False, separators=(",", ":"))


def _plain(value: Any) -> Any:
    if isinstance(value, Struct):
        return {k: v for k, v in structs.asdict(value).items() if v is not None or k in _ALWAYS}
    if isinstance(value, FrontEnd):
        return asdict(value)
    if isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, np.floating):
        return as_decimal(value)  # as the estimators read it
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r:.60} is a {type(value).__name__}")
