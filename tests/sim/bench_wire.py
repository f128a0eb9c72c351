"""A bench for the runner's own tests."""

import cocotb
from cocotb.triggers import Timer

from artchip.sim.icarus import bench_context


@cocotb.test()
async def shows_the_value(dut):
    await Timer(1, "ns")
    assert int(dut.value_out.value) == bench_context()["value"]
