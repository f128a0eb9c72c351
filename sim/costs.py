"""Typical and worst cycle counts, for a datasheet or a build's report."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from artchip.hw import messages, timing
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.hw.spec import CoreSpec
from artchip.progress import Progress
from artchip.sim.samples import near_nodes

SIMULATED_SAMPLES = 200


@dataclass(frozen=True)
class Costs:
    """Cycles a sample."""

    stream: float  # classifying back to back
    latency: float  # classifying one alone
    learn: float


def worst_costs(spec: CoreSpec) -> Costs:
    """With the memory full, whatever the data."""
    latency = timing.classify_latency(spec, spec.rows)
    stream = latency if spec.prune else timing.classify_cycles(spec, spec.rows)
    return Costs(stream, latency, timing.learn_cycles(spec, spec.rows, timing.most_scans(spec)))


def rows_in_use(image: Image) -> int:
    return int(np.count_nonzero(image.fills()))


def typical_costs(image: Image, progress: Progress) -> Costs:
    """With the image's nodes. Learning is a search of one scan, except in a pruned core."""
    spec, rows = image.spec, rows_in_use(image)
    if spec.prune:
        return _simulated(image, progress)
    return Costs(
        timing.classify_cycles(spec, rows),
        timing.classify_latency(spec, rows),
        timing.learn_cycles(spec, rows, scans=1),
    )


def _simulated(image: Image, progress: Progress) -> Costs:
    """What pruning saves depends on where the nodes lie, so no formula gives it."""
    # Only a pruned core needs the simulator, and the others should not wait for it to load.
    from artchip.sim.device import SimulatedCore

    spec = image.spec
    samples, labels = near_nodes(image, SIMULATED_SAMPLES)
    classify = messages.classify(spec, samples)
    # Built empty, as `connect` builds it, so that the two share a compiled simulator.
    with closing(SimulatedCore(spec, progress=progress)) as core:

        def alone(commands: Commands) -> float:
            core.run(commands, alone=True)
            return round(float((core.received - core.sent).mean()), 1)

        core.run(messages.sealed(image))
        core.run(classify)
        stream = round(core.cycles / len(classify), 1)
        return Costs(stream, alone(classify), alone(messages.learn(spec, samples, labels)))
