"""Faults planted in the hardware, and how many of them the tests catch."""

import sys
from collections import Counter
from contextlib import closing

import numpy as np

from artchip.errors import CheckError
from artchip.sim.campaign import Campaign
from artchip.sim.checks.mutants import Mutants
from artchip.sim.reference import check_equal
from artchip.sim.stimulus import Stimulus
from bench.common import table
from tests.hw.cores import COVERED, COVERED_ROUNDS
from tests.hw.overlap import check_overlapped_learning

FAULTS = 12  # in each core
LONG_RUN = {"rounds": 5, "resets": 20, "streamed": 2000}
FATES = CAUGHT, MISSED, RETIMED, UNSEEN = (
    "caught",
    "missed: wrong results",
    "missed: other cycle counts",
    "no effect in the long run",
)


class Recording:
    """A long campaign on the sound core, from another seed, to replay without the model."""

    def __init__(self, mutants, image):
        self.spec, self._runs = image.spec, []
        with closing(mutants.core(None)) as self._core:
            Campaign(self, image, seed=1).run(**LONG_RUN)

    def run(self, commands, **traffic):
        results = self._core.run(commands, **traffic)
        self.sent, self.received = self._core.sent, self._core.received
        self._runs.append((commands, traffic, results, self.sent, self.received))
        return results

    def replay(self, core):
        """Raise a CheckError unless `core` gives the same results in the same cycles."""
        for commands, traffic, results, sent, received in self._runs:
            got = core.run(commands, **traffic)
            if not (np.array_equal(sent, core.sent) and np.array_equal(received, core.received)):
                raise CheckError("the cycles differ")
            check_equal(commands[: len(got)], results, got)


def passes(mutants, fault, check):
    with closing(mutants.core(fault)) as core:
        try:
            check(core)
        except CheckError:
            return False
    return True


def fates(name):
    image = Stimulus(COVERED[name]).image()
    mutants = Mutants(image, FAULTS)
    recording = Recording(mutants, image)  # which fails unless the core is sound without a fault

    def tests(core):
        Campaign(core, image).run(COVERED_ROUNDS)
        if image.spec.prune:
            check_overlapped_learning(core)

    def fate(fault):
        if not passes(mutants, fault, tests):
            return CAUGHT
        if passes(mutants, fault, recording.replay):
            return UNSEEN
        right = passes(mutants, fault, lambda core: Campaign(core, image, seed=1).run(**LONG_RUN))
        return RETIMED if right else MISSED

    found = Counter()
    for fault, text in enumerate(mutants.faults):
        found[outcome := fate(fault)] += 1
        print(f"{name} {fault}, {outcome}: {text.split(' -src')[0]}", file=sys.stderr, flush=True)
    return found


def run():
    found = {name: fates(name) for name in COVERED}
    found["all"] = total = sum(found.values(), Counter())
    rows = [[name, own.total(), *(own[fate] for fate in FATES)] for name, own in found.items()]
    wrong = total[CAUGHT] + total[MISSED]
    return f"""# Mutation

`python -m bench mutation` has Yosys' `mutate` stick, invert or cross one bit of one cell, at places
chosen from a fixed seed, in each core on which the tests count coverage. A fault is caught only if
the tests' own stimulus for that core fails it: the campaign, with its seed and length, and for the
pruned core the check of overlapped learning.

Each survivor is compared with the sound core, in every result and its cycle, over another campaign
of {LONG_RUN["rounds"] * LONG_RUN["streamed"]:,} commands with resets. No effect there is evidence \
of equivalence, not proof. A survivor that
differs has "other cycle counts" if its results are right and within the documented cycles.

{table(["Core", "Faults", *(fate.capitalize() for fate in FATES)], rows)}

The tests catch {total[CAUGHT]} of the {wrong} faults that break a documented promise, and \
{total[CAUGHT]} of the {wrong + total[RETIMED]} that change
any result or cycle.
"""
