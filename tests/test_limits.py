"""Each limit in docs/limits.md is refused in a process that has little memory and time."""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from artchip import SupervisedART, connect, load
from artchip.data.samples import Source
from artchip.data.scenes.scene import open_scene
from artchip.data.tables.formats import read_table
from artchip.errors import InputError

MEMORY, CPU_SECONDS = 3 << 30, 120


def sparse(path, size):
    with Path(path).open("wb") as file:
        file.write(b"1,2\n" * 100_000)
        file.truncate(size)
    return Path(path)


def huge_scene():
    side = 1 << 19
    band = '<VRTRasterBand dataType="Byte" band="1"/>'
    Path("huge.vrt").write_text(
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">{band}</VRTDataset>'
    )
    open_scene([Path("huge.vrt")])


def refuse_each():
    small = SupervisedART(0.5).fit([[0], [1]], [0, 1])
    wide = SupervisedART(0.5).fit(np.eye(2, 1025), [0, 1])
    many = np.broadcast_to(np.zeros(1), (1 << 21, 2))
    dialect = Source([]).dialect
    Path("wide.csv").write_text((",".join("1" * 20_000) + "\n") * 3)
    for message, attempt in [
        ("4,096", lambda: SupervisedART().fit(np.zeros((2, 1_000_000)), [0, 1])),
        ("4,096", lambda: SupervisedART().fit(np.zeros((100_000, 1)), np.arange(100_000))),
        ("1,048,576", lambda: small.with_nodes(many, many[:, 0], [0])),
        ("1,048,576", lambda: SupervisedART(budget=10**12).fit([[0], [1]], [0, 1])),
        ("1,024 features", lambda: connect("sim", wide)),
        ("256 classes", lambda: connect("sim", small, spare_classes=10**12)),
        ("65,536 nodes", lambda: connect("sim", small, spare_nodes=10**12)),
        ("256 lanes", lambda: connect("sim", small, lanes=10**12)),
        ("limit", lambda: load(sparse("huge.json", 1 << 34))),
        ("limit", lambda: read_table(sparse("huge.csv", 1 << 34), dialect)),
        ("8,192", lambda: read_table(Path("wide.csv"), dialect)),
        ("68,719,476,736 pixels", huge_scene),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()


def test_every_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    child = subprocess.run(
        [sys.executable, __file__], cwd=tmp_path, preexec_fn=cap, capture_output=True, text=True
    )
    assert child.returncode == 0, child.stderr


if __name__ == "__main__":
    refuse_each()
