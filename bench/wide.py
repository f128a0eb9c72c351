"""A core of the NM500's size, with its lanes in chains."""

from contextlib import closing

import numpy as np

from artchip import SupervisedART
from artchip.boards.flow.harness import Design
from artchip.boards.synthesis import place_and_route
from artchip.errors import CheckError
from artchip.hw import messages
from artchip.hw.image import Image
from artchip.hw.sizing import size_core
from artchip.hw.verilog import CORE_MODULE, core_verilog
from artchip.sim.device import SimulatedCore
from artchip.sim.reference import Reference, check_equal
from bench.common import table

NODES, FEATURES, CLASSES, SAMPLES = 576, 256, 10, 200
LANES, FOLD, CLOCK_MHZ = 192, 128, 91.7
NM500 = 118_000, 126_000  # classified and learned a second


def spectra(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy copies of one random spectrum for each node."""
    centres = np.random.default_rng(0).integers(256, size=(NODES, FEATURES))
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(NODES)[:rows]
    noisy = centres[chosen] + rng.integers(-8, 9, (rows, FEATURES))
    return noisy.clip(0, 255), chosen % CLASSES


def run() -> str:
    model = SupervisedART(0.9, choice="difference", capacity=NODES, input_range=(0, 255))
    model.partial_fit(*spectra(NODES, seed=1))
    spec = size_core(model, LANES, FOLD, crossed_boxes=False)
    image, verilog = Image.of(model, spec), core_verilog(spec)
    routed = place_and_route(Design(verilog, CORE_MODULE), "ulx3s", CLOCK_MHZ)
    if routed.fmax_mhz < routed.clock_mhz:
        raise CheckError(f"the core reaches only {routed.fmax_mhz:.1f} MHz")

    X, y = spectra(SAMPLES, seed=2)
    reference, cycles = Reference(spec, image), []
    with closing(SimulatedCore(spec, verilog=verilog)) as core:
        core.run(messages.sealed(image))
        for commands in messages.classify(spec, X), messages.learn(spec, X, y):
            check_equal(commands, reference.run(commands), core.run(commands))
            cycles.append(np.diff(core.received).mean())
    rows = [
        [name, f"{each:,.0f}", f"{rate:,.0f}", f"{peer:,}", f"{rate / peer:.2f}×"]
        for name, each, peer in zip(("Classify", "Learn"), cycles, NM500, strict=True)
        for rate in [routed.clock_mhz * 1e6 / each]
    ]
    used = routed.resources
    return f"""# Hundreds of features

{model.n_nodes_} learning nodes of {FEATURES} 8-bit features, which is the size of NeuroMem's \
NM500, on the ULX3S-85F at speed grade 6. The core has {LANES} lanes in {spec.chains} \
[chains](../architecture.md#chains), part ports and the `difference` choice.

{table(["", "Cycles a sample", "Samples a second", "NM500", "Ratio"], rows)}

It takes {used.luts:,} LUTs and {used.brams} block RAMs. The rates are at the \
{routed.clock_mhz:.2f} MHz that it was routed for, and its fmax is {routed.fmax_mhz:.1f} MHz. The \
NM500 learns faster, since it has a neuron for every node and only adjusts a radius; this core \
scans, and then reads and rewrites a whole box.

Method: `python -m bench wide`. The core alone is routed in a pin harness, empty, at placer seed \
1, which takes the tools {routed.seconds / 60:.0f} minutes. The same Verilog is simulated with \
every node loaded, on {SAMPLES} synthetic spectra sent back to back, and each result is checked \
against the model. The NM500's figures are from its manual, at 35 MHz.
"""
