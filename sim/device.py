"""A core's emitted Verilog, compiled and offered as a device."""

import numpy as np

from artchip.errors import InputError
from artchip.hw.commands import command_layout
from artchip.hw.image import Image
from artchip.hw.messages import Commands, Results
from artchip.hw.spec import CoreSpec
from artchip.hw.timing import worst_cycles
from artchip.hw.verilog import core_verilog
from artchip.progress import Progress, silent
from artchip.sim.cxxrtl.simulator import CALM, Simulator, Upsets


class SimulatedCore:
    """After a run, `sent` and `received` hold the cycle at which each command and result crossed.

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
        self.spec = spec
        if verilog is None:
            task = "Generating Verilog (Yosys takes a minute more the first time it ever runs)"
            progress(task, 0, 1)
            verilog = core_verilog(spec, image)
            progress(task, 1, 1)
        self.simulator = Simulator(verilog, traced=traced, progress=progress)
        self.simulator.reset()
        self.sent = self.received = np.empty(0, np.int64)

    def close(self) -> None:
        self.simulator.close()

    @property
    def cycles(self) -> int:
        """From the last run's first command to its last result."""
        return int(self.received[-1] - self.sent[0]) if len(self.sent) else 0

    def run(
        self,
        commands: Commands,
        progress: Progress = silent,
        alone: bool = False,
        upsets: Upsets = CALM,
    ) -> Results:
        """Stream commands back to back, or with `alone` wait for each result.

        If a reset cuts the run short, only the results that came before it are returned.
        """
        blank = Results.blank(self.spec, commands)
        fields, answers = _words(commands.columns()), _words(blank.columns())
        self._check_widths(fields)
        try:
            self.sent, self.received = self.simulator.pump(
                ("cmd", fields),
                ("res", answers),
                patience=worst_cycles(self.spec),
                window=1 if alone else len(commands),
                report=lambda done: progress("Simulating", done, len(commands)),
                upsets=upsets,
            )
        except KeyboardInterrupt:
            # Results left inside would be taken for those of the next batch.
            self.simulator.reset()
            raise
        data = answers.pop("data").view(np.uint8)[:, : blank.data.shape[1]]
        results = Results(data, **{name: x[:, 0].astype(np.int64) for name, x in answers.items()})
        return results[: len(self.received)]

    def _check_widths(self, fields: dict[str, np.ndarray]) -> None:
        """CXXRTL trusts a port's unused bits to be zero."""
        for name, field in command_layout(self.spec):
            word, bits = divmod(field.width, 32)
            if (fields[name][:, word:] >> bits).any():
                raise InputError(f"a command's {name} does not fit its {field.width} bits")


def _words(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    data = columns.pop("data")
    words = {name: column.astype(np.uint32).reshape(-1, 1) for name, column in columns.items()}
    padded = np.zeros((len(data), -(-data.shape[1] // 4)), np.uint32)
    padded.view(np.uint8)[:, : data.shape[1]] = data
    return words | {"data": padded}
