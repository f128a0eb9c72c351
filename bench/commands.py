"""Whole commands, generation and simulation, from tiny inputs to large ones."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from artchip import SupervisedART
from artchip.data.bundled import PINES_LABELS, PINES_SCENE
from artchip.hw import messages
from artchip.hw.image import Image
from artchip.hw.sizing import size_core
from artchip.hw.verilog import core_verilog
from artchip.sim.device import SimulatedCore
from bench.common import best_time, table
from bench.model import duration, mixture

TABLES = (20, 2), (5000, 6), (1_000_000, 6), (5000, 200)
COMMANDS = {
    "train --vigilance auto": "train t.csv -o m.json --vigilance auto",
    "train": "train t.csv -o m.json",
    "classify": "classify m.json t.csv -o out.csv",
    "evaluate": "evaluate m.json t.csv",
    "teach": "teach m.json t.csv -o m2.json",
    "compare": "compare t.csv -o study",
    "sweep": "sweep t.csv -o study",
}
FEATURE_ROWS = 5000, 1_000_000
FEATURES = (
    "train t.csv -o m.json --dynamics lifelong",
    "teach m.json t.csv -o m2.json",
    "train r.csv -o m.json --window 32",
    "classify m.json r.csv -o out.csv",
    "train t.csv -o m.json --luts 2000",
    "generate m.json --frozen -o rtl",
    "verify m.json t.csv --frozen",
    "train t.csv -o m.json --budget 16",
    "generate m.json --parallel -o rtl",
    "verify m.json t.csv --parallel",
)
CORES = (10, 2), (1500, 6), (30_000, 6), (500, 200)


def command_time(words: str, folder: str) -> float:
    command = [sys.executable, "-m", "artchip", *shlex.split(words)]
    return best_time(
        lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), 1
    )


def command_times(commands: Iterable[str], rows: int, features: int) -> list[str]:
    """On a table, t.csv, and on the same rows in order of class as a recording, r.csv."""
    X, y = mixture(rows, features, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        frame = pd.DataFrame(X).add_prefix("band").assign(label=y)
        frame.to_csv(Path(folder) / "t.csv", index=False)
        frame.sort_values("label", kind="stable").to_csv(Path(folder) / "r.csv", index=False)
        return [duration(command_time(words, folder)) for words in commands]


def timed(work: Callable[[], object]) -> tuple[object, str]:
    start = time.perf_counter()
    return work(), duration(time.perf_counter() - start)


def core(nodes: int, features: int) -> list[str]:
    X, y = mixture(nodes, features, seed=1)
    model = SupervisedART(1.0, input_range=(0, 255)).fit(X, y)
    spec = size_core(model)
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, ARTCHIP_CACHE=cache):
        verilog, generating = timed(lambda: core_verilog(spec, Image.of(model, spec)))
        simulated, building = timed(lambda: SimulatedCore(spec, verilog=verilog))
    probes = messages.classify(
        spec, X.take(range(200_000 // (spec.rows * spec.fold)), 0, mode="wrap")
    )
    with closing(simulated):
        rate = 1 / best_time(lambda: simulated.run(probes), 2) * simulated.cycles
    return [f"{model.n_nodes_:,} × {features}", generating, building, f"{rate:,.0f}"]


def run() -> str:
    with tempfile.TemporaryDirectory() as folder:
        helping = min(command_time("--help", folder) for _ in range(3))
        _, demo = (command_time("demo", folder) for _ in range(2))
        scene = shlex.join([str(PINES_SCENE), "--labels", str(PINES_LABELS)])
        pines = min(command_time(f"train {scene} -o m.json", folder) for _ in range(2))
    header = ["Rows × features", *(f"`{name}`" for name in COMMANDS)]
    usual = [[f"{r:,} × {f}", *command_times(COMMANDS.values(), r, f)] for r, f in TABLES]
    by_size = (command_times(FEATURES, rows, 6) for rows in FEATURE_ROWS)
    kinds = zip((f"`{words}`" for words in FEATURES), *by_size, strict=True)
    steps = ["Nodes × features", "Generate Verilog", "Build the simulator", "Cycles a second"]
    return f"""# Commands and simulation

`python -m bench commands` times whole commands by the clock, once each, with default options, on
CSV files from the `synthetic` generator with seed 1. Folds and studies use {os.cpu_count()} cores,
and studies at most 20,000 rows a side. A default `train` also tries a budget, and the other
commands use the model that it keeps.

{table(header, usual)}

The same for each kind of model and core, on six features. `r.csv` has the rows in order of class.

{table(["Command", *(f"{rows:,} rows" for rows in FEATURE_ROWS)], kinds)}

`artchip --help` takes {duration(helping)}. With warm caches `artchip demo` takes {duration(demo)},
and a default `train` of `pines` {duration(pines)}.

These are preloaded cores of 8 lanes, with an empty cache. `generate` pays the first column, and
`verify` and `connect("sim")` all three, the first two only once.

{table(steps, [core(*size) for size in CORES])}
"""
