"""A check that a pruned core repeats a scan only when it must. Results cannot show that."""

from itertools import combinations

import numpy as np

from artchip.errors import CheckError
from artchip.hw import messages
from artchip.hw.commands import Op
from artchip.hw.messages import Commands

_RUN = 4


def check_overlapped_learning(core, trials=150):
    """Samples that are just too far apart to share a node all take the same cycles."""
    spec, rng, taken = core.spec, np.random.default_rng(0), set()
    # Refused samples change no node, so they clear the dispatcher's record of earlier ones.
    forget = messages.learn(spec, np.zeros((_RUN, spec.format.features), int), spec.classes)
    for _ in range(trials):
        codes = rng.integers(1 << spec.format.bits, size=(_RUN, spec.format.features))
        nearest = min(np.abs(a - b).sum() for a, b in combinations(codes, 2))
        if nearest:
            threshold = spec.format.input_norm + 1 - (nearest << spec.format.frac_bits)
            vigilance = messages.set_threshold(spec, Op.SET_VIGILANCE, threshold)
            core.run(Commands.join([Commands.of(Op.CLEAR), vigilance, forget]))
            core.run(messages.learn(spec, codes, 0))
            taken.add(core.cycles)
    if len(taken) != 1:
        raise CheckError(f"{_RUN} distant samples took any of {sorted(taken)} cycles")
