"""Random commands under gaps, stalls and resets, with every result checked against the model."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from artchip.errors import CheckError
from artchip.hw import messages, timing
from artchip.hw.commands import Op, Status
from artchip.hw.image import Image
from artchip.hw.messages import Commands, Results
from artchip.hw.spec import ceil_div
from artchip.sim.checks.coverage import possible_answers, tie_counts, traffic_counts
from artchip.sim.corners import corners
from artchip.sim.device import SimulatedCore
from artchip.sim.framing import roughly_framed
from artchip.sim.scoreboard import Scoreboard, inventory
from artchip.sim.stimulus import Stimulus

_MOST_STATES = 3  # each reset multiplies the states to follow, until the core is read
_MISFRAMED = 0.03
_PATTERN = 601  # cycles before a pattern of pauses repeats; prime, so that it drifts


class Campaign:
    """Drives a core that has just powered up with `image`. Any difference is a CheckError.

    `counts` holds the coverage seen at the ports, with a zero for each corner not reached.
    """

    def __init__(self, core: SimulatedCore, image: Image, seed: int = 0) -> None:
        self._core, self._spec = core, core.spec
        self._stimulus, self._rng = Stimulus(core.spec, seed), np.random.default_rng([seed, 1])
        self._scoreboard, self._inventory = Scoreboard(image), inventory(core.spec.depths)
        self._coming = self._stimulus.commands(0)
        self.counts = Counter(dict.fromkeys(possible_answers(core.spec), 0))
        self.commands = self.resets = 0

    def run(self, rounds: int, resets: int = 10, streamed: int = 100) -> None:
        """Each round streams commands, times some alone, has `resets` resets, and takes stock.

        The corners of the arithmetic come last.
        """
        self._take_stock()
        for _ in range(rounds):
            pauses: dict[str, Any] = {"gaps": self._pauses(), "stalls": self._pauses()}
            self._send(self._take(streamed), misframed=_MISFRAMED, **pauses)
            self._time_alone(self._take(10))
            for _ in range(resets):
                self._interrupt()
                if len(self._scoreboard.references) > _MOST_STATES:
                    self._send(self._inventory)
            self._take_stock()
        self._send(Commands.join(list(corners(self._spec).values())))

    def _take(self, number: int) -> Commands:
        if len(self._coming) < number:
            self._coming = Commands.join([self._coming, self._stimulus.commands(number + 400)])
        taken, self._coming = self._coming[:number], self._coming[number:]
        return taken

    def _next(self, commands: Commands) -> None:
        self._coming = Commands.join([commands, self._coming])

    def _send(
        self, commands: Commands, alone: bool = False, misframed: float = 0, **traffic: Any
    ) -> Results:
        core, spec = self._core, self._spec
        judged, transfers = roughly_framed(spec, commands, self._rng, misframed)
        results = core.run(judged, alone=alone, transfers=transfers, **traffic)
        if len(results) > len(core.sent) or (core.received <= core.sent[: len(results)]).any():
            raise CheckError("a result came before its command")
        self._scoreboard.check(judged[: len(core.sent)], results)
        if len(core.sent) < len(commands):
            self._next(commands[len(core.sent) :])
        if not alone:
            self.counts.update(traffic_counts(spec, judged[: len(results)], results))
        self.commands += len(results)
        return results

    def _pauses(self) -> list[bool]:
        """None, scattered ones, or one long enough to fill or drain every queue."""
        kind = self._rng.integers(4)
        if kind == 0:
            return []
        if kind == 1:
            return (np.arange(_PATTERN) < _PATTERN // 2).tolist()
        return [False, *(self._rng.random(_PATTERN - 1) < self._rng.uniform(0.1, 0.9)).tolist()]

    def _interrupt(self) -> None:
        """A reset at a random moment, and sometimes a second on its heels."""
        rng, spec = self._rng, self._spec
        stalls = [True] * int(rng.choice([0, 0, 3, 20])) + [False]
        span = 4 * timing.scan_cycles(spec, spec.rows)
        # Scans take most of the time, so aim some resets at the short states between them.
        aim, access = rng.random(), timing.access_cycles(replace(spec, prune=False))
        if aim < 0.15 and Op.FORGET in spec.ops:
            self._next(Commands.of(Op.FORGET, self._stimulus.labels(1)))
            span = timing.forget_cycles(spec)
        elif aim < 0.6:
            reads = aim < 0.25 or self._loading_pruned()  # such a load takes each number once
            self._next(Commands.of(Op.READ) if reads else self._stimulus.rewrite())
            span = access + spec.transfers
        for moment in (rng.integers(span), *rng.integers(3, size=int(rng.random() < 0.3))):
            commands = self._take(12)
            traffic: dict[str, Any] = {"stalls": stalls, "reset_at": int(moment)}
            if len(self._send(commands, misframed=_MISFRAMED, **traffic)) == len(commands):
                continue
            self.resets += 1
            if self._loading_pruned():
                # A load that may have lost a node must not be sealed.
                self._next(Commands.of([Op.CLASSIFY, Op.CLEAR]))

    def _loading_pruned(self) -> bool:
        return self._spec.prune and any(one.loading for one in self._scoreboard.references)

    def _time_alone(self, commands: Commands) -> None:
        spec, core = self._spec, self._core
        statuses = self._send(commands, alone=True).status
        bounds = np.full(len(commands), timing.access_cycles(spec))
        bounds[commands.op == Op.CLASSIFY] = timing.classify_latency(spec, spec.rows)
        if spec.learning:
            longest = timing.learn_cycles(spec, spec.rows, timing.most_scans(spec))
            bounds[commands.op == Op.LEARN] = longest
        if spec.lifelong:
            # A lifelong core recounts its classes unless it has just learned.
            learned = np.isin(statuses, [Status.UPDATED, Status.COMMITTED, Status.REPLACED])
            recounts = (commands.op == Op.LEARN) & ~np.append(False, learned[:-1])
            bounds[recounts] = timing.worst_cycles(spec)
        if Op.FORGET in spec.ops:
            bounds[commands.op == Op.FORGET] = timing.forget_cycles(spec)
        for at in np.flatnonzero(core.received - core.sent > bounds):
            taken = core.received[at] - core.sent[at]
            raise CheckError(f"opcode {commands.op[at]} took {taken} cycles, not {bounds[at]}")

    def _take_stock(self) -> None:
        """Read every node, then classify a few samples at the promised speed."""
        spec, core = self._spec, self._core
        found = self._send(self._inventory)
        nodes = found[(self._inventory.op == Op.READ) & (found.status == Status.OK)]
        codes = self._stimulus.samples(9)  # one-row scans go in pairs, so the gaps are even
        self._send(messages.classify(spec, codes))
        self.counts.update(tie_counts(spec, nodes.weights(spec), codes))
        if len(nodes) and not spec.prune:
            rows = sum(ceil_div(held, spec.lanes) for held in found.node[: len(spec.depths)])
            promised = timing.classify_latency(spec, rows), timing.classify_cycles(spec, rows)
            latency, pace = core.received[0] - core.sent[0], np.diff(core.received).mean()
            if latency != promised[0] or (spec.queue is None and pace > promised[1]):
                raise CheckError(f"{rows} rows took {latency} and {pace} cycles, not {promised}")
