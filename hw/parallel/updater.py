"""The updater behind registers, for the parallel core's clock."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from artchip.hw.pipeline import delayed, register
from artchip.hw.spec import CoreSpec
from artchip.hw.updater import Updater, updater_ports

TASK_DELAY = 2


class RegisteredUpdater(wiring.Component):
    """An `Updater`, with its members, whose every task takes TASK_DELAY cycles more.

    The registers take no reset, so a task that was given is still carried out.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._inner = Updater(spec)
        super().__init__(updater_ports(spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.inner = inner = self._inner
        for name in "access", "fetched", "report", "stored":
            wiring.connect(m, wiring.flipped(getattr(self, name)), getattr(inner, name))
        given, done = register(1, "given"), inner.done.payload
        m.d.sync += given.eq(self.task.valid & self.task.ready)
        m.d.comb += [
            self.task.ready.eq(inner.task.ready & ~given),
            inner.task.valid.eq(given),
            inner.task.payload.eq(delayed(m, self.task.payload, name="task")),
            inner.operand.eq(self.operand),
            self.done.valid.eq(delayed(m, inner.done.valid, name="done")),
            self.done.payload.eq(done),  # which lasts a cycle longer
        ]
        return m
