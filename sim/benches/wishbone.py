"""A cocotb bench for `WishbonePorts`, driven by cocotbext-wishbone. Its context is the `Image`."""

import logging
import random
from collections.abc import Sequence
from typing import Any

from cocotb.triggers import ClockCycles, FallingEdge, ReadOnly, Timer
from cocotbext.wishbone.driver import WBOp, WishboneMaster

from artchip.hw.bus.register_map import Register
from artchip.hw.commands import Op
from artchip.hw.image import Image
from artchip.sim.benches.registers import RegisterBench, bus_test
from artchip.sim.icarus import bench_context

_INPUTS = {"cyc": "cyc", "stb": "stb", "we": "we", "adr": "adr", "sel": "sel", "datwr": "dat"}
_PORTS = {role: f"{name}_i" for role, name in _INPUTS.items()}
_PORTS |= {"datrd": "dat_o", "ack": "ack_o", "err": "err_o"}
_ACK = 1


class WishboneBench(RegisterBench):
    """Runs of words are block cycles, with random gaps between cycles and stalls within them."""

    def __init__(self, dut: Any, image: Image) -> None:
        super().__init__(dut, image, dut.clk, dut.rst, active=1)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        self._master = WishboneMaster(dut, "wb", dut.clk, timeout=8, signals_dict=_PORTS)
        self._random = random.Random(0)

    async def _cycle(
        self, offset: int, words: Sequence[int | None], select: int = 0xF
    ) -> list[int]:
        gap, *stalls = self._random.choices([0, 0, 0, 1, 3], k=len(words) + 1)
        await ClockCycles(self.clock, gap)
        accesses = [
            WBOp(offset // 4 + at, word, idle=stalls[at], sel=select, acktimeout=8)
            for at, word in enumerate(words)
        ]
        replies = await self._master.send_cycle(accesses)
        assert len(replies) == len(words)
        return [int(x.datrd) for x in replies] if all(x.ack == _ACK for x in replies) else []

    async def put(self, offset: int, words: Sequence[int]) -> bool:
        return bool(await self._cycle(offset, words))

    async def put_byte(self, offset: int, value: int) -> bool:
        return bool(await self._cycle(offset, [value * 0x01010101], 1 << offset % 4))

    async def get(self, offset: int, count: int = 1) -> list[int]:
        return await self._cycle(offset, [None] * count)


async def started(dut: Any) -> WishboneBench:
    # Icarus loses the values that the master sets at time zero.
    await Timer(1, "ns")
    return await WishboneBench(dut, bench_context()).start()


@bus_test
async def mixed_commands_with_gaps_and_stalls(dut: Any) -> None:
    bench = await started(dut)
    await bench.check(bench.stimulus.commands(60))
    await bench.check_nodes()


@bus_test
async def bad_accesses_change_nothing(dut: Any) -> None:
    bench = await started(dut)
    await bench.try_bad_accesses()
    await bench.try_abandoning()

    # A master may give up before the acknowledgement.
    await FallingEdge(dut.clk)
    dut.wb_adr_i.value, dut.wb_dat_i.value = Register.COMMAND // 4, int(Op.CLEAR)
    for level in 1, 0:
        dut.wb_cyc_i.value = dut.wb_stb_i.value = dut.wb_we_i.value = level
        await ReadOnly()
        assert not dut.wb_ack_o.value and not dut.wb_err_o.value
        await FallingEdge(dut.clk)
    await bench.check_nodes()


@bus_test
async def interrupts_follow_results(dut: Any) -> None:
    await (await started(dut)).try_interrupts()
