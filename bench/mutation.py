"""Faults planted in the hardware, and how many of them the test suite's campaigns catch."""

import sys
from collections import Counter
from contextlib import closing
from functools import cache

import numpy as np
from joblib import Parallel, delayed

from artchip.errors import CheckError
from artchip.sim.campaign import Campaign
from artchip.sim.mutants import Mutants
from artchip.sim.reference import check_equal
from artchip.sim.simulator import CALM
from artchip.sim.stimulus import Stimulus
from bench.common import table, verdict
from tests.hw.cores import COVERED, COVERED_ROUNDS

FAULTS = 40  # in each core
LONGER = 10
FATES = CAUGHT, MISSED, RETIMED, PROVED, UNSEEN = (
    "caught",
    "missed: wrong results",
    "missed: other cycle counts",
    "proved harmless",
    "no effect in the long run",
)


class Recording:
    """A long campaign on the sound core, from another seed, to replay without the model."""

    def __init__(self, mutants, image):
        self.spec, self._runs = image.spec, []
        with closing(mutants.core(None)) as self._core:
            Campaign(self, image, seed=1).run(LONGER * COVERED_ROUNDS)

    def run(self, commands, alone=False, upsets=CALM):
        results = self._core.run(commands, alone=alone, upsets=upsets)
        self.sent, self.received = self._core.sent, self._core.received
        self._runs.append((commands, alone, upsets, results, self.sent, self.received))
        return results

    def replay(self, core):
        """Raise a CheckError unless `core` gives the same results in the same cycles."""
        for commands, alone, upsets, results, sent, received in self._runs:
            got = core.run(commands, alone=alone, upsets=upsets)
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
    recording = cache(lambda: Recording(mutants, image))

    def fate(fault):
        if not passes(mutants, fault, lambda core: Campaign(core, image).run(COVERED_ROUNDS)):
            return CAUGHT
        if mutants.proved_harmless(fault):
            return PROVED
        if passes(mutants, fault, recording().replay):
            return UNSEEN
        rounds = LONGER * COVERED_ROUNDS
        right = passes(mutants, fault, lambda core: Campaign(core, image, seed=1).run(rounds))
        return RETIMED if right else MISSED

    if not passes(mutants, None, lambda core: Campaign(core, image).run(COVERED_ROUNDS)):
        raise CheckError("the core fails with no fault planted; run the tests first")
    found = Counter()
    for fault, text in enumerate(mutants.faults):
        found[outcome := fate(fault)] += 1
        print(f"{name} {fault}, {outcome}: {text.split(' -src')[0]}", file=sys.stderr, flush=True)
    return found


def run():
    each = Parallel(n_jobs=len(COVERED))(delayed(fates)(name) for name in COVERED)
    found = dict(zip(COVERED, each, strict=True))
    found["all"] = total = sum(found.values(), Counter())
    rows = [[name, own.total(), *(own[fate] for fate in FATES)] for name, own in found.items()]
    wrong = total[CAUGHT] + total[MISSED]
    changed = wrong + total[RETIMED]
    return f"""## Mutation

Yosys' `mutate` sticks, inverts or crosses one bit of one cell, at places chosen from a fixed seed,
in each of the three cores on which the tests count coverage. A fault is caught only if that
test's own campaign, with its seed and length, fails; no other test gets the credit. For the rest,
ABC tries briefly to prove that no port ever differs from the sound core's. Failing that, the two
are compared cycle by cycle over a campaign {LONGER} times as long from another seed, which is
evidence and no proof. "Other cycle counts" are right results within the documented bounds.

{table(["Core", "Faults", *(fate.capitalize() for fate in FATES)], rows)}

Goal: at least 95% of the faults that change behaviour are caught. Counting any change of cycles
as behaviour, {total[CAUGHT]} of {changed} are ({total[CAUGHT] / changed:.1%}): \
{verdict(total[CAUGHT] >= 0.95 * changed)}.
Of those that break a documented promise, {total[CAUGHT]} of {wrong} are.
"""
