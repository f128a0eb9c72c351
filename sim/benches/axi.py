"""A cocotb bench for `AxiPorts`, driven by cocotbext-axi. Its context is the preloaded `Image`."""

import logging
import random
import warnings
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import cocotb
import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles
from cocotbext import axi

from artchip.hw import messages, timing
from artchip.hw.bus.register_map import RESULT_BEAT, Register, code_bytes
from artchip.hw.commands import Op, Status
from artchip.hw.image import Image, pack, unpack, words
from artchip.hw.messages import Commands, Results
from artchip.sim.benches.registers import PERIOD_NS, RegisterBench, bus_test
from artchip.sim.icarus import bench_context


def _pauses(seed: int) -> Iterator[bool]:
    """Runs of both kinds, some long enough to fill every queue."""
    rng = random.Random(seed)
    while True:
        yield from [rng.random() < 0.4] * rng.choice([1, 1, 1, 1, 2, 2, 3, 12])


class AxiBench(RegisterBench):
    def __init__(self, dut: Any, image: Image) -> None:
        super().__init__(dut, image, dut.aclk, dut.aresetn, active=0)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")
        clocking = dut.aclk, dut.aresetn, False
        into, out = (axi.AxiStreamBus.from_prefix(dut, name) for name in ("s_axis", "m_axis"))
        self.source = axi.AxiStreamSource(into, *clocking, byte_lanes=1)
        self.sink = axi.AxiStreamSink(out, *clocking, byte_lanes=1)
        self.lite = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axil"), *clocking)

    def pause_at_random(self) -> None:
        write, read = self.lite.write_if, self.lite.read_if
        channels = [write.aw_channel, write.w_channel, write.b_channel, read.ar_channel]
        for seed, channel in enumerate([*channels, read.r_channel, self.source, self.sink]):
            channel.set_pause_generator(_pauses(seed))

    async def put(self, offset: int, words: Sequence[int]) -> bool:
        reply = await self.lite.write(offset, np.array(words, "<u4").tobytes())
        return bool(reply.resp == axi.AxiResp.OKAY)

    async def put_byte(self, offset: int, value: int) -> bool:
        return bool((await self.lite.write(offset, bytes([value]))).resp == axi.AxiResp.OKAY)

    async def get(self, offset: int, count: int = 1) -> list[int]:
        reply = await self.lite.read(offset, 4 * count)
        return np.frombuffer(reply.data, "<u4").tolist() if reply.resp == axi.AxiResp.OKAY else []

    async def check(self, commands: Commands) -> None:
        """Samples go through the streams, and other commands through the registers."""
        streamed = np.isin(commands.op, [Op.CLASSIFY, Op.LEARN])
        for is_sample, rows in groupby(range(len(commands)), streamed.__getitem__):
            run = commands[list(rows)]
            self.compare(run, await (self.stream if is_sample else self.through_registers)(run))

    def send(self, commands: Commands, codes: np.ndarray | None = None) -> list[int]:
        """Queue samples in frames of several lengths, which it returns."""
        spec = self.spec
        if codes is None:
            codes = unpack(commands.data, spec.format.bits, spec.format.features)
        padding = spec.transfers * spec.port_features - spec.format.features
        parts = np.pad(codes, ((0, 0), (0, padding)), constant_values=1)
        beats = words(parts.reshape(-1, spec.port_features), 8 * code_bytes(spec))
        samples = np.array(beats, object).reshape(len(codes), -1)
        users = commands.label << 1 | (commands.op == Op.LEARN)
        frames = np.split(np.arange(len(codes)), [cut for cut in (1, 3, 8) if cut < len(codes)])
        for frame in frames:
            tuser = users[frame].repeat(spec.transfers).tolist()
            self.source.send_nowait(axi.AxiStreamFrame([*samples[frame].flat], tuser=tuser))
        return [len(frame) for frame in frames]

    async def stream(self, commands: Commands, codes: np.ndarray | None = None) -> Results:
        beats, distances = [], []
        for length in self.send(commands, codes):
            frame = await self.sink.recv(compact=False)
            assert len(frame.tdata) == length, "TLAST moved"
            beats += [RESULT_BEAT.from_bits(tdata) for tdata in frame.tdata]
            distances += frame.tuser
        results = Results.blank(self.spec, commands)
        results.distance[:] = distances
        for name, _ in RESULT_BEAT:
            getattr(results, name)[:] = [beat[name] for beat in beats]
        return results


async def started(dut: Any, pausing: bool = True) -> AxiBench:
    bench = await AxiBench(dut, bench_context()).start()
    if pausing:
        bench.pause_at_random()
    return bench


@bus_test
async def mixed_commands_under_back_pressure(dut: Any) -> None:
    bench = await started(dut)
    await bench.check(bench.stimulus.commands(60))
    lessons = messages.learn(bench.spec, bench.stimulus.samples(3), bench.stimulus.labels(3))
    for commands in lessons, bench.samples(3):
        bench.compare(commands, await bench.through_registers(commands))
    await bench.check_nodes()


@bus_test
async def registers_and_streams_at_once(dut: Any) -> None:
    bench = await started(dut)
    reading = cocotb.start_soon(bench.check_nodes())
    while not reading.done():
        await bench.check(bench.samples(30))
    await reading


@bus_test
async def the_streams_keep_the_cores_pace(dut: Any) -> None:
    bench = await started(dut, pausing=False)
    # One node makes the shortest scan, and so the most samples in flight.
    lesson = messages.learn(bench.spec, bench.stimulus.samples(1), 0)
    await bench.check(Commands.join([Commands.of(Op.CLEAR), lesson]))
    start, count = get_sim_time("ns"), 100
    await bench.check(bench.samples(count))
    cycles = (get_sim_time("ns") - start) / PERIOD_NS - timing.classify_latency(bench.spec, 1)
    assert cycles <= (count + 1) * timing.classify_cycles(bench.spec, 1)  # one for the drivers


@bus_test
async def large_codes_saturate(dut: Any) -> None:
    bench = await started(dut)
    fmt, rng = bench.spec.format, np.random.default_rng(0)
    codes = rng.integers(1 << 8 * code_bytes(bench.spec), size=(12, fmt.features))
    codes >>= rng.integers(8, size=codes.shape)
    commands = Commands.of(Op.CLASSIFY, data=pack(codes.clip(0, (1 << fmt.bits) - 1), fmt.bits))
    bench.compare(commands, await bench.stream(commands, codes))


@bus_test
async def bad_accesses_change_nothing(dut: Any) -> None:
    bench = await started(dut)
    await bench.try_bad_accesses()
    await bench.try_abandoning()
    if bench.spec.transfers > 1:  # a frame that ends within a lesson
        bench.source.send_nowait(axi.AxiStreamFrame([0], tuser=1))
        (tdata,) = (await bench.sink.recv()).tdata
        assert RESULT_BEAT.from_bits(tdata).status == Status.BAD_RANGE
        await bench.check(bench.samples(3))
        await bench.check_nodes()


@bus_test
async def interrupts_follow_results(dut: Any) -> None:
    bench = await started(dut, pausing=False)
    await bench.try_interrupts()
    await bench.check(messages.learn(bench.spec, bench.stimulus.samples(1), 0))
    assert not await bench.pending()
    await bench.check(bench.samples(20))
    assert await bench.pending() == {"unfamiliar"} and dut.irq.value


@bus_test
async def a_stalled_stream_never_hangs_the_bus(dut: Any) -> None:
    bench = await started(dut, pausing=False)
    bench.sink.pause = True
    streaming = cocotb.start_soon(bench.check(bench.samples(60)))
    await ClockCycles(dut.aclk, 200)
    await bench.begin(Op.GET_VIGILANCE)
    await ClockCycles(dut.aclk, 100)
    assert (await bench.flags()).busy
    assert not await bench.put(Register.COMMAND, [Op.CLEAR])
    bench.sink.pause = False
    await streaming
    assert (await bench.finish()).status == Status.OK
    assert await bench.get(Register.RESULT_OVERLAP) == [bench.image.threshold]


@bus_test
async def reset_drops_samples_and_keeps_nodes(dut: Any) -> None:
    bench = await started(dut, pausing=False)
    bench.sink.pause = True
    bench.send(bench.samples(2))
    await bench.source.wait()
    await bench.begin(Op.COUNT)
    await bench.reset()
    bench.sink.pause = False
    assert not (await bench.flags()).busy
    await bench.check(bench.samples(12))
    await bench.check_nodes()
