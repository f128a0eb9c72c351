import pytest

from artchip import SupervisedART, load
from artchip.data import bundled
from tests.cli.conftest import artchip, trees

__all__ = ["artchip", "trees"]

ICE40_PREAMBLE = bytes.fromhex("7eaa997e")


@pytest.fixture
def small(artchip, trees):
    artchip("train trees.csv -o m.json --bits 3 --capacity 8")
    return load("m.json")


@pytest.fixture(scope="session")
def trained():
    """Trains on a bundled workload, with other arguments than its own if any are given."""
    workloads = {"pines": bundled.pines(), "statlog": bundled.statlog()}

    def fit(name="pines", **params):
        data = workloads[name]
        return SupervisedART(**data.params | params).fit(data.X_train, data.y_train)

    return fit
