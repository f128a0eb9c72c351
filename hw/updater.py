"""The updater: reads, learns, commits, writes and moves one node, a part at a time."""

from typing import Any

from amaranth import Const, Module, Mux, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.layouts import Action
from artchip.hw.learning_rule import LearningRule
from artchip.hw.min_accumulator import Part
from artchip.hw.opcodes import Op
from artchip.hw.parts import complement_coded, unpadded
from artchip.hw.pipeline import delayed, flow, named, one_of, register
from artchip.hw.spec import CoreSpec
from artchip.model.rules import Commit


def _rule_delay(spec: CoreSpec) -> int:
    return LearningRule.delay(spec.format.beta_q) * spec.learning


def updater_ports(spec: CoreSpec) -> dict[str, Any]:
    return {
        "task": In(stream.Signature(layouts.task(spec))),
        "done": Out(flow(layouts.done(spec))),
        "part": Out(range(spec.fold)),
        "operand": In(spec.part_bits),
        "access": Out(flow(layouts.access(spec))),
        "fetched": In(flow(spec.part_bits)),
        "report": In(flow(layouts.report(spec))),
        "stored": Out(flow(layouts.stored(spec))),
    }


class Updater(wiring.Component):
    """Each part is written back as soon as it has been read and moved, so no node is held whole.

    Nothing here takes a reset: once started, a node is written whole and counted.

    Members
    -------
    task : In(stream(layouts.task))
        Ready whenever no task is under way.
    done : Out(flow(layouts.done))
        With the last write, or a cycle after the layer's last answer. Its `weights` stay until the
        next task.
    part, operand : Out, In
        The part of the job's sample or node that is wanted, and that part a cycle later.
    access : Out(flow(layouts.access))
        A part is written `delay` cycles after it is fetched. Writes go before reads.
    fetched, report : In(flow)
        The layer's answers.
    stored : Out(flow(layouts.stored))
        With a node's last write.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        super().__init__(updater_ports(spec))

    @staticmethod
    def delay(spec: CoreSpec) -> int:
        return 1 + (spec.fold > 1) + _rule_delay(spec)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, access, offered = self._spec, self.access.payload, self.task.payload
        task, busy = register(layouts.task(spec), "held_task"), register(1, "busy")
        begins = named(m, self.task.valid & ~busy, "begins")
        fetches = one_of(offered.action, (Action.READ, Action.UPDATE, Action.MOVE))
        peeks, measures = register(1, "peeks"), register(1, "measures")
        m.d.comb += self.task.ready.eq(~busy)
        with m.If(~busy):
            m.d.sync += [
                task.eq(offered),
                busy.eq(self.task.valid),
                peeks.eq(offered.action == Action.READ),
                measures.eq(offered.action == Action.MEASURE),
            ]
        with m.Elif(self.done.valid):
            m.d.sync += busy.eq(0)

        # Without old weights to wait for, the parts follow one another from the start.
        unfetched, part = register(1, "unfetched"), register(range(spec.fold), "next_part")
        arrives = (begins & ~fetches) | unfetched | (self.fetched.valid & ~peeks)
        arrives, ends = named(m, arrives, "arrives"), named(m, part == spec.fold - 1, "ends")
        with m.If(arrives):
            m.d.sync += [part.eq(Mux(ends, 0, part + 1)), unfetched.eq(~ends & ~self.fetched.valid)]
        old = register(spec.part_bits, "old")
        with m.If(self.fetched.valid):
            m.d.sync += old.eq(self.fetched.payload)
        if spec.learning:
            one = Const(spec.format.one, spec.format.weight_bits)
            with m.If(begins & (offered.action == Action.COMMIT)):
                m.d.sync += old.eq(one.replicate(2 * spec.part_features))

        wait = self.delay(spec)
        sent, sent_part = delayed(m, arrives, wait, "sent"), delayed(m, part, wait, "sent_part")
        sent_last = delayed(m, arrives & ends, wait, "sent_last")
        reading, read_part = register(1, "reading"), register(range(spec.fold), "read_part")
        with m.If(~busy):
            first_part = Mux(offered.action == Action.READ, offered.part, 0)
            m.d.sync += [reading.eq(self.task.valid & fetches), read_part.eq(first_part)]
        with m.Elif(reading & ~sent):
            more = ~peeks & (read_part != spec.fold - 1)
            m.d.sync += [reading.eq(more), read_part.eq(read_part + 1)]

        m.d.comb += [
            self.part.eq(part),
            self.access.valid.eq(reading | sent),
            access.read.eq(~sent),
            access.write.eq(sent & ~measures),
            access.report.eq(peeks | (measures & sent_last)),
            access.part.eq(Mux(sent, sent_part, read_part)),
            access.place.eq(task.place),
            access.weights.eq(unpadded(m, spec, self._new_weights(m, task, old), part, wait)),
            self.stored.valid.eq(sent_last & ~measures),
            self.stored.payload.place.eq(task.place),
            self.stored.payload.new.eq(task.new),
            self.stored.payload.weights.eq(access.weights),
            self.done.valid.eq(self.stored.valid | self._answered(m, busy, measures)),
            self.done.payload.number.eq(task.place.number),
            self.done.payload.weights.eq(old),
        ]
        with m.If(~sent):
            m.d.comb += [
                access.place.row.eq(task.source.row),
                access.place.lane.eq(task.source.lane),
            ]
        return m

    def _answered(self, m: Module, busy: Value, measures: Value) -> Value:
        """The layer has given a report and, for a READ, the part. They come in either order."""
        reported, fetched = register(1, "reported"), register(1, "was_fetched")
        report = register(layouts.report(self._spec), "held_report")
        m.d.comb += self.done.payload.report.eq(report)
        with m.If(self.report.valid):
            m.d.sync += report.eq(self.report.payload)
        waits = busy & ~self.done.valid
        m.d.sync += [
            reported.eq(waits & (reported | self.report.valid)),
            fetched.eq(waits & (fetched | self.fetched.valid | measures)),
        ]
        return reported & fetched

    def _new_weights(self, m: Module, task: Any, old: Value) -> Value:
        """What to write, `delay` - 1 cycles after `old` and `operand`."""
        spec, folded = self._spec, self._spec.fold > 1
        operand = delayed(m, self.operand, folded, "held_operand")
        if not spec.learning:
            return operand
        m.submodules.rule = rule = LearningRule(Part.of(spec), spec.format.beta_q)
        codes = operand[: spec.part_features * spec.format.bits]
        fast = (task.action == Action.COMMIT) & (spec.rules.commit == Commit.FAST)
        m.d.comb += [
            rule.inputs.eq(complement_coded(spec.format, codes)),
            rule.old.eq(delayed(m, old, folded, "held_old")),
            rule.fast.eq(delayed(m, fast, name="fast")),
            rule.frozen.eq((task.action == Action.MOVE) & (Op.FORGET in spec.ops)),
        ]
        given = delayed(m, one_of(task.action, (Action.MEASURE, Action.WRITE)), name="given")
        return Mux(given, delayed(m, operand, _rule_delay(spec) * folded, "kept"), rule.new)
