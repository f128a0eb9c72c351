"""A compiled design with the ports `clk` and `rst`, driven a batch at a time."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from artchip.errors import CheckError, InputError
from artchip.files import replacing
from artchip.progress import Progress, silent
from artchip.sim.jit import loops
from artchip.sim.jit.compiler import Compiled
from artchip.sim.jit.loops import MESSAGES, TRANSFERS
from artchip.sim.jit.netlist import WORD
from artchip.sim.jit.waveform import write_vcd

_SLICE = 1 << 14  # cycles between returns to Python, for progress and Ctrl-C
_NEVER = 1 << 62

# A stream's prefix, and for each field a uint32 array of one row a transfer, low word first.
Traffic = tuple[str, Mapping[str, np.ndarray]]


class Simulator:
    """Two-valued and cycle by cycle. With `traced`, inner signals can go in a waveform."""

    def __init__(self, verilog: str, *, traced: bool = False, progress: Progress = silent) -> None:
        self._compiled: Compiled | None = Compiled(verilog, traced=traced, progress=progress)
        self._trace, self._traced_from = np.empty((0, 0), np.uint64), 0

    def close(self) -> None:
        self._compiled = None

    @property
    def _open(self) -> Compiled:
        if self._compiled is None:
            raise InputError("this simulation is closed; connect again")
        return self._compiled

    @property
    def design(self) -> tuple[loops.Design, np.ndarray]:
        """For `artchip.sim.jit.loops`: the design, and its state as 32-bit words."""
        step, state = self._open.step, self._open.state
        return loops.Design(step, state, self._trace, self._traced_from), state.view(np.uint32)

    @property
    def cycle(self) -> int:
        return int(self._open.state[0])

    def places(self, name: str) -> range:
        """Where a port's words are among those of `design`."""
        if name not in self._open.signals:
            raise KeyError(f"the design has no port {name!r}")
        word, bits = self._open.signals[name]
        return range(2 * word, 2 * word - (-bits // 32))

    def port(self, name: str) -> np.ndarray:
        """A port's 32-bit words, in place. An output is as it was just before the last edge."""
        at = self.places(name)
        return self._open.state.view(np.uint32)[at.start : at.stop]

    def play(self, pin: str, levels: np.ndarray, watched: str) -> np.ndarray:
        """Drive `pin` with one level a cycle. Returns the levels of `watched`."""
        levels = np.array(levels, np.uint8)
        seen = np.empty_like(levels)
        loops.play(*self.design, self.places(pin)[0], levels, self.places(watched)[0], seen)
        return seen

    def reset(self) -> None:
        self.play("rst", np.array([1, 0]), "rst")

    def pump(
        self,
        into: Traffic,
        out: Traffic,
        *,
        patience: int,
        window: int = _NEVER,
        report: Callable[[int], None] = lambda done: None,
        gaps: Sequence[bool] = (),
        stalls: Sequence[bool] = (),
        reset_at: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Send the messages of `into`, and put an answer to each in `out`.

        Returns the cycle at which each transfer crossed. A message is one transfer, or if there is
        a field called `last`, those up to one that has it set. Sending waits while it is `window`
        messages ahead, and `patience` idle cycles are an error. `gaps` and `stalls` are repeating
        patterns of the cycles in which the source and the sink hold back. With `reset_at`, that
        cycle of the batch is a reset and the last.
        """
        source, sink = self._stream(*into, gaps), self._stream(*out, stalls)
        for name in into[1]:
            self.port(f"{into[0]}_{name}")[:] = 0
        idle, end = 0, self.cycle + (_NEVER if reset_at is None else reset_at)
        while True:
            before = source.done[TRANSFERS] + sink.done[TRANSFERS]
            cycles = min(_SLICE, end - self.cycle)
            finished = loops.pump(*self.design, source, sink, window, cycles)
            report(int(sink.done[MESSAGES]))
            if finished:
                break
            if self.cycle == end:
                self.port("rst")[0] = 1
                loops.pump(*self.design, source, sink, window, 1)
                self.port("rst")[0] = 0
                break
            idle = idle + cycles if source.done[TRANSFERS] + sink.done[TRANSFERS] == before else 0
            if idle > patience + len(gaps) + len(stalls):
                raise CheckError(
                    f"the design took {source.done[MESSAGES]:,} commands, gave "
                    f"{sink.done[MESSAGES]:,} results, and nothing moved for {idle:,} cycles"
                )
        column = 0
        for values in out[1].values():
            values[:] = sink.transfers[:, column : column + values.shape[1]]
            column += values.shape[1]
        return source.cycles[: source.done[TRANSFERS]], sink.cycles[: sink.done[TRANSFERS]]

    @contextmanager
    def waveform(self, path: str | os.PathLike[str], cycles: range) -> Iterator[None]:
        """Write those of `cycles` that the block simulates to a VCD file."""
        signals, first = self._open.signals, max(cycles.start, self.cycle)
        words = max(word - (-bits // WORD) for word, bits in signals.values())
        with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
            trace = np.zeros((max(0, cycles.stop - first), words), np.uint64)
            self._trace, self._traced_from = trace, first
            try:
                yield
            finally:
                self._trace = np.empty((0, 0), np.uint64)
            write_vcd(file, signals, trace[: max(0, self.cycle - first)], first)

    def _stream(
        self, prefix: str, fields: Mapping[str, np.ndarray], pauses: Sequence[bool]
    ) -> loops.Stream:
        ports: list[int] = []
        last = -1
        for name, values in fields.items():
            at = self.places(f"{prefix}_{name}")
            if values.shape[1] > len(at):
                raise ValueError(f"{name} is wider than its port")
            last = len(ports) if name == "last" else last
            ports += at[: values.shape[1]]
        transfers = np.ascontiguousarray(np.hstack(list(fields.values()), dtype=np.uint32))
        return loops.Stream(
            self.places(f"{prefix}_valid")[0],
            self.places(f"{prefix}_ready")[0],
            last,
            np.array(ports),
            transfers,
            cycles=np.zeros(len(transfers), np.int64),
            pauses=np.array(pauses if len(pauses) else [False], bool),
            done=np.zeros(3, np.int64),
        )
