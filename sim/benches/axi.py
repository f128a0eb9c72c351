"""A cocotb bench for `AxiCore`, driven by cocotbext-axi. Its context is the preloaded `Image`."""

import logging
import random
import warnings
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles
from cocotbext import axi

from artchip.hw import messages, timing
from artchip.hw.bus import register_map as axi_map
from artchip.hw.bus.register_map import RESULT_BEAT, STATUS_WORD, Register
from artchip.hw.commands import Op, Status
from artchip.hw.image import Image, pack, unpack, words
from artchip.hw.messages import Commands, Results
from artchip.sim.icarus import bench_context
from artchip.sim.reference import Reference, differing
from artchip.sim.stimulus import Stimulus

_PERIOD_NS = 10
axi_test = cocotb.test(timeout_time=2, timeout_unit="ms")


def _pauses(seed: int) -> Iterator[bool]:
    """Runs of both kinds, some long enough to fill every queue."""
    rng = random.Random(seed)
    while True:
        yield from [rng.random() < 0.4] * rng.choice([1, 1, 1, 1, 2, 2, 3, 12])


class AxiBench:
    """Owns the clock, the reset and the three interfaces, and keeps a model in step."""

    def __init__(self, dut: Any, image: Image) -> None:
        self.dut, self.image, self.spec = dut, image, image.spec
        self.model, self.stimulus = Reference(self.spec, image), Stimulus(self.spec)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")
        clocking = dut.aclk, dut.aresetn, False
        into, out = (axi.AxiStreamBus.from_prefix(dut, name) for name in ("s_axis", "m_axis"))
        self.source = axi.AxiStreamSource(into, *clocking, byte_lanes=1)
        self.sink = axi.AxiStreamSink(out, *clocking, byte_lanes=1)
        self.lite = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axil"), *clocking)

    async def start(self, pausing: bool = True) -> "AxiBench":
        """Nodes outlive a reset, and so a test; each one loads the image afresh."""
        self.dut.aresetn.value = 0
        Clock(self.dut.aclk, _PERIOD_NS, "ns").start(start_high=False)
        await self.reset()
        await self.check(Commands.join([messages.load(self.image), Commands.of(Op.SEAL)]))
        if pausing:
            write, read = self.lite.write_if, self.lite.read_if
            channels = [write.aw_channel, write.w_channel, write.b_channel, read.ar_channel]
            for seed, channel in enumerate([*channels, read.r_channel, self.source, self.sink]):
                channel.set_pause_generator(_pauses(seed))
        return self

    async def reset(self) -> None:
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 2)
        self.dut.aresetn.value = 1
        await ClockCycles(self.dut.aclk, 1)

    def samples(self, count: int) -> Commands:
        return messages.classify(self.spec, self.stimulus.samples(count))

    async def check(self, commands: Commands) -> None:
        """Samples go through the streams, and other commands through the registers."""
        streamed = np.isin(commands.op, [Op.CLASSIFY, Op.LEARN])
        for is_sample, rows in groupby(range(len(commands)), streamed.__getitem__):
            run = commands[list(rows)]
            self.compare(run, await (self.stream if is_sample else self.through_registers)(run))

    def compare(self, commands: Commands, actual: Results) -> None:
        expected = self.model.run(commands)
        for at in differing(commands, expected, actual):
            raise AssertionError(f"{commands[[at]]} gave {actual[[at]]}, not {expected[[at]]}")

    def send(self, commands: Commands, codes: np.ndarray | None = None) -> list[int]:
        """Queue samples in frames of several lengths, which it returns."""
        if codes is None:
            codes = unpack(commands.data, self.spec.format.bits, self.spec.format.features)
        beats = np.array(words(codes, 8 * axi_map.code_bytes(self.spec)), object)
        users = commands.label << 1 | (commands.op == Op.LEARN)
        cuts = [cut for cut in (1, 3, 8) if cut < len(commands)]
        frames = np.split(np.arange(len(commands)), cuts)
        for frame in frames:
            self.source.send_nowait(
                axi.AxiStreamFrame([*beats[frame]], tuser=users[frame].tolist())
            )
        return [len(frame) for frame in frames]

    async def stream(self, commands: Commands, codes: np.ndarray | None = None) -> Results:
        beats: list[Any] = []
        for length in self.send(commands, codes):
            frame = await self.sink.recv()
            assert len(frame.tdata) == length, "TLAST moved"
            beats += map(RESULT_BEAT.from_bits, frame.tdata)
        results = Results.blank(self.spec, commands)
        for name, _ in RESULT_BEAT:
            getattr(results, name)[:] = [beat[name] for beat in beats]
        return results

    async def through_registers(self, commands: Commands) -> Results:
        results, size = Results.blank(self.spec, commands), -(-self.spec.node_bits // 8)
        for at in range(len(commands)):
            await self.lite.write(Register.DATA, bytes(commands.data[at]).ljust(size, b"\0"))
            await self.begin(*(int(x[at]) for x in (commands.op, commands.label, commands.node)))
            flags = await self.finish()
            results.status[at], results.familiar[at] = flags.status, flags.familiar
            for name in ("label", "node", "overlap"):
                register = getattr(Register, f"RESULT_{name.upper()}")
                getattr(results, name)[at] = await self.lite.read_dword(register)
            if commands.op[at] == Op.READ:
                results.data[at] = list((await self.lite.read(Register.DATA, size)).data)
        return results

    async def begin(self, op: int, label: int = 0, node: int = 0) -> None:
        await self.lite.write_dwords(Register.LABEL, [label, node])
        await self.lite.write_dword(Register.COMMAND, op)

    async def flags(self) -> Any:
        return STATUS_WORD.from_bits(await self.lite.read_dword(Register.STATUS))

    async def finish(self) -> Any:
        while (flags := await self.flags()).busy:
            pass
        return flags

    async def check_nodes(self) -> None:
        counts = messages.count(self.spec)
        await self.check(Commands.join([counts, messages.read_all(self.model.run(counts).node)]))


async def started(dut: Any, pausing: bool = True) -> AxiBench:
    return await AxiBench(dut, bench_context()).start(pausing)


@axi_test
async def mixed_commands_under_back_pressure(dut: Any) -> None:
    bench = await started(dut)
    await bench.check(bench.stimulus.commands(100))
    lessons = messages.learn(bench.spec, bench.stimulus.samples(3), bench.stimulus.labels(3))
    for commands in lessons, bench.samples(3):
        bench.compare(commands, await bench.through_registers(commands))
    await bench.check_nodes()


@axi_test
async def registers_and_streams_at_once(dut: Any) -> None:
    bench = await started(dut)
    reading = cocotb.start_soon(bench.check_nodes())
    while not reading.done():
        await bench.check(bench.samples(30))
    await reading


@axi_test
async def the_streams_keep_the_cores_pace(dut: Any) -> None:
    bench = await started(dut, pausing=False)
    # One node makes the shortest scan, and so the most samples in flight.
    lesson = messages.learn(bench.spec, bench.stimulus.samples(1), 0)
    await bench.check(Commands.join([Commands.of(Op.CLEAR), lesson]))
    start, count = get_sim_time("ns"), 100
    await bench.check(bench.samples(count))
    cycles = (get_sim_time("ns") - start) / _PERIOD_NS - timing.classify_latency(bench.spec, 1)
    assert cycles <= (count + 1) * timing.classify_cycles(bench.spec, 1)  # one for the drivers


@axi_test
async def large_codes_saturate(dut: Any) -> None:
    bench = await started(dut)
    fmt, rng = bench.spec.format, np.random.default_rng(0)
    codes = rng.integers(1 << 8 * axi_map.code_bytes(bench.spec), size=(12, fmt.features))
    codes >>= rng.integers(8, size=codes.shape)
    commands = Commands.of(Op.CLASSIFY, data=pack(codes.clip(0, (1 << fmt.bits) - 1), fmt.bits))
    bench.compare(commands, await bench.stream(commands, codes))


@axi_test
async def bad_accesses_change_nothing(dut: Any) -> None:
    bench = await started(dut)
    lite, spec, unused = bench.lite, bench.spec, Register.DATA - 4
    for offset in *sorted(set(Register) - set(axi_map.WRITABLE)), unused:
        assert (await lite.write(offset, bytes(4))).resp == axi.AxiResp.SLVERR
    assert (await lite.read(unused, 4)).resp == axi.AxiResp.SLVERR

    await lite.write_dword(Register.NODE, 0x11223344)
    assert (await lite.write(Register.NODE + 2, b"\xaa")).resp == axi.AxiResp.OKAY
    assert await lite.read_dword(Register.NODE) == 0x11AA3344

    # Cut to the core's widths, these would clear the memory or overwrite node 0.
    for command, status in (
        ((16 + Op.CLEAR,), Status.BAD_OP),
        ((Op.WRITE, 1 << spec.label_bits, 0), Status.BAD_RANGE),
        ((Op.WRITE, 0, 1 << spec.count_bits), Status.BAD_RANGE),
    ):
        await bench.begin(*command)
        assert (await bench.finish()).status == status
    await bench.check_nodes()


@axi_test
async def a_stalled_stream_never_hangs_the_bus(dut: Any) -> None:
    bench = await started(dut, pausing=False)
    bench.sink.pause = True
    streaming = cocotb.start_soon(bench.check(bench.samples(60)))
    await ClockCycles(dut.aclk, 200)
    await bench.begin(Op.GET_VIGILANCE)
    await ClockCycles(dut.aclk, 100)
    assert (await bench.flags()).busy
    assert (await bench.lite.write(Register.COMMAND, bytes([Op.CLEAR]))).resp == axi.AxiResp.SLVERR
    bench.sink.pause = False
    await streaming
    assert (await bench.finish()).status == Status.OK
    assert await bench.lite.read_dword(Register.RESULT_OVERLAP) == bench.image.threshold


@axi_test
async def reset_drops_samples_and_keeps_nodes(dut: Any) -> None:
    bench = await started(dut, pausing=False)
    bench.sink.pause = True
    bench.send(bench.samples(8))
    await bench.source.wait()
    await bench.begin(Op.COUNT)
    await bench.reset()
    bench.sink.pause = False
    assert not (await bench.flags()).busy
    await bench.check(bench.samples(12))
    await bench.check_nodes()
