"""The cache of built files, under races, interruptions and failures."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

from artchip import tools
from artchip.errors import ToolError
from artchip.sim.jit.simulator import Simulator

TOGGLE = "module t(input clk, rst, output reg q); always @(posedge clk) q <= ~q & ~rst; endmodule"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTCHIP_CACHE", str(tmp_path / "a cache's $folder"))
    return tools.cache_folder()


def writing(text):
    return lambda folder: (folder / "out").write_text(text)


def test_a_file_is_made_once_for_each_content():
    assert tools.cached("out", ["a", "b"], writing("first")).read_text() == "first"
    assert tools.cached("out", ["a", "b"], writing("second")).read_text() == "first"
    assert tools.cached("out", ["ab"], writing("third")).read_text() == "third"


def test_two_runs_at_once_both_get_a_whole_file(cache):
    halfway = Barrier(2, timeout=30)

    def make(folder):
        with (folder / "out").open("w") as file:
            print("first half", file=file, flush=True)
            assert not list(cache.glob("built-*"))
            halfway.wait()
            print("second half", file=file)

    with ThreadPoolExecutor(2) as pool:
        texts = list(pool.map(lambda _: tools.cached("out", ["x"], make).read_text(), range(2)))
    assert texts == ["first half\nsecond half\n"] * 2
    assert len(list(cache.iterdir())) == 1


@pytest.mark.parametrize("error", [KeyboardInterrupt, ToolError, OSError])
def test_a_build_that_stops_leaves_nothing(cache, error):
    def make(folder):
        writing("half")(folder)
        raise error

    with pytest.raises(error):
        tools.cached("out", ["x"], make)
    assert not list(cache.iterdir())
    assert tools.cached("out", ["x"], writing("whole")).read_text() == "whole"


def test_a_killed_build_is_not_taken_for_a_finished_one():
    dies = "lambda folder: ((folder / 'out').write_text('half'), os._exit(9))"
    script = f"import os; from artchip.tools import cached; cached('out', ['x'], {dies})"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert tools.cached("out", ["x"], writing("whole")).read_text() == "whole"


def test_the_file_unused_for_longest_is_dropped(monkeypatch):
    monkeypatch.setattr(tools, "_CACHE_BYTES", 2)
    old, newer = (tools.cached("out", [key], writing(key)) for key in "ab")
    for age, path in enumerate([old, newer], 1):
        os.utime(path, (age, age))
    tools.cached("out", ["a"], writing("again"))
    tools.cached("out", ["c"], writing("c"))
    assert old.read_text() == "a" and not newer.exists()


def test_a_simulator_builds_in_a_path_with_spaces_after_a_failed_try(cache):
    with pytest.raises(ToolError, match="syntax error"):
        Simulator("module t(")
    assert not list(cache.iterdir())
    assert Simulator(TOGGLE).play("rst", np.array([1, 0, 0, 0]), "q").tolist()[1:] == [0, 1, 0]
