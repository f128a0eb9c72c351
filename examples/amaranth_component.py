"""The core inside an Amaranth design: an alarm for readings unlike any that it has learned.

Run it to simulate the design with Amaranth's own simulator.
"""

import numpy as np
from amaranth import Module, Mux
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from artchip import SupervisedART
from artchip.hw.commands import Op, Status
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.sizing import size_core


class Monitor(wiring.Component):
    """Gives a verdict for each reading. While `teach` is high it learns them as class `state`."""

    def __init__(self, model):
        spec = size_core(model, lanes=2, spare_nodes=8, spare_classes=1)
        self._core = Core(spec, Image.of(model, spec))
        reading = data.ArrayLayout(spec.format.bits, spec.format.features)
        verdict = data.StructLayout({"state": spec.label_bits, "alarm": 1})
        super().__init__(
            {
                "teach": In(1),
                "state": In(spec.label_bits),
                "readings": In(stream.Signature(reading)),
                "verdicts": Out(stream.Signature(verdict, always_ready=True)),
            }
        )

    def elaborate(self, platform):
        m = Module()
        m.submodules.core = self._core
        command, result = self._core.command, self._core.result
        m.d.comb += [
            command.valid.eq(self.readings.valid),
            self.readings.ready.eq(command.ready),
            command.payload.op.eq(Mux(self.teach, Op.LEARN, Op.CLASSIFY)),
            command.payload.label.eq(self.state),
            command.payload.data.eq(self.readings.payload),
            result.ready.eq(1),
            self.verdicts.valid.eq(result.valid),
            self.verdicts.payload.state.eq(result.payload.label),
            self.verdicts.payload.alarm.eq(
                (result.payload.status == Status.OK) & ~result.payload.familiar
            ),
        ]
        return m


def main():
    # A pump's flow in litres a minute, and its vibration in millimetres a second.
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal([5, 0.5], [1, 0.1], (50, 2)), rng.normal([60, 3], [3, 0.3], (50, 2))])
    model = SupervisedART(vigilance=0.85, input_range=([0, 0], [100, 10]))
    model.fit(X, ["idle"] * 50 + ["running"] * 50)
    states = [*model.code_labels_, "cavitating"]  # by tag; the last takes the spare one
    monitor = Monitor(model)

    async def send(ctx, reading):
        ctx.set(monitor.readings.payload, model.encode([reading])[0].tolist())
        ctx.set(monitor.readings.valid, 1)
        await ctx.tick().until(monitor.readings.ready)
        ctx.set(monitor.readings.valid, 0)
        (verdict,) = await ctx.tick().sample(monitor.verdicts.payload).until(monitor.verdicts.valid)
        return "alarm" if verdict.alarm else states[verdict.state]

    async def story(ctx):
        for reading in [5, 0.6], [58, 3.1], [35, 8.0]:
            print(f"{reading}: {await send(ctx, reading)}")
        print("Teaching the last reading as a new state")
        ctx.set(monitor.teach, 1)
        ctx.set(monitor.state, states.index("cavitating"))
        await send(ctx, [35, 8.0])
        ctx.set(monitor.teach, 0)
        print(f"[37, 7.7]: {await send(ctx, [37, 7.7])}")

    simulator = Simulator(monitor)
    simulator.add_clock(1e-8)
    simulator.add_testbench(story)
    simulator.run()


if __name__ == "__main__":
    main()
