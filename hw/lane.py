"""One lane of the category layer: a bank of nodes and the min-accumulator that reads it."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.choice import choice_key
from artchip.hw.image import Bank
from artchip.hw.min_accumulator import MinAccumulator
from artchip.hw.pipeline import block_ram, delayed, named, register
from artchip.hw.spec import CoreSpec


def ram_delay(spec: CoreSpec) -> int:
    return 1 + spec.ram_registers


class Lane(wiring.Component):
    """Weights and headers lie in separate RAMs, so that a header is read only when it is needed.

    `weights` follows `address` by `ram_delay` cycles, and `inputs`, `enable` and `first` must come
    with it. `row` must follow `address` by `accumulator_delay`, and `node` follows `row` by
    `ram_delay` + 1. Its label and number are zero unless headers hold them.
    """

    def __init__(self, spec: CoreSpec, bank: Bank) -> None:
        self._spec, self._bank = spec, bank
        super().__init__(
            {
                "address": In(range(max(2, spec.rows * spec.fold))),
                "write_weights": In(1),
                "new_weights": In(spec.part_bits),
                "weights": Out(spec.part_bits),
                "inputs": In(spec.part_bits),
                "enable": In(1),
                "first": In(1),
                "row": In(spec.row_bits),
                "write_header": In(1),
                "new_header": In(layouts.header(spec)),
                "node": Out(layouts.candidate(spec)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec = self._spec

        def ram(name: str, contents: list[int], address: Any, write: Any, word: Any) -> Any:
            reader, writer = block_ram(m, word.shape(), contents, name)
            m.d.comb += [
                reader.addr.eq(address),
                writer.addr.eq(address),
                writer.en.eq(write),
                writer.data.eq(word),
            ]
            return delayed(m, reader.data, spec.ram_registers, f"{name}_out")

        weights = ram(
            "weight_ram", self._bank.weights, self.address, self.write_weights, self.new_weights
        )
        header = layouts.header(spec)(
            ram(
                "header_ram",
                self._bank.headers,
                self.row,
                self.write_header,
                self.new_header.as_value(),
            )
        )

        m.submodules.accumulator = accumulator = MinAccumulator(spec)
        m.d.comb += [
            self.weights.eq(weights),
            accumulator.weights.eq(weights),
            accumulator.inputs.eq(self.inputs),
            accumulator.enable.eq(self.enable),
            accumulator.first.eq(self.first),
        ]
        distance = named(m, accumulator.distance[: spec.norm_bits], "distance")
        node = register(layouts.candidate(spec), "node")
        m.d.sync += [
            node.overlap.eq(header.norm - distance),
            node.key.eq(choice_key(spec, header.norm, distance)),
            node.distance.eq(distance),
            node.label.eq(header.label),
            node.number.eq(header.number),
        ]
        m.d.comb += self.node.eq(node)
        return m
