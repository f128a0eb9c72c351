"""The buses under masters that we did not write."""

import pytest

from artchip.hw.axi import AxiCore
from artchip.hw.bus.wishbone import WishbonePorts
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.verilog import CORE_MODULE, to_verilog
from artchip.sim.icarus import run_bench
from tests.integration.folders import sized, trained

PARTS = {"fold": 2, "ports": "parts"}
MIXED = ["mixed_commands_under_back_pressure"]


@pytest.mark.parametrize(
    ("bus", "settings", "options", "tests"),
    [
        ("axi", {"bits": 10}, PARTS, []),
        ("axi", {}, {"prune": True}, MIXED),
        (
            "axi",
            {},
            {"engine": "parallel", "lanes": None},
            [*MIXED, "the_streams_keep_the_cores_pace"],
        ),
        ("wishbone", {"bits": 10}, PARTS, []),
    ],
)
def test_a_bus_under_its_cocotb_master(tmp_path, bus, settings, options, tests):
    model = trained(vigilance=0.6, **settings)
    spec = sized(model, **options)
    image = Image.of(model, spec)
    top = AxiCore(spec, image) if bus == "axi" else WishbonePorts(Core(spec, image))
    verilog, bench = to_verilog(top, CORE_MODULE), f"artchip.sim.benches.{bus}"
    assert run_bench(verilog, CORE_MODULE, bench, tmp_path, context=image, tests=tests)
