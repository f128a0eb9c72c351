import json
import signal
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from artchip.cli.app import main
from tests.data import rasters


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def artchip(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder, and check its exit status.

    Strings are split at spaces; paths are not.
    """
    monkeypatch.chdir(tmp_path)

    def run(*parts, status=0):
        words = [w for part in parts for w in (part.split() if isinstance(part, str) else [part])]
        with pytest.raises(SystemExit) as exit:
            main([str(word) for word in words])
        result = Run(exit.value.code, *capsys.readouterr())
        assert result.status == status, result.err
        return result

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def trees(tmp_path):
    """trees.csv: three classes that lie apart."""
    kinds = np.arange(90) % 3
    values = (np.random.default_rng(0).uniform(0, 4, (90, 2)) + 10 * kinds[:, None]).round(2)
    frame = pd.DataFrame(values, columns=["height", "girth"])
    frame.insert(0, "id", [f"{n:04}" for n in range(90)])
    frame["kind"] = np.array(["oak", "elm", "ash"])[kinds]
    frame.to_csv(tmp_path / "trees.csv", index=False)
    return frame


@pytest.fixture
def wearers(tmp_path):
    """wearers.csv: each of 20 wearers does 3 exercises in a way of their own, in a random order."""
    rng = np.random.default_rng(0)
    takes = rng.permutation(600) % 60
    values = rng.uniform(0, 100, (60, 3))[takes] + rng.normal(0, 0.5, (600, 3))
    frame = pd.DataFrame(values.round(2), columns=["a", "b", "c"])
    frame = frame.assign(wearer=[f"w{take // 3}" for take in takes], exercise=takes % 3)
    frame.to_csv(tmp_path / "wearers.csv", index=False)


@pytest.fixture
def scene(tmp_path):
    """scene.tif, two windows tall with nodata in its first pixel, and labels.tif."""
    values, labels = rasters.fields(260, 30)
    values[1, 0, 0] = 255
    rasters.write(tmp_path / "scene.tif", values, nodata=255)
    rasters.write(tmp_path / "labels.tif", labels)
    return values, labels


@pytest.fixture(scope="session")
def scheduler():
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=True, **loopback) as cluster:
        yield cluster
