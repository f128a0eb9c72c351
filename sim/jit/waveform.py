"""Recorded cycles as a VCD file."""

from collections.abc import Mapping
from typing import Any, TextIO

import numpy as np
from vcd import VCDWriter

from artchip.sim.jit.netlist import WORD

_PERIOD = 10


def write_vcd(
    file: TextIO, signals: Mapping[str, tuple[int, int]], trace: np.ndarray, first: int
) -> None:
    """`trace` is the state just before each rising edge, from cycle `first` on."""
    with VCDWriter(file, timescale="1 ns", date="", init_timestamp=_PERIOD * first) as writer:
        variables: dict[tuple[int, int], Any] = {}
        for path, (word, width) in signals.items():
            *scope, name = "top", *path.split()
            if (word, width) in variables:
                writer.register_alias(scope, name, variables[word, width])
            else:
                variables[word, width] = writer.register_var(scope, name, "wire", width)
        clock = variables.pop(signals["clk"])
        owners = [
            (variable, slice(word, word - (-width // WORD)))
            for (word, width), variable in variables.items()
        ]
        owner = np.full(trace.shape[1], -1)
        for index, (_, words) in enumerate(owners):
            owner[words] = index

        for at, state in enumerate(trace):
            time = _PERIOD * (first + at)
            changed = np.unique(owner[state != trace[at - 1]] if at else owner)
            for index in changed[changed >= 0]:
                variable, words = owners[index]
                writer.change(variable, time, int.from_bytes(state[words].tobytes(), "little"))
            writer.change(clock, time, 1)
            writer.change(clock, time + _PERIOD // 2, 0)
