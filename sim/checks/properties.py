"""What is proved of the hardware, as harnesses for `artchip.sim.checks.formal`."""

from typing import Any

from amaranth import Assert, Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import Assume
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from artchip.hw import layouts
from artchip.hw.argmax_tree import ArgmaxTree, argmax_delay
from artchip.hw.category_layer import Schedule
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.pipeline import delayed, register
from artchip.hw.spec import CoreSpec
from artchip.sim.checks.probe import Probe


class Harness(wiring.Component):
    """A design with its ports left to the prover, as is the reset. `probe` can plant a fault."""

    def __init__(self, design: Any, **free: Any) -> None:
        self.m, self.design, self.probe = Module(), design, Probe(design)
        self.m.submodules.design = self.probe.fragment
        inputs = [
            Value.cast(port)
            for _, member, port in design.signature.flatten(design)
            if member.flow == In and not isinstance(port, Const)
        ]
        super().__init__({"inputs": In(len(Cat(inputs)))} | {k: In(x) for k, x in free.items()})
        self.m.d.comb += Cat(inputs).eq(self.inputs)

    def elaborate(self, platform: Any) -> Module:
        return self.m


def argmax_is_exact(spec: CoreSpec, reverse: bool = False) -> Harness:
    """For any one node: it wins a scan only if it took part, and if it did, nothing lower wins.

    That holds of all nodes at once only if the winner is exactly the best, with all its fields.
    """
    harness = Harness(ArgmaxTree(spec), any_node=layouts.candidate(spec))
    m, tree, wait = harness.m, harness.design, argmax_delay(spec)
    node, chosen = register(layouts.candidate(spec), "node"), register(1, "chosen")
    with m.If(~chosen):
        m.d.sync += [node.eq(harness.any_node), chosen.eq(1)]

    quiet = ~chosen | delayed(m, tree.last, 2, reset=True)
    m.d.comb += [Assume(tree.reverse == reverse), Assume(~chosen | (node.key != 0))]
    m.d.comb += Assume(~quiet | ~Cat(tree.last, *(lane.valid for lane in tree.lanes)).any())
    for index, lane in enumerate(tree.lanes):
        m.d.comb += Assume(lane.payload.key != 0)
        for earlier in tree.lanes[: index * (not spec.prune)]:
            m.d.comb += Assume(_address(spec, earlier.payload) < _address(spec, lane.payload))

    earlier_rows = Signal()
    seen = earlier_rows | Cat(lane.valid & (lane.payload == node) for lane in tree.lanes).any()
    m.d.sync += earlier_rows.eq(seen & ~tree.last)
    took_part, best = delayed(m, seen & tree.last, wait, reset=True), tree.best
    beaten = _outranks(spec, *((best.payload, node) if reverse else (node, best.payload)))
    m.d.comb += Assert(tree.done == delayed(m, tree.last, wait, reset=True))
    with m.If(tree.done & took_part):
        m.d.comb += Assert(best.valid & ~beaten)
    with m.Elif(tree.done):
        m.d.comb += Assert(~best.valid | (best.payload != node))

    # For the induction: in a long scan, `best` shows the even and the odd rows' best in turn.
    recent = Cat(delayed(m, tree.last, age, reset=True) for age in range(wait - 4, wait + 2)).any()
    matched = best.valid & ~beaten
    held = matched | delayed(m, matched, reset=True)
    m.d.comb += [
        Assert(~best.valid | (best.payload.key != 0)),
        Assert(recent | ~delayed(m, seen, wait - 2, reset=True) | held),
        Assert(
            recent | delayed(m, seen, wait - 2, reset=True) | ~best.valid | (best.payload != node)
        ),
    ]
    return harness


def _address(spec: CoreSpec, node: Any) -> Value:
    return node.number + (node.label << spec.number_bits) * spec.stacked


def _outranks(spec: CoreSpec, a: Any, b: Any) -> Value:
    weber = spec.rules.choice == "weber"
    ours, theirs = (a.overlap * b.key, b.overlap * a.key) if weber else (a.key, b.key)
    return (ours > theirs) | ((ours == theirs) & (_address(spec, a) < _address(spec, b)))


def results_wait(spec: CoreSpec) -> Harness:
    """A result stays valid and unchanged, in every field, until it is taken or there is a reset."""
    harness = Harness(Core(spec))
    m, result = harness.m, harness.design.result
    stalled, shown = (
        delayed(m, result.valid & ~result.ready, reset=True),
        delayed(m, result.payload),
    )
    m.d.comb += Assert(~stalled | (result.valid & (result.payload == shown)))
    return harness


def answers_once(spec: CoreSpec, cycles: int) -> Harness:
    """No result lacks a command, and the oldest command's result is offered within `cycles`.

    They count from its handshake, or from the previous result's if that is later. An idle core
    is ready for a command within the same time.
    """
    harness = Harness(Core(spec))
    m, command, result = harness.m, harness.design.command, harness.design.result
    taken, given = command.valid & command.ready, result.valid & result.ready
    inside, waited = Signal(5), Signal(range(cycles + 1))
    idle = (inside == 0) & command.ready
    m.d.sync += [
        inside.eq(inside + taken - given),
        waited.eq(Mux(idle | result.valid, 0, waited + 1)),
    ]
    m.d.comb += [Assert(~result.valid | (inside != 0)), Assert(waited < cycles)]
    return harness


def writes_stay_inside(spec: CoreSpec, image: Image | None = None) -> Harness:
    """Each RAM is written only within the capacity, or the stack that the command names."""
    harness = Harness(Core(spec, image))
    m, probe, at = harness.m, harness.probe, Schedule(spec)
    stack = probe.part("controller").work.job.label if spec.stacked else Const(0, 1)
    for index in range(spec.lanes):
        lane = probe.part(f"layer.lane{index}")
        for write, row, moment in (
            (lane.write_weights, lane.address // spec.fold, at.address),
            (lane.write_header, lane.row, at.header),
        ):
            slots = [
                (row >= first) & ((row - first) * spec.lanes + index < depth)
                for first, depth in zip(spec.first_rows, spec.depths, strict=False)
            ]
            inside = Cat(slots).bit_select(delayed(m, stack, 1 + moment), 1)
            m.d.comb += Assert(~write | inside)
    return harness
