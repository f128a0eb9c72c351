"""The frozen core: the least logic that gives a model's answers, a sample every clock."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring

from artchip.errors import InputError
from artchip.hw.commands import Op, Status, core_signature
from artchip.hw.frozen.layer import FrozenLayer, looked_up, ranked
from artchip.hw.image import Image
from artchip.hw.pipeline import delayed, less, named, register, thermometer
from artchip.hw.shift_queue import ShiftQueue
from artchip.hw.spec import CoreSpec, Engine

_QUEUES, _DECODING = 2, 2


class FrozenCore(wiring.Component):
    """Has CLASSIFY alone, with `image`'s nodes and thresholds. It uses no RAM and no multiplier.

    Members
    -------
    command, result
        See `core_signature`. Every result takes `latency` cycles.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        if len(image.labels) != spec.capacity:
            raise InputError("a frozen core is made of its model's nodes; give it their Image")
        self.spec, self._image = spec, image
        self._order, self._handicaps = ranked(spec.format, image.weights)
        super().__init__(core_signature(spec))

    @staticmethod
    def latency(spec: CoreSpec) -> int:
        return FrozenLayer.delay(spec.format, spec.capacity) + _QUEUES + _DECODING

    @classmethod
    def in_flight(cls, spec: CoreSpec) -> int:
        return cls.latency(spec) + 3

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, command = self.spec, self.command
        weights = self._image.weights[self._order]
        m.submodules.layer = layer = FrozenLayer(spec.format, weights, self._handicaps)
        wait = layer.delay(spec.format, spec.capacity)

        # Winners wait before they are decoded, while they are narrow. The layer cannot stall, so a
        # command is taken only when its winner has a place, which is given back a cycle late.
        measured = len(layer.cost) * (spec.engine == Engine.FROZEN)
        winner = data.StructLayout({"index": len(layer.index), "cost": measured, "known": 1})
        m.submodules.waiting = waiting = ShiftQueue(winner, wait + 3)
        m.submodules.skid = skid = ShiftQueue(winner, 2)
        wiring.connect(m, waiting.o, skid.i)
        taken = delayed(m, command.valid & command.ready, 1, "taken", reset=True)
        left = delayed(m, waiting.o.valid & waiting.o.ready, 1, "left", reset=True)
        known = command.payload.op == Op.CLASSIFY
        m.d.comb += [
            command.ready.eq(~thermometer(m, wait + 3, taken, left)[-2]),
            layer.sample.eq(command.payload.data),
            waiting.i.valid.eq(delayed(m, taken, wait - 1, "ranked", reset=True)),
            waiting.i.payload.index.eq(layer.index),
            waiting.i.payload.cost.eq(layer.cost),
            waiting.i.payload.known.eq(delayed(m, known, wait, "known")),
        ]
        self._decode(m, skid.o)
        return m

    def _decode(self, m: Module, winners: Any) -> None:
        """From a winner's index and cost to a result, in two stages."""
        spec, image, winner = self.spec, self._image, winners.payload
        norms = image.weights.sum(axis=1)[self._order]
        # Both thresholds bound a node's distance, so each node has one greatest familiar cost.
        unfamiliar = (norms - image.level).clip(-1, image.radius) + 1 + self._handicaps
        tables = {
            "label": image.labels[self._order],
            "node": image.numbers[self._order],
            "handicap": self._handicaps,
            "reach": norms + self._handicaps,
            "unfamiliar": unfamiliar,
        }
        answer, found = register(self.result.payload.shape(), "answer"), Signal()
        moves = named(m, ~self.result.valid | self.result.ready, "moves")
        m.d.comb += [winners.ready.eq(moves), self.result.payload.eq(answer)]
        with m.If(moves):
            node = {
                name: delayed(m, looked_up(values.tolist(), winner.index), name=f"node_{name}")
                for name, values in tables.items()
            }
            cost, known = (
                delayed(m, winner.cost, name="cost"),
                delayed(m, winner.known, name="known"),
            )
            fields = {"label": node["label"]}
            if spec.engine == Engine.FROZEN:
                fields |= {
                    "node": node["node"],
                    "distance": cost - node["handicap"],
                    "overlap": node["reach"] - cost,
                    "familiar": less(cost, node["unfamiliar"]),
                }
            m.d.sync += [
                found.eq(winners.valid),
                self.result.valid.eq(found),
                answer.status.eq(Mux(known, Status.OK, Status.BAD_OP)),
                *(answer[name].eq(Mux(known, value, 0)) for name, value in fields.items()),
            ]
