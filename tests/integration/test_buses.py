"""The buses under masters that we did not write."""

import re

import numpy as np
import pytest

from artchip import SupervisedART
from artchip.hw.axi import AxiCore
from artchip.hw.bus.axi_streams import AxiStreams
from artchip.hw.bus.registers import Registers
from artchip.hw.bus.wishbone import WishbonePorts
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.sizing import size_core
from artchip.hw.verilog import CORE_MODULE, to_verilog
from artchip.sim.icarus import run_bench
from tests.integration.folders import LIFELONG, sized, trained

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
        ("wishbone", LIFELONG, PARTS | {"lanes": 2, "spare_nodes": None}, []),
    ],
)
def test_a_bus_under_its_cocotb_master(tmp_path, bus, settings, options, tests):
    model = trained(**{"vigilance": 0.6} | settings)
    spec = sized(model, **options)
    image = Image.of(model, spec)
    top = AxiCore(spec, image) if bus == "axi" else WishbonePorts(Core(spec, image))
    verilog, bench = to_verilog(top, CORE_MODULE), f"artchip.sim.benches.{bus}"
    assert run_bench(verilog, CORE_MODULE, bench, tmp_path, context=image, tests=tests)


def test_with_part_ports_the_bus_logic_does_not_grow_with_the_features():
    def register_bits(features):
        X = np.random.default_rng(0).random((2, features))
        spec = size_core(SupervisedART(vigilance=0.5).fit(X, [0, 1]), fold=features // 4)
        text = to_verilog(AxiStreams(spec, 4), "streams") + to_verilog(Registers(spec, 0), "file")
        return sum(int(top or 0) + 1 for top in re.findall(r"\breg +(?:\[(\d+):0\])?", text))

    # Eight times the features add 3 bits to an overlap, a distance and the count of parts.
    assert register_bits(1024) - register_bits(128) == 3 * 3
