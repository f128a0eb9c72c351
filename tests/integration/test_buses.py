"""The buses under masters that we did not write, and AXI's pace."""

import pytest
from amaranth import Module
from amaranth.sim import Simulator

from artchip.hw.axi import AxiCore
from artchip.hw.bus.axi_streams import AxiStreams
from artchip.hw.bus.register_map import RESULT_BEAT
from artchip.hw.bus.wishbone import WishbonePorts
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.pipeline import delayed
from artchip.hw.verilog import CORE_MODULE, to_verilog
from artchip.sim.icarus import run_bench
from tests.integration.folders import sized, trained

PARTS = {"fold": 2, "ports": "parts"}
MIXED = ["mixed_commands_under_back_pressure"]


@pytest.mark.parametrize(
    ("bus", "settings", "options", "tests"),
    [
        ("axi", {"bits": 10}, PARTS, []),
        ("axi", {"memory": "stacks"}, {"fold": 3}, MIXED),
        ("axi", {}, {"prune": True}, MIXED),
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


@pytest.mark.parametrize("stages", [1, 7])
def test_the_streams_pass_a_sample_every_clock(stages):
    m = Module()
    m.submodules.streams = streams = AxiStreams(sized(trained()), in_flight=stages)
    command, result = streams.core.command, streams.core.result
    m.d.comb += [
        command.ready.eq(1),
        result.valid.eq(delayed(m, command.valid, stages)),
        result.payload.overlap.eq(delayed(m, command.payload.data[:8], stages)),
    ]

    async def bench(ctx):
        ctx.set(streams.m_axis.tready, 1)
        ctx.set(streams.s_axis.tvalid, 1)
        for cycle in range(40):
            ctx.set(streams.s_axis.tdata, cycle)
            ctx.set(streams.s_axis.tlast, cycle % 3 == 0)
            assert ctx.get(streams.s_axis.tready)
            assert ctx.get(streams.m_axis.tvalid) == (cycle >= stages)
            if cycle >= stages:
                assert (
                    RESULT_BEAT.from_bits(ctx.get(streams.m_axis.tdata)).overlap == cycle - stages
                )
                assert ctx.get(streams.m_axis.tlast) == ((cycle - stages) % 3 == 0)
            await ctx.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
