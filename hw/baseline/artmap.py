"""Fuzzy ARTMAP with both of its modules: the design that the thesis' single module replaces."""

from typing import Any

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import data, wiring

from artchip.hw.commands import Op, Status, core_signature
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.pipeline import index_of, one_of, queue, register
from artchip.hw.spec import ClassMemory, CoreSpec, ceil_div
from artchip.model.format import Format
from artchip.model.rules import Rules

_RAM_WIDTH = 36  # the widest read of one block RAM


def art_b_spec(spec: CoreSpec) -> CoreSpec:
    """The least ART_b that keeps up: one lane, one bit a class and no multiplier.

    It is folded to fit one block RAM's width, as far as its scan stays shorter than a full ART_a's.
    """
    classes = spec.classes
    fold = min(ceil_div(2 * classes, _RAM_WIDTH), spec.rows * spec.fold // classes)
    return CoreSpec(
        Format(classes, bits=1, frac_bits=0, alpha=0.5, beta=1.0),
        Rules(dynamics="fixed", choice="difference"),
        class_memory=ClassMemory.NONE,
        depths=(classes,),
        classes=1,
        lanes=1,
        fold=max(1, fold),
        crossed_boxes=False,
        ram_registers=spec.ram_registers,
        queue=1,
    )


def art_b_image(image: Image) -> Image:
    """Node k holds the target of class k, for the classes up to the last that `image` uses."""
    spec, numbers = art_b_spec(image.spec), np.arange(image.labels.max(initial=-1) + 1)
    targets = np.eye(len(numbers), spec.capacity, dtype=np.int64)
    weights = np.hstack([targets, 1 - targets])
    return Image(spec, weights, np.zeros_like(numbers), numbers, spec.format.threshold(1))


class ArtMap(wiring.Component):
    """A core whose map field links ART_a's nodes to those of a real ART_b, not to classes.

    `spec` is ART_a's, with class_memory="map". It answers as `Core` does. ART_b clusters a
    command's one-hot target while ART_a is busy with the command before, and reads a winner's
    target back while ART_a scans for the next sample. ART_b has room for every target, so CLEAR
    and LOAD leave it alone.

    Members
    -------
    command, result
        As `Core`'s, with whole ports. ART_b adds to the latency, but not to a stream's cycles.
    """

    def __init__(self, spec: CoreSpec, image: Image | None = None) -> None:
        self._spec, self._art_a = spec, Core(spec, image)
        image_b = art_b_image(self._art_a.image)
        self._art_b = Core(image_b.spec, image_b)
        # ART_b's node for the waiting command, and the class for ART_a's waiting result.
        self._node, self._label = (register(spec.label_bits, name) for name in ("node", "label"))
        self._has_node, self._has_label = Signal(name="has_node"), Signal(name="has_label")
        super().__init__(core_signature(spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.art_a, m.submodules.art_b = self._art_a, self._art_b
        layout = data.StructLayout({"gives_label": 1})
        sent, awaited = queue(m, layout, self._art_a.in_flight, "pending")
        self._consult(m, self._commands(m, sent), self._results(m, awaited))
        return m

    def _commands(self, m: Module, sent: Any) -> Signal:
        """Pass commands to ART_a. Returns whether the one on offer is waiting for ART_b."""
        command, inner, waiting = self.command.payload, self._art_a.command, Signal()
        labelled = [op for op in (Op.WRITE, Op.LEARN, Op.FORGET) if op in self._spec.ops]
        has_target = one_of(command.op, labelled) & (command.label < self._spec.classes)
        m.d.comb += [
            waiting.eq(self.command.valid & has_target & ~self._has_node),
            inner.payload.eq(command),
            inner.valid.eq(self.command.valid & ~waiting & sent.ready),
            self.command.ready.eq(inner.ready & ~waiting & sent.ready),
            sent.valid.eq(inner.valid & inner.ready),
            sent.payload.gives_label.eq((command.op == Op.CLASSIFY) | (command.op == Op.READ)),
        ]
        with m.If(self._has_node):
            m.d.comb += inner.payload.label.eq(self._node)
            m.d.sync += self._has_node.eq(~self.command.ready)
        return waiting

    def _results(self, m: Module, awaited: Any) -> Signal:
        """Pass ART_a's results on. Returns whether the one on offer is waiting for ART_b."""
        inner, waiting = self._art_a.result, Signal()
        linked = awaited.payload.gives_label & (inner.payload.status == Status.OK)
        m.d.comb += [
            waiting.eq(inner.valid & linked & ~self._has_label),
            self.result.payload.eq(inner.payload),
            self.result.valid.eq(inner.valid & ~waiting),
            inner.ready.eq(self.result.ready & ~waiting),
            awaited.ready.eq(inner.valid & inner.ready),
        ]
        with m.If(self._has_label):
            m.d.comb += self.result.payload.label.eq(self._label)
            m.d.sync += self._has_label.eq(~self.result.ready)
        return waiting

    def _consult(self, m: Module, needs_node: Signal, needs_label: Signal) -> None:
        """Give ART_b one question at a time, the waiting result's first."""
        question, answer, classes = self._art_b.command, self._art_b.result, self._spec.classes
        asked, reading = Signal(), register(1, "reading")
        m.d.comb += [
            question.payload.op.eq(Op.LEARN),
            question.payload.node.eq(self._art_a.result.payload.label),
            question.payload.data.eq((1 << self.command.payload.label)[:classes]),
            answer.ready.eq(1),
        ]
        with m.If(reading):
            m.d.comb += question.payload.op.eq(Op.READ)
        with m.If(question.ready):
            m.d.sync += question.valid.eq(0)
        with m.If(~asked & (needs_node | needs_label)):
            m.d.sync += [asked.eq(1), question.valid.eq(1), reading.eq(needs_label)]
        with m.If(answer.valid):
            m.d.sync += asked.eq(0)
            with m.If(reading):
                target = answer.payload.data[:classes]
                m.d.sync += [self._label.eq(index_of(target)), self._has_label.eq(1)]
            with m.Else():
                m.d.sync += [self._node.eq(answer.payload.node), self._has_node.eq(1)]
