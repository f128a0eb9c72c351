"""A lifelong core's updater: every change to weights is a read, a move and a write."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.layouts import Action
from artchip.hw.lifelong import layouts as own
from artchip.hw.lifelong.mover import MOVE_DELAY, Mover
from artchip.hw.min_accumulator import Part
from artchip.hw.parts import complement_coded, unpadded
from artchip.hw.pipeline import Taps, delayed, named, register, tree_levels
from artchip.hw.spec import CoreSpec
from artchip.hw.updater import updater_ports
from artchip.model.lifelong.state import DITHER_BITS


class LifelongUpdater(wiring.Component):
    """Carries out the learner's steps, and the tasks READ, MEASURE, WRITE and MOVE.

    Nothing here takes a reset. `fetch_delay` is the cycles from a read to its weights.

    Members
    -------
    task, done, part, operand, access, fetched, report, stored
        As `Updater`'s, for tasks alone. A part is written `fetch_delay` + MOVE_DELAY cycles after
        it is read.
    steps : In(stream(step))
        At a fold of 1, one a cycle, so none may read what another writes. Otherwise each is taken
        with its last write.
    dither : In
        Steady while a step is under way.
    reading, busy : Out(1)
        A part that was read has not reached the mover yet, or has not been written yet.
    """

    def __init__(self, spec: CoreSpec, fetch_delay: int) -> None:
        self._spec, self._fetch_delay = spec, fetch_delay
        steps = {"steps": In(stream.Signature(own.step(spec))), "dither": In(DITHER_BITS)}
        super().__init__(updater_ports(spec) | steps | {"reading": Out(1), "busy": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, access, folded = self._spec, self.access.payload, self._spec.fold > 1
        fetched, written = self._fetch_delay, self._fetch_delay + MOVE_DELAY
        task, tasked = register(layouts.task(spec), "held_task"), register(1, "tasked")
        peeks, measures, moves = (register(1, name) for name in ("peeks", "measures", "moves"))
        m.d.comb += self.task.ready.eq(~tasked)
        with m.If(~tasked):
            action = self.task.payload.action
            m.d.sync += [
                task.eq(self.task.payload),
                tasked.eq(self.task.valid),
                peeks.eq(self.task.valid & (action == Action.READ)),
                measures.eq(self.task.valid & (action == Action.MEASURE)),
                moves.eq(self.task.valid & (action == Action.MOVE)),
            ]
        with m.Elif(self.done.valid):
            m.d.sync += [flag.eq(0) for flag in (tasked, peeks, measures, moves)]

        # To a task that copies, the operand is a sample that the node reaches in one step.
        step, low = Signal(own.step(spec)), tree_levels(spec.lanes)
        with m.If(tasked):
            source = Cat(task.source.lane, task.source.row)
            m.d.comb += [step.source.eq(source), step.number.eq(task.place.number)]
        with m.Else():
            m.d.comb += step.eq(self.steps.payload)
        steps = Taps(m, step, "step") if not folded else [step] * (written + 1)

        reads, part, spent = Signal(), register(range(spec.fold), "part"), register(1, "spent")
        under_way, parts = Taps(m, reads & ~peeks, "under_way"), Taps(m, part, "part")
        sent, ends = under_way[written], named(m, peeks | (part == spec.fold - 1), "ends")
        sent_last = delayed(m, reads & ~peeks & ends, written, "sent_last") if folded else sent
        m.d.comb += [
            reads.eq((tasked | self.steps.valid) & ~spent & ~sent),
            self.steps.ready.eq(sent_last if folded else reads),
            self.reading.eq(Cat(under_way[stage] for stage in range(1, fetched)).any()),
            self.busy.eq(Cat(under_way[stage] for stage in range(1, written + 1)).any()),
        ]
        with m.If(reads):
            m.d.sync += [part.eq(Mux(ends, 0, part + 1)), spent.eq(ends & (tasked | folded))]
        with m.If(Mux(tasked, self.done.valid, sent_last)):
            m.d.sync += spent.eq(0)

        new = self._moved(m, steps[fetched + 1], tasked, moves)
        number = named(m, Mux(sent, steps[written].number, step.source), "number")
        m.d.comb += [
            self.part.eq(parts[fetched - 2]),
            self.access.valid.eq(reads | sent),
            access.read.eq(~sent),
            access.write.eq(sent & ~measures),
            access.report.eq(peeks | (measures & sent_last)),
            access.part.eq(Mux(sent, parts[written], Mux(peeks, task.part, part))),
            access.place.number.eq(number),
            access.place.lane.eq(number[:low]),
            access.place.row.eq(number[low:]),
            access.weights.eq(unpadded(m, spec, new, parts[written - 1], 1)),
            self.stored.valid.eq(sent_last & tasked & ~measures),
            self.stored.payload.place.eq(task.place),
            self.stored.payload.new.eq(task.new),
        ]
        self._answer(m, task, peeks)
        return m

    def _moved(self, m: Module, step: Any, tasked: Any, moves: Any) -> Any:
        spec = self._spec
        m.submodules.mover = mover = Mover(Part.of(spec), spec.format.one)
        operand = delayed(m, self.operand, spec.fold > 1, "held_operand")
        sample = complement_coded(spec.format, operand[: spec.part_features * spec.format.bits])
        old = self.fetched.payload
        m.d.comb += [
            mover.old.eq(old),
            mover.inputs.eq(Mux(moves, old, Mux(tasked, operand, sample))),
            mover.dither.eq(self.dither),
            *(getattr(mover, name).eq(step[name]) for name in ("outward", "inward", "repels")),
        ]
        return mover.new

    def _answer(self, m: Module, task: Any, peeks: Any) -> None:
        """A READ's part never comes after its report."""
        done, weights = self.done.payload, register(self._spec.part_bits, "read_weights")
        with m.If(self.fetched.valid & peeks):
            m.d.sync += weights.eq(self.fetched.payload)
        m.d.comb += [
            self.done.valid.eq(self.stored.valid | delayed(m, self.report.valid, name="reported")),
            done.report.eq(delayed(m, self.report.payload, name="report")),
            done.number.eq(task.place.number),
            done.weights.eq(weights),
        ]
