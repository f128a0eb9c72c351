"""Functional coverage: counts of the corners that a run reached, inside a core and at its ports."""

from collections import Counter
from fractions import Fraction
from typing import Any

import numpy as np
from amaranth import Module, ResetSignal, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from artchip.hw.commands import Op, Status
from artchip.hw.core import Core
from artchip.hw.image import Image, unpack
from artchip.hw.messages import Commands, Results
from artchip.hw.pipeline import delayed, register
from artchip.hw.spec import CoreSpec
from artchip.hw.verilog import CORE_MODULE, FlatPorts, to_verilog
from artchip.sim.checks.probe import Probe
from artchip.sim.device import SimulatedCore
from artchip.sim.framing import MISFRAMED, SETTERS


class CountedCore(SimulatedCore):
    """A simulated core with a counter on each inner event of interest."""

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        counters = _Counters(spec, image)
        self._names = list(counters.events)
        super().__init__(spec, verilog=to_verilog(counters, CORE_MODULE))

    def counts(self) -> dict[str, int]:
        return dict(zip(self._names, self.simulator.port("counts").tolist(), strict=True))


class _Counters(wiring.Component):
    """A core's flat ports, and `counts` with a 32-bit word for each of `events`."""

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        core = Core(spec, image)
        flat = FlatPorts(core)
        probe = Probe(flat, "core")
        self._m = m = Module()
        m.submodules.flat = probe.fragment

        self.events = _stream_events(m, core) | _reset_events(probe)
        if spec.learning and spec.rules.dynamics != "fixed":
            self.events |= _search_events(m, probe)
        if spec.prune:
            self.events |= _pruning_events(m, probe, spec)
        super().__init__(dict(flat.signature.members) | {"counts": Out(32 * len(self.events))})
        for name, member in flat.signature.members.items():
            outer, inner = getattr(self, name), getattr(flat, name)
            m.d.comb += outer.eq(inner) if member.flow == Out else inner.eq(outer)
        for index, event in enumerate(self.events.values()):
            count = register(32, "count")
            m.d.sync += count.eq(count + event)
            m.d.comb += self.counts.word_select(index, 32).eq(count)

    def elaborate(self, platform: Any) -> Module:
        return self._m


def _stream_events(m: Module, core: Core) -> dict[str, Value]:
    command, result = core.command, core.result
    taken, given = command.valid & command.ready, result.valid & result.ready
    inside = Signal(8)
    m.d.sync += inside.eq(inside + taken - given)
    stalled = result.valid & ~result.ready
    # Far longer than the dispatcher needs to fill its queues.
    waited = Signal(7)
    m.d.sync += waited.eq((waited + 1) * (stalled & command.valid & ~command.ready))
    return {
        "source gap": command.ready & ~command.valid & (inside != 0),
        "stalled result": stalled,
        "stall that backs up to the source": waited.all() & (inside > 2),
        "reset as a command is taken": ResetSignal() & taken,
        "reset with a stalled result": ResetSignal() & stalled,
    }


def _reset_events(probe: Probe) -> dict[str, Value]:
    updater = probe.part("updater")
    moments = {f"in state {name}": now for name, now in probe.states("controller").items()} | {
        "during a scan": probe.part("layer").beat.valid,
        "as a task starts": updater.task.start,
        "during a write": updater.access.valid & updater.access.payload.write,
        "while a write outlives the last reset": updater.busy & ~probe.part("dispatcher").open,
    }
    return {f"reset {name}": ResetSignal() & now for name, now in moments.items()}


def _search_events(m: Module, probe: Probe) -> dict[str, Value]:
    tracker = probe.part("controller.tracker")
    again, earlier = tracker.again.valid & tracker.again.ready, Signal()
    m.d.sync += earlier.eq(tracker.searching & (earlier | again))
    return {"second scan": again & ~earlier, "repeated match tracking": again & earlier}


def _pruning_events(m: Module, probe: Probe, spec: CoreSpec) -> dict[str, Value]:
    work, redo = probe.part("dispatcher").work, probe.signal("dispatcher", "redo")
    redone = redo & ~delayed(m, redo)
    events = {"missed reach": redone & work.classify}
    if spec.learning:
        finding = probe.states("memory")
        events |= {
            "stale scan": redone & work.other,
            "probe past a full row": delayed(m, finding["PROBE"]) & finding["CHOOSE"],
        }
    return events


def traffic_counts(spec: CoreSpec, commands: Commands, results: Results) -> dict[str, int]:
    """The corners among commands that were streamed together, and each answer to each opcode."""
    fmt = spec.format
    codes = unpack(commands.data, fmt.bits, fmt.features)
    updated = results.status == Status.UPDATED
    learned = updated | (results.status == Status.COMMITTED)
    same_class = commands.label[1:] == commands.label[:-1]
    same_node = same_class & (results.node[1:] == results.node[:-1])
    corners = {
        "all-zero input learned": learned & ~codes.any(axis=1),
        "all-ones input learned": learned & (codes == (1 << fmt.bits) - 1).all(axis=1),
        "one node learns twice running": learned[:-1] & updated[1:] & same_node,
    }
    if spec.classes > 1:
        equal = (codes[1:] == codes[:-1]).all(axis=1) & learned[1:] & learned[:-1]
        corners["equal inputs with different labels"] = equal & ~same_class
    counts = {name: int(hits.sum()) for name, hits in corners.items()} if spec.learning else {}
    pairs = Counter(zip(commands.op.tolist(), results.status.tolist(), strict=True))
    return counts | {_answer(op, status): count for (op, status), count in pairs.items()}


def possible_answers(spec: CoreSpec) -> list[str]:
    """The bins of `traffic_counts` for every status that each opcode can get from this core."""
    wild_label = [Status.BAD_RANGE] * (spec.classes < 1 << spec.label_bits)
    outcomes = [Status.UPDATED, Status.COMMITTED, Status.FULL, Status.LOADING, *wild_label]
    statuses: dict[int, list[Status]] = {
        **{op: [Status.OK, Status.BAD_RANGE] for op in SETTERS},
        Op.CLASSIFY: [Status.OK, Status.EMPTY],
        Op.LEARN: outcomes,
        Op.READ: [Status.OK, Status.EMPTY, Status.BAD_RANGE],
        Op.WRITE: [Status.OK, Status.FULL, Status.BAD_RANGE],
        Op.COUNT: [Status.OK, *wild_label],
        Op.FORGET: [Status.OK, Status.LOADING, *wild_label],
    }
    return [_answer(MISFRAMED, Status.BAD_RANGE)] * (spec.transfers > 1) + [
        _answer(op, status)
        for op in range(len(Op) + 1)
        for status in (statuses.get(op, [Status.OK]) if op in spec.ops else [Status.BAD_OP])
    ]


def _answer(op: int, status: int) -> str:
    other = "a misframed command" if op == MISFRAMED else "an unknown opcode"
    return f"{Op(op).name if op < len(Op) else other} gives {Status(status).name}"


def tie_counts(spec: CoreSpec, weights: np.ndarray, codes: np.ndarray) -> dict[str, int]:
    """How many of these samples have a tie for the winner among these nodes."""
    fmt = spec.format
    inputs = np.hstack([codes << fmt.frac_bits, fmt.one - (codes << fmt.frac_bits)])
    norms, ties = weights.sum(axis=1).tolist(), 0
    for overlaps in np.minimum(inputs[:, None], weights).sum(axis=2).tolist():
        choices = [_choice(spec, *node) for node in zip(overlaps, norms, strict=True)]
        ties += choices.count(max(choices, default=0)) > 1
    return {"tie for the winner": ties}


def _choice(spec: CoreSpec, overlap: int, norm: int) -> Fraction | int:
    if spec.rules.choice == "weber":
        return Fraction(overlap, spec.format.alpha_q + 4 * norm)
    return norm - (norm - overlap << spec.format.shift)
