"""A thousand power cuts during saves to flash."""

from contextlib import closing

import numpy as np

from artchip import SupervisedART
from artchip.hw.sizing import size_core
from artchip.sim.power_cuts import cut_saves
from artchip.sim.virtual_board import Pins, Storage
from bench.common import table

CUTS, FEATURES, NODES = 1000, 12, 200


def run():
    X = np.random.default_rng(0).random((20, FEATURES))
    model = SupervisedART(0.8, capacity=NODES).fit(X, np.arange(20) % 3)
    spec = size_core(model, lanes=1, fold=3, ports="parts")
    storage = Storage.programmed(model, spec)
    with closing(Pins(spec, storage=storage)) as pins:
        counts = cut_saves(pins, storage, CUTS)
    moments = sorted({doing for doing, _ in counts})
    rows = [[doing.capitalize(), counts[doing, "old"], counts[doing, "new"]] for doing in moments]
    layout = storage.layout
    erases = [storage.flash.erases[layout.slot(n) // 4096] for n in range(layout.slots)]
    return f"""# Power cuts

`python -m bench power_cuts` simulates a board's Verilog with
[the simulated flash](../flash.md#the-simulated-flash) on its pins. The core has room for
{NODES} nodes of {FEATURES} features, so a save takes one sector or two.
Each trial loads random nodes and thresholds, raises `save`, cuts the power at a seeded cycle,
powers up, and reads the whole core back. The next trial goes on from the flash as it was left.
Erasing is nine times as quick as a real part's, so that most cuts fall elsewhere.

{table(["The cut came", "The save before came back", "This save came back"], rows)}

None of the {counts.total():,} cuts left anything else, and no byte below the slots changed. The
first sectors of the {layout.slots} slots were erased {min(erases)} to {max(erases)} times each.
"""
