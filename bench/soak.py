"""A long run of mixed commands on the emitted Verilog, with every result checked."""

from contextlib import closing

from artchip.sim.campaign import Campaign
from artchip.sim.device import SimulatedCore
from artchip.sim.stimulus import Stimulus
from bench.common import table
from tests.hw.cores import core, lifelong

COMMANDS = 50_000  # on each core
CORES = {
    "tags, `flying`": core(6, 8, (45,), 5, 4),
    "stacks, `fixed`, β = 0.5, fold 2": core(
        4, 8, (9, 4, 14), 3, 3, "stacks", dynamics="fixed", beta=0.5, frac_bits=2, fold=2
    ),
    "pruned, `flying`": core(3, 8, (45,), 3, 4, prune=True),
    "part ports, `floating`, fold 4": core(
        10, 8, (29,), 4, 3, fold=4, ports="parts", dynamics="floating"
    ),
    "two chains, part ports, `difference`, fold 6": core(
        11, 8, (37,), 4, 8, fold=6, ports="parts", chains=2, choice="difference"
    ),
    "parallel, `flying-minus`": core(
        3, 8, (12,), 4, 12, engine="parallel", dynamics="flying-minus"
    ),
    "`lifelong`": lifelong(6, 8, 24, 5, 8, unfamiliar=0.05),
    "`lifelong`, part ports, fold 3": lifelong(5, 4, 11, 4, 2, fold=3, ports="parts"),
}


def soak(spec):
    """A difference is a CheckError, which ends the benchmark."""
    image = Stimulus(spec, seed=2).image()
    with closing(SimulatedCore(spec, image)) as device:
        campaign = Campaign(device, image, seed=2)
        while campaign.commands < COMMANDS:
            campaign.run(5, resets=5, streamed=2000)
        return campaign.commands, campaign.resets, device.simulator.cycle


def run():
    rows, total = [], 0
    for name, spec in CORES.items():
        counts = soak(spec)
        total += counts[0]
        sizes = spec.format.features, spec.capacity, spec.lanes
        rows.append([name, *sizes, *(f"{count:,}" for count in counts)])
    return f"""# Soak

`python -m bench soak` sends seeded random commands of every kind, bad ones included, to the
simulated Verilog, with gaps, stalls and resets. Every result is compared with the model's, and the
first difference ends the run. There was none in {total:,} commands. Those that a reset dropped are
not counted.

{table(["Core", "Features", "Nodes", "Lanes", "Commands", "Resets", "Cycles"], rows)}
"""
