"""What cocotb benches share: a clock, a reset, and both ends of a core's streams."""

import random
from dataclasses import fields
from typing import Any

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from artchip.hw.commands import Op, Status
from artchip.hw.messages import Commands, Results
from artchip.hw.spec import CoreSpec
from artchip.hw.timing import worst_cycles


class ClockedBench:
    """Starts the clock of a design with `clk` and an active-high `rst`, or other named ports."""

    def __init__(self, dut: Any, period_ns: float = 10, clock: str = "clk", reset: str = "rst"):
        self.dut, self.clock, self._reset = dut, dut[clock], dut[reset]
        self._reset.value = 0
        self._driver = Clock(self.clock, period_ns, "ns", impl="gpi")
        self._driver.start(start_high=False)

    def stop(self) -> None:
        self._driver.stop()

    async def cycles(self, count: int) -> None:
        await ClockCycles(self.clock, count)

    async def reset(self, cycles: int = 1) -> None:
        self._reset.value = 1
        await self.cycles(cycles)
        self._reset.value = 0


class StreamBench(ClockedBench):
    """Drives the `cmd_*` ports and takes the `res_*` ports of a core, and checks the handshake.

    After a run, `sent` and `received` hold the cycle at which each command and result crossed.
    """

    def __init__(self, dut: Any, spec: CoreSpec, seed: int = 0) -> None:
        super().__init__(dut)
        self.spec, self._random = spec, random.Random(seed)
        self.sent: list[int] = []
        self.received: list[int] = []
        self._inputs = [dut[f"cmd_{field.name}"] for field in fields(Commands)]
        self._outputs = [dut[f"res_{field.name}"] for field in fields(Results)]
        for port in (dut.cmd_valid, dut.res_ready, *self._inputs):
            port.value = 0

    async def run(
        self, commands: Commands, gaps: float = 0, stalls: float = 0, cycles: int | None = None
    ) -> Results:
        """The results of `commands`, or with `cycles` those that come in that time.

        `gaps` and `stalls` are the chances, each cycle, that the source and the sink hold back.
        During a gap the payload is noise, or unknown.
        """
        dut, edge, chance = self.dut, RisingEdge(self.clock), self._random.random
        data, *columns = commands.columns().values()
        words = [int.from_bytes(bytes(row), "little") for row in data]
        entries = list(zip(words, *(column.tolist() for column in columns), strict=True))
        self.sent, self.received = [], []
        answers: list[list[Any]] = []
        cycle, offered, stalled, patience = 0, False, None, worst_cycles(self.spec) + 100
        deadline = patience
        while len(answers) < len(commands) and cycle != cycles:
            if not offered:
                offered = len(self.sent) < len(entries) and chance() >= gaps
                self._offer(entries[len(self.sent)] if offered else None)
            if stalls or not cycle:
                dut.res_ready.value = ready = chance() >= stalls
            await edge
            shown = [port.value for port in self._outputs] if dut.res_valid.value else None
            assert stalled in (None, shown), f"a waiting result changed at cycle {cycle}"
            stalled = None if ready else shown
            if shown:
                assert len(answers) < len(self.sent), f"a result to no command at cycle {cycle}"
                deadline = cycle + patience
            if shown and ready:
                answers.append(shown)
                self.received.append(cycle)
            if offered and dut.cmd_ready.value:
                offered = False
                self.sent.append(cycle)
            cycle += 1
            assert cycle < deadline, f"no answer to command {len(answers)} in {patience} cycles"
        dut.cmd_valid.value = dut.res_ready.value = 0
        return self._results(commands[: len(answers)], answers)

    def _offer(self, entry: tuple[int, ...] | None) -> None:
        self.dut.cmd_valid.value = entry is not None
        values = entry or [self._noise(len(port)) for port in self._inputs]
        for port, value in zip(self._inputs, values, strict=True):
            port.value = value

    def _noise(self, bits: int) -> int | str:
        return self._random.getrandbits(bits) if self._random.random() < 0.5 else "X" * bits

    def _results(self, commands: Commands, answers: list[list[Any]]) -> Results:
        """An unknown bit is an error, except in `data` where no node was read."""
        results = Results.blank(self.spec, commands)
        _, *columns = results.columns().values()
        for at, (data, *values) in enumerate(answers):
            for column, value in zip(columns, values, strict=True):
                column[at] = int(value)
            if commands.op[at] == Op.READ and results.status[at] == Status.OK:
                octets = int(data).to_bytes(results.data.shape[1], "little")
                results.data[at] = np.frombuffer(octets, np.uint8)
        return results
