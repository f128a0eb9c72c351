"""A million mixed commands on the emitted Verilog, with every result compared with the model's."""

from contextlib import closing

from artchip.sim.campaign import Campaign
from artchip.sim.device import SimulatedCore
from artchip.sim.stimulus import Stimulus
from bench.common import table, verdict
from tests.hw.cores import core

GOAL = 1_000_000
CORES = {
    "tags, `flying`": (core(6, 8, (45,), 5, 4), 0.3),
    "stacks, `fixed`, β = 0.5, fold 2": (
        core(4, 8, (9, 4, 14), 3, 3, "stacks", dynamics="fixed", beta=0.5, frac_bits=2, fold=2),
        0.2,
    ),
    "pruned, `flying`": (core(3, 8, (45,), 3, 4, prune=True), 0.5),
}


def soak(spec, commands):
    """A difference is a CheckError, which ends the benchmark."""
    image = Stimulus(spec, seed=2).image()
    with closing(SimulatedCore(spec, image)) as device:
        campaign = Campaign(device, image, seed=2)
        while campaign.commands < commands:
            campaign.run(1, resets=5, streamed=2000)
        return campaign.commands, campaign.resets, device.simulator.cycle


def run():
    rows, total = [], 0
    for name, (spec, share) in CORES.items():
        counts = soak(spec, share * GOAL)
        total += counts[0]
        sizes = spec.format.features, spec.capacity, spec.lanes
        rows.append([name, *sizes, *(f"{count:,}" for count in counts)])
    return f"""# Soak

Seeded random commands of every kind, bad ones included, go to the emitted Verilog under CXXRTL
with gaps, stalls and resets. Every result is compared with the model's, and the first difference
ends the run. Commands that a reset dropped are not counted.

{table(["Core", "Features", "Nodes", "Lanes", "Commands", "Resets", "Cycles"], rows)}

Goal: a million commands with no difference. There was none in {total:,}: {verdict(total >= GOAL)}.
"""
