"""The emitted Verilog under a second simulator, which also shows unknown bits."""

import pytest

from artchip.hw.verilog import CORE_MODULE, core_verilog
from artchip.sim.icarus import run_bench
from artchip.sim.stimulus import Stimulus
from tests.hw.cores import COVERED


@pytest.mark.parametrize("name", COVERED)
def test_core_bench(name, tmp_path):
    image = Stimulus(COVERED[name]).image()
    assert len(image.labels)
    verilog = core_verilog(image.spec, image)
    run_bench(verilog, CORE_MODULE, "artchip.sim.benches.core", tmp_path, context=image)
