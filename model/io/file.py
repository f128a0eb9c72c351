"""Reading a model file. Nothing in it is trusted, and no code in it is ever run."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec

from artchip.errors import InputError
from artchip.model.estimators.art1 import ART1
from artchip.model.estimators.artmap import FuzzyARTMAP
from artchip.model.estimators.fuzzy_art import FuzzyART
from artchip.model.estimators.supervised import SupervisedART
from artchip.model.estimators.voting import VotingART
from artchip.model.family.art2 import ART2
from artchip.model.family.art3 import ART3
from artchip.model.family.gaussian import GaussianART
from artchip.model.family.tagged import TaggedART
from artchip.model.io.schema import FORMAT, VERSION, NetworkRecord, VotingRecord, check_size

_NETWORKS = SupervisedART, FuzzyART, FuzzyARTMAP, ART1, ART2, ART3, GaussianART, TaggedART


def load(path: str | os.PathLike[str]) -> Any:
    """Read the estimator that `save` wrote."""
    try:
        check_size(Path(path).stat().st_size, path)
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the model file {path}: {error.strerror}") from None
    return loads(data, path)


def loads(data: bytes, name: object) -> Any:
    """The estimator in a model file's bytes. `name` says in an error where they came from."""
    cure = "restore it from a copy, or train again"
    try:
        keys = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not a model file, or is damaged: it is not valid JSON ({error}); {cure}"
        ) from None
    if not isinstance(keys, dict) or keys.get("format") != FORMAT:
        raise InputError(f"{name} is not an artchip model file; `artchip train` writes one")
    if keys.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{name} has format version {keys.get('version')!r:.20}, and this artchip reads "
            f"versions 1 to {VERSION}; upgrade artchip"
        )
    try:
        if keys.get("kind") == VotingART.KIND:
            return VotingART.from_record(msgspec.convert(keys, VotingRecord))
        record = msgspec.convert(keys, NetworkRecord)
        return record.estimator(*_NETWORKS).restore(record)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error!s:.300}; {cure}") from None
