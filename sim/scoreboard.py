"""Checking a core's results against the model when resets drop some of its commands."""

import numpy as np

from artchip.hw import messages
from artchip.hw.commands import Op
from artchip.hw.image import Image
from artchip.hw.messages import Commands, Results
from artchip.sim.reference import Reference, check_equal, differing


def inventory(depths: tuple[int, ...]) -> Commands:
    """Commands that show all that a core holds, and change nothing."""
    counts = Commands.of(Op.COUNT, np.arange(len(depths)))
    thresholds = Commands.of([Op.GET_VIGILANCE, Op.GET_LEVEL, Op.GET_RADIUS, Op.GET_STATE])
    return Commands.join([counts, messages.read_all(np.array(depths)), thresholds])


class Scoreboard:
    """Follows every state that a core may be in, and fails when its results fit none of them.

    After a reset, some first few of the dropped commands have taken full effect and the rest none.
    Which is found out from later results, so that the core need not be read before it goes on.
    """

    def __init__(self, image: Image) -> None:
        self.references = [Reference(image.spec, image)]

    def check(self, commands: Commands, results: Results) -> None:
        """`commands` are those that the core took. Any without a result were dropped."""
        answered = commands[: len(results)]
        expected = [reference.run(answered) for reference in self.references]
        right = [not len(differing(answered, wanted, results)) for wanted in expected]
        if not any(right):
            check_equal(answered, expected[0], results)
        self.references = [ours for ours, fits in zip(self.references, right, strict=True) if fits]
        if len(results) < len(commands):
            self._fork(commands[len(results) :])

    def _fork(self, dropped: Commands) -> None:
        states = {}
        for reference in self.references:
            states[reference.state()] = reference
            for at in np.flatnonzero(dropped.op != Op.CLASSIFY):
                reference = reference.copy()
                reference.run(dropped[at : at + 1])
                states[reference.state()] = reference
        self.references = list(states.values())
