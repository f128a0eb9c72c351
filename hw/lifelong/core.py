"""The lifelong core: a scanning core whose LEARN is one scan and at most three steps."""

from typing import Any

from amaranth import Cat, Module
from amaranth.lib import wiring

from artchip.hw.image import Image
from artchip.hw.lifelong.controller import LifelongController
from artchip.hw.lifelong.learner import Learner
from artchip.hw.lifelong.updater import LifelongUpdater
from artchip.hw.opcodes import Op
from artchip.hw.pipeline import delayed
from artchip.hw.scanning_core import ScanningCore
from artchip.hw.spec import CoreSpec
from artchip.model.lifelong.state import NODE_BITS


class LifelongCore(ScanningCore):
    """docs/lifelong.md draws the blocks.

    Members
    -------
    command, result
        See `core_signature`. `artchip.hw.timing` gives the latencies.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self.learner = Learner(spec, image)
        super().__init__(spec, image)

    def _control(self, image: Image) -> tuple[Any, Any]:
        fetch_delay = 1 + self.layer.delays(self.spec).fetched  # the feeder's cycle too
        return LifelongUpdater(self.spec, fetch_delay), LifelongController(self.spec, image)

    def _busy(self) -> list[Any]:
        return [self.learner.busy, self.updater.busy]

    def elaborate(self, platform: Any) -> Module:
        m = super().elaborate(platform)
        m.submodules.learner = learner = self.learner
        layer, updater, memory = self.layer, self.updater, self.memory
        for source, sink in (
            (self.controller.lesson, learner.lesson),
            (layer.finds, learner.finds),
            (learner.posted, layer.posted),
            (learner.steps, updater.steps),
        ):
            wiring.connect(m, source, sink)
        m.d.comb += [
            learner.label.eq(self.dispatcher.work.jobs.payload.label),
            learner.count.eq(memory.count),
            learner.reading.eq(updater.reading),
            layer.donor.eq(learner.donor),
            updater.dither.eq(learner.dither),
        ]
        with m.If(learner.grown):
            m.d.comb += [memory.stored.valid.eq(1), memory.stored.payload.new.eq(1)]

        # No other scan is under way when a LEARN asks for its own.
        requests = self.dispatcher.requests
        with m.If(requests.payload.query.learn):
            m.d.comb += [
                learner.scans.valid.eq(requests.valid),
                memory.requests.valid.eq(learner.scans.ready),
                requests.ready.eq(learner.scans.ready),
            ]
        self._keep_ledger(m)
        return m

    def _keep_ledger(self, m: Module) -> None:
        """A node's class and state go to and from the ledger as the updater moves its weights."""
        learner, updater, job = self.learner, self.updater, self.dispatcher.work.jobs.payload
        access, stored, report = updater.access, updater.stored, updater.report.payload
        fits = delayed(m, ~job.state[NODE_BITS:].any(), name="state_fits")
        m.d.comb += [
            learner.peek.valid.eq(access.valid & access.payload.report),
            learner.peek.payload.eq(updater.done.payload.number),
            report.label.eq(learner.entry.label),
            report.fits.eq(self.layer.report.payload.fits & fits),
            learner.store.valid.eq(stored.valid),
            learner.store.payload.number.eq(stored.payload.place.number),
            learner.store.payload.entry.eq(Cat(job.state[:NODE_BITS], job.label)),
            learner.moves.eq(delayed(m, job.op == Op.FORGET, name="forgets")),
            learner.edited.eq(stored.valid | self.memory.clear | self.memory.truncate.valid),
        ]
