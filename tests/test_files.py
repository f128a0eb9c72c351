"""Atomic output."""

import os

import pytest

from artchip.errors import InputError
from artchip.files import write_text


def test_a_special_file_is_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with pytest.raises(InputError, match="name a file"):
        write_text(pipe, "text")
    assert pipe.is_fifo()
