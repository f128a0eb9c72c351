"""What cocotb benches share: a clock, a reset, and both ends of a core's streams."""

import random
from collections import deque
from typing import Any

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from artchip.hw.commands import Op, Status
from artchip.hw.messages import Commands, Results
from artchip.hw.spec import CoreSpec
from artchip.hw.timing import worst_cycles
from artchip.sim.framing import Transfers, framed, port_widths, room_for_results, unframed


class StreamBench:
    """Drives a core's clock, reset and `cmd_*` ports, takes `res_*`, and checks the handshake.

    After a run, `sent` and `received` hold the cycle of each command's and result's last transfer.
    """

    def __init__(self, dut: Any, spec: CoreSpec, seed: int = 0) -> None:
        self.dut, self.spec, self._random = dut, spec, random.Random(seed)
        dut.rst.value = 0
        self._clock = Clock(dut.clk, 10, "ns", impl="gpi")
        self._clock.start(start_high=False)
        self.sent: list[int] = []
        self.received: list[int] = []
        self._inputs, self._outputs = (
            {name: dut[f"{prefix}_{name}"] for name, bits in widths.items() if bits}
            for prefix, widths in zip(("cmd", "res"), port_widths(spec), strict=True)
        )
        for port in (dut.cmd_valid, dut.res_ready, *self._inputs.values()):
            port.value = 0

    def stop(self) -> None:
        self._clock.stop()

    async def cycles(self, count: int) -> None:
        await ClockCycles(self.dut.clk, count)

    async def reset(self, cycles: int = 1) -> None:
        self.dut.rst.value = 1
        await self.cycles(cycles)
        self.dut.rst.value = 0

    async def run(
        self,
        commands: Commands,
        gaps: float = 0,
        stalls: float = 0,
        cycles: int | None = None,
        transfers: Transfers | None = None,
    ) -> Results:
        """The results of `commands`, or with `cycles` those that come in that time.

        `gaps` and `stalls` are the chances, each cycle, that the source and the sink hold back.
        During a gap the payload is noise, or unknown. `transfers` stands in for the commands' own.
        """
        dut, edge, chance = self.dut, RisingEdge(self.dut.clk), self._random.random
        entries = _entries(framed(self.spec, commands) if transfers is None else transfers)
        self.sent, self.received = [], []
        answers: list[dict[str, Any]] = []
        cycle, offered, stalled, patience = 0, False, None, worst_cycles(self.spec) + 100
        deadline = patience
        while len(self.received) < len(commands) and cycle != cycles:
            if not offered:
                offered = bool(entries) and chance() >= gaps
                self._offer(entries[0] if offered else None)
            if stalls or not cycle:
                dut.res_ready.value = ready = chance() >= stalls
            await edge
            shown = self._shown()
            assert stalled in (None, shown), f"a waiting result changed at cycle {cycle}"
            stalled = None if ready else shown
            if shown:
                assert len(self.received) < len(self.sent), f"a result to no command at {cycle}"
                deadline = cycle + patience
            if shown and ready:
                answers.append(shown)
                self.received += [cycle] * int(shown.get("last", 1))
            if offered and dut.cmd_ready.value:
                offered, deadline = False, cycle + patience
                self.sent += [cycle] * entries.popleft().get("last", 1)
            cycle += 1
            assert cycle < deadline, (
                f"no answer to command {len(self.received)} in {patience} cycles"
            )
        dut.cmd_valid.value = dut.res_ready.value = 0
        return self._results(commands, answers)

    def _shown(self) -> dict[str, Any] | None:
        if not self.dut.res_valid.value:
            return None
        return {name: port.value for name, port in self._outputs.items()}

    def _offer(self, entry: dict[str, int] | None) -> None:
        self.dut.cmd_valid.value = entry is not None
        for name, port in self._inputs.items():
            port.value = entry[name] if entry else self._noise(len(port))

    def _noise(self, bits: int) -> int | str:
        return self._random.getrandbits(bits) if self._random.random() < 0.5 else "X" * bits

    def _results(self, commands: Commands, answers: list[dict[str, Any]]) -> Results:
        """An unknown bit is an error, except in `data` where no node was read."""
        ports, message = room_for_results(self.spec, commands), 0
        for at, answer in enumerate(answers):
            for name in answer.keys() - {"data"}:
                ports[name][at] = int(answer[name])
            if commands.op[message] == Op.READ and ports["status"][at] == Status.OK:
                octets = int(answer["data"]).to_bytes(ports["data"].shape[1], "little")
                ports["data"][at] = np.frombuffer(octets, np.uint8)
            message += int(answer.get("last", 1))
        return unframed(self.spec, commands, {name: x[: len(answers)] for name, x in ports.items()})


def _entries(ports: Transfers) -> deque[dict[str, int]]:
    columns = {name: values.astype(np.int64).tolist() for name, values in ports.items()}
    columns["data"] = [int.from_bytes(octets, "little") for octets in columns["data"]]
    rows = zip(*columns.values(), strict=True)
    return deque(dict(zip(columns, row, strict=True)) for row in rows)
