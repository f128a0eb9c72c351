"""A core's emitted Verilog, compiled and offered as a device."""

from typing import Any

import numpy as np

from artchip.hw.image import Image
from artchip.hw.messages import Commands, Results
from artchip.hw.spec import CoreSpec
from artchip.hw.timing import worst_cycles
from artchip.hw.verilog import core_verilog
from artchip.progress import Progress, silent
from artchip.sim.framing import Transfers, ends, framed, room_for_results, unframed
from artchip.sim.jit.simulator import Simulator


class SimulatedCore:
    """After a run, `sent` and `received` hold the cycle of each command's and result's last
    transfer, and `began` that of the run's first.

    `verilog` stands in for the core's own, so that a netlist or a variant can be checked.
    """

    def __init__(
        self,
        spec: CoreSpec,
        image: Image | None = None,
        *,
        verilog: str | None = None,
        traced: bool = False,
        progress: Progress = silent,
    ) -> None:
        self.spec, self._patience = spec, worst_cycles(spec)
        if verilog is None:
            progress("Generating Verilog", 0, 1)
            verilog = core_verilog(spec, image)
            progress("Generating Verilog", 1, 1)
        self.simulator = Simulator(verilog, traced=traced, progress=progress)
        self.simulator.reset()
        self.sent = self.received = np.empty(0, np.int64)
        self.began = 0

    def close(self) -> None:
        self.simulator.close()

    @property
    def cycles(self) -> int:
        """From the last run's first transfer to its last."""
        return int(self.received[-1] - self.began) if len(self.received) else 0

    def run(
        self,
        commands: Commands,
        progress: Progress = silent,
        alone: bool = False,
        transfers: Transfers | None = None,
        **traffic: Any,
    ) -> Results:
        """Stream commands back to back, or with `alone` wait for each result.

        `transfers` stands in for the commands' own. `traffic` is the `gaps`, `stalls` and
        `reset_at` of `Simulator.pump`; only the results that came before a reset are returned.
        """
        offered = framed(self.spec, commands) if transfers is None else transfers
        answers = room_for_results(self.spec, commands)
        words = _words(answers)
        try:
            sent, received = self.simulator.pump(
                ("cmd", _words(offered)),
                ("res", words),
                patience=self._patience,
                window=1 if alone else len(commands),
                report=lambda done: progress("Simulating", done, len(commands)),
                **traffic,
            )
        except KeyboardInterrupt:
            # Results left inside would be taken for those of the next batch.
            self.simulator.reset()
            raise
        data = words.pop("data").view(np.uint8)[: len(received), : answers["data"].shape[1]]
        answers = {name: x[: len(received), 0].astype(np.int64) for name, x in words.items()}
        answers["data"] = data
        self.sent, self.received = sent[ends(offered)[: len(sent)]], received[ends(answers)]
        self.began = int(sent[0]) if len(sent) else 0
        return unframed(self.spec, commands, answers)


def _words(ports: Transfers) -> dict[str, np.ndarray]:
    data = ports["data"]
    padded = np.zeros((len(data), -(-data.shape[1] // 4)), np.uint32)
    padded.view(np.uint8)[:, : data.shape[1]] = data
    words = {name: x.astype(np.uint32)[:, None] for name, x in ports.items() if name != "data"}
    return words | {"data": padded}
