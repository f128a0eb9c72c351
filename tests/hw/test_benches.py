"""The emitted Verilog under a second simulator, which also shows unknown bits."""

import pytest

from artchip.errors import CheckError
from artchip.hw.verilog import CORE_MODULE, core_verilog
from artchip.sim.icarus import run_bench
from artchip.sim.stimulus import Stimulus
from tests.hw import faults
from tests.hw.cores import COVERED

BENCH = "artchip.sim.benches.core"


@pytest.mark.parametrize("name", COVERED)
def test_core_bench(name, tmp_path):
    image = Stimulus(COVERED[name], seed=2).image()
    assert len(image.labels)
    verilog = core_verilog(image.spec, image)
    run_bench(verilog, CORE_MODULE, BENCH, tmp_path, context=image)


def test_the_bench_fails_when_slow_learning_rounds_halves_down(tmp_path):
    image = Stimulus(COVERED["stacks"]).image()
    with faults.halves_round_down(image.spec.format):
        verilog = core_verilog(image.spec, image)
    tests = ["is_exact_at_the_corners_of_the_arithmetic"]
    with pytest.raises(CheckError, match=r"(?s)learning_steps.*differs"):
        run_bench(verilog, CORE_MODULE, BENCH, tmp_path, context=image, tests=tests)
