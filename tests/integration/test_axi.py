import pytest

from artchip.hw.image import Image
from artchip.hw.verilog import CORE_MODULE
from artchip.sim.icarus import run_bench
from artchip.sim.integration import write_folder
from tests.integration import bench_driver
from tests.integration.folders import compile_c, sized, trained

BENCH = "artchip.sim.benches.axi"


def axi_core(folder, settings, **options):
    model = trained(vigilance=0.6, **settings)
    spec = sized(model, **options)
    verilog = write_folder(model, spec, folder, bus="axi")["verilog"].read_text()
    return verilog, Image.of(model, spec)


def test_a_plain_core_under_cocotbext_axi(tmp_path):
    verilog, image = axi_core(tmp_path, {"bits": 10})
    assert run_bench(verilog, CORE_MODULE, BENCH, tmp_path / "run", context=image) == 7


@pytest.mark.parametrize(
    ("settings", "options"), [({"memory": "stacks"}, {"fold": 3}), ({}, {"prune": True})]
)
def test_other_cores_under_back_pressure(tmp_path, settings, options):
    verilog, image = axi_core(tmp_path, settings, **options)
    tests = ["mixed_commands_under_back_pressure"]
    assert run_bench(verilog, CORE_MODULE, BENCH, tmp_path / "run", context=image, tests=tests)


def test_the_c_driver_runs_the_core(tmp_path):
    verilog, image = axi_core(tmp_path, {"bits": 10})
    compile_c(bench_driver.SOURCE, tmp_path / "driver.so", "-shared", "-fPIC")
    assert run_bench(verilog, CORE_MODULE, bench_driver.__name__, tmp_path / "run", context=image)
