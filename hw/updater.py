"""The weight update and commitment, and the reading and writing of whole nodes."""

from enum import IntEnum
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.image import words
from artchip.hw.parts import (
    complement_coded,
    fields,
    from_parts,
    padded_parts,
    part_of,
    sample_parts,
    to_parts,
)
from artchip.hw.pipeline import delayed, flow, less, named, register, times
from artchip.hw.spec import CoreSpec
from artchip.model.format import BETA_BITS


class Action(IntEnum):
    READ = 0  # into `weights`, with the class in the report
    MEASURE = 1  # only report whether the norm of `data` can be stored
    WRITE = 2
    UPDATE = 3
    COMMIT = 4


def task_signature(spec: CoreSpec) -> wiring.Signature:
    """`start` and `done` are pulses. `action` and `data` stay steady between them."""
    return wiring.Signature(
        {
            "start": Out(1),
            "action": Out(Action),
            "data": Out(spec.node_bits),
            "done": In(1),
            "weights": In(spec.node_bits),
            "report": In(layouts.report(spec)),
        }
    )


def step_delay(spec: CoreSpec) -> int:
    """Cycles from choosing a part to its new weights."""
    slow = spec.format.beta_q < 1 << BETA_BITS
    return (spec.fold > 1) + spec.learning * (1 + slow)


class Updater(wiring.Component):
    """Carries out one task on the node at `place`, a part a cycle.

    Nothing here takes a reset: once started, a node is written whole and counted. `busy` tells the
    core to leave the inputs alone until then.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        super().__init__(
            {
                "task": In(task_signature(spec)),
                "place": In(layouts.place(spec)),
                "access": Out(flow(layouts.access(spec))),
                "fetched": In(flow(layouts.fetched(spec))),
                "report": In(flow(layouts.report(spec))),
                "stored": Out(flow(spec.part_bits)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, task, access = self._spec, self.task, self.access.payload
        reading, sending, busy = (register(1, name) for name in ("reading", "sending", "busy"))
        part = register(range(spec.fold), "part")
        ends = named(m, part == spec.fold - 1, "ends")

        with m.If(reading | sending):
            m.d.sync += part.eq(part + 1)
            with m.If(ends):
                m.d.sync += [part.eq(0), reading.eq(0), sending.eq(0)]
        with m.If(task.done):
            m.d.sync += busy.eq(0)
        with m.If(task.start):
            fetch = (task.action == Action.READ) | (task.action == Action.UPDATE)
            m.d.sync += [busy.eq(1), reading.eq(fetch), sending.eq(~fetch)]
        with m.If(self.fetched.valid & self.fetched.payload.last & (task.action == Action.UPDATE)):
            m.d.sync += sending.eq(1)

        held = self._hold(m)
        wait = step_delay(spec)
        sent, sent_part = delayed(m, sending, wait, "sent"), delayed(m, part, wait, "sent_part")
        writes = delayed(m, task.action != Action.MEASURE, name="writes")
        stored = named(m, sent & writes & (sent_part == spec.fold - 1), "stored")
        m.d.comb += [
            self.access.valid.eq(reading | sent),
            access.read.eq(reading),
            access.write.eq(sent & writes),
            access.part.eq(Mux(reading, part, sent_part)),
            access.report.eq(
                (access.part == spec.fold - 1)
                & ((task.action == Action.READ) | (task.action == Action.MEASURE))
            ),
            access.place.eq(self.place),
            access.weights.eq(self._new_weights(m, held, part)),
            self.stored.valid.eq(stored),
            self.stored.payload.eq(access.weights),
            task.done.eq(stored | self.report.valid),
            task.weights.eq(from_parts(spec, held)),
            task.report.eq(self.report.payload),
            self.busy.eq(busy),
        ]
        return m

    def _hold(self, m: Module) -> list[Any]:
        """The parts of the node last read. A commitment starts them at ONE instead."""
        spec = self._spec
        held = [register(spec.part_bits, f"held{index}") for index in range(spec.fold)]
        with m.If(self.fetched.valid):
            later = [*held[1:], self.fetched.payload.weights]
            m.d.sync += [part.eq(new) for part, new in zip(held, later, strict=True)]
        if spec.learning:
            fresh = padded_parts(spec, np.full((1, 2 * spec.format.features), spec.format.one))[0]
            with m.If(self.task.start & (self.task.action == Action.COMMIT)):
                ones = words(fresh, spec.format.weight_bits)
                m.d.sync += [part.eq(new) for part, new in zip(held, ones, strict=True)]
        return held

    def _new_weights(self, m: Module, held: list[Any], part: Value) -> Value:
        """What to write for `part`, `step_delay` cycles later."""
        spec, task = self._spec, self.task
        folded, wait = spec.fold > 1, step_delay(spec) - (spec.fold > 1)

        def chosen(parts: list[Any], name: str) -> Any:
            return named(m, delayed(m, part_of(parts, part), folded, name), name)

        def kept(value: Value) -> Any:
            # With one part, these are steady for the whole task.
            return delayed(m, value, wait * folded, "kept")

        given = kept(chosen(to_parts(spec, task.data), "given"))
        if not spec.learning:
            return given

        codes = chosen(sample_parts(spec, task.data[: spec.sample_bits]), "codes")
        inputs, old = named(m, complement_coded(spec, codes), "inputs"), chosen(held, "old")
        leaps = (task.action == Action.COMMIT) & (spec.rules.commit == "fast")
        learns = (task.action == Action.COMMIT) | (task.action == Action.UPDATE)
        leaps, learns = delayed(m, leaps, name="leaps"), delayed(m, learns, name="learns")

        width, beta = spec.format.weight_bits, spec.format.beta_q
        new = []
        for a, w, later_a, later_w in zip(
            *(fields(x, width) for x in (inputs, old, kept(inputs), kept(old))), strict=True
        ):
            if beta == 1 << BETA_BITS:
                new.append(Mux(delayed(m, less(a, w), name="lower"), later_a, later_w))
            else:
                gap = delayed(m, Mux(less(w, a), 0, w - a)[:width], name="gap")
                step = (times(gap, beta) + (1 << BETA_BITS - 1)).shift_right(BETA_BITS)
                step = delayed(m, Mux(leaps, gap, step[:width]), name="step")
                new.append((later_w - step)[:width])
        return Mux(learns, Cat(new), given)
