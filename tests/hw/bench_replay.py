"""A cocotb bench for known results.

Its context maps the name of each core in the top level to its spec, commands and results. Cores
share a simulation because starting one takes longer than most replays.
"""

from typing import Any

import cocotb

from artchip.sim.bench_streams import StreamBench
from artchip.sim.icarus import bench_context
from artchip.sim.reference import check_equal


@cocotb.test()
async def gives_the_known_results(dut: Any) -> None:
    for name, (spec, commands, expected) in bench_context().items():
        cocotb.log.info("%s: %s", name, spec)
        bench = StreamBench(dut[name], spec)
        await bench.reset()
        check_equal(commands, expected, await bench.run(commands))
        bench.stop()
