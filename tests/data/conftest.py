import pytest

from artchip.data.samples import Source, read_samples
from tests.data.rasters import fields, write


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", schema=None, known=None, **choices):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_samples(Source([tmp_path / name], **choices), schema, known=known)

    return read


@pytest.fixture
def source(tmp_path):
    values, labels = fields()
    return Source([write(tmp_path / "scene.tif", values)], labels=write(tmp_path / "y.tif", labels))
