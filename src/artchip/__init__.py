"""artchip: a classifier that learns on an FPGA."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from artchip.connection import connect
    from artchip.model.estimators.art1 import ART1
    from artchip.model.estimators.artmap import FuzzyARTMAP
    from artchip.model.estimators.fuzzy_art import FuzzyART
    from artchip.model.estimators.supervised import SupervisedART
    from artchip.model.estimators.voting import VotingART
    from artchip.model.family.art2 import ART2
    from artchip.model.family.art3 import ART3
    from artchip.model.family.gaussian import GaussianART
    from artchip.model.family.tagged import TaggedART
    from artchip.model.io.file import load
    from artchip.model.sensor.transformer import WindowFeatures

__all__ = [
    "ART1",
    "ART2",
    "ART3",
    "FuzzyART",
    "FuzzyARTMAP",
    "GaussianART",
    "SupervisedART",
    "TaggedART",
    "VotingART",
    "WindowFeatures",
    "connect",
    "load",
]

# Imported at first use, so that `artchip --help` does not wait for Numba or Amaranth.
_HOMES = {
    "ART1": "artchip.model.estimators.art1",
    "ART2": "artchip.model.family.art2",
    "ART3": "artchip.model.family.art3",
    "FuzzyART": "artchip.model.estimators.fuzzy_art",
    "FuzzyARTMAP": "artchip.model.estimators.artmap",
    "GaussianART": "artchip.model.family.gaussian",
    "SupervisedART": "artchip.model.estimators.supervised",
    "TaggedART": "artchip.model.family.tagged",
    "VotingART": "artchip.model.estimators.voting",
    "WindowFeatures": "artchip.model.sensor.transformer",
    "connect": "artchip.connection",
    "load": "artchip.model.io.file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'artchip' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
