"""How long `verify` takes on the largest cores of each kind, with nothing cached."""

import os
import tempfile
from unittest.mock import patch

import numpy as np

from artchip import SupervisedART
from artchip.errors import CheckError
from artchip.hw.sizing import size_core
from artchip.sim.verify import verify
from bench.common import table

ROWS = 1000

# The features, bits and nodes, and how the core is sized.
CORES = {
    "The default": (6, 8, 256, size_core),
    "`--parallel`": (6, 8, 64, lambda model: size_core(model, engine="parallel")),
    "`--frozen`": (36, 4, 64, lambda model: size_core(model, engine="frozen")),
    "`--lanes 1 --fold 98`": (784, 4, 128, lambda model: size_core(model, 1, 98)),
    "`--lanes 192 --fold 128`": (256, 8, 576, lambda model: size_core(model, 192, 128)),
}


def cpu_seconds():
    """Yosys runs in a process of its own."""
    return sum(os.times()[:4])


def measure(features, bits, nodes, size):
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=ROWS)
    X = rng.normal(size=(10, features))[y] + rng.normal(size=(ROWS, features))
    choice = "weber" if features < 10 else "difference"
    model = SupervisedART(vigilance=0.99, bits=bits, capacity=nodes, choice=choice).fit(X, y)
    spec, tasks = size(model), {}

    def note(task, done, total):
        tasks.setdefault(task, cpu_seconds())

    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, ARTCHIP_CACHE=cache):
        start = cpu_seconds()
        found = verify(model, spec, X, y, progress=note)
        end = cpu_seconds()
    if found.mismatches:
        raise CheckError(found.first_difference)
    steps = [*np.diff([*list(tasks.values())[:3], end]), end - start]
    row = [features, found.nodes, spec.lanes, f"{found.classify.mean:,.0f}"]
    return [*row, *(f"{seconds:.1f} s" for seconds in steps)]


def run():
    rows = [[name, *measure(*core)] for name, core in CORES.items()]
    header = ["Core", "Features", "Nodes", "Lanes", "Cycles a sample"]
    return f"""# Verify

`python -m bench verify` runs `verify` on {ROWS:,} rows drawn around ten seeded centres, with an
empty cache and a vigilance that fills the core. It classifies, learns and classifies them again.
Times are CPU time on one core, from one run, and leave out Python's start and Yosys' own first
compilation. The cores of more than six features use the `difference` choice.

{table([*header, "Write Verilog", "Compile", "Simulate", "Total"], rows)}

Only compiling is saved by a warm cache.
"""
