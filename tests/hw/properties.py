"""What is proved of the hardware, as harnesses for `artchip.sim.checks.formal`."""

from amaranth import Assert, Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import Assume
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from artchip.hw import layouts
from artchip.hw.argmax_tree import ArgmaxTree
from artchip.hw.choice import Order
from artchip.hw.core import Core
from artchip.hw.pipeline import delayed, register
from tests.hw.counters import ends


class Harness(wiring.Component):
    """A design with its ports left to the prover, as is the reset."""

    def __init__(self, design, **free):
        self.m, self.design = Module(), design
        self.m.submodules.design = design
        inputs = [
            Value.cast(port)
            for _, member, port in design.signature.flatten(design)
            if member.flow == In and not isinstance(port, Const)
        ]
        super().__init__({"inputs": In(len(Cat(inputs)))} | {k: In(x) for k, x in free.items()})
        self.m.d.comb += Cat(inputs).eq(self.inputs)

    def elaborate(self, platform):
        return self.m


def argmax_delay(spec):
    return ArgmaxTree.delay(spec.lanes, relaxed=not spec.prune)


def argmax_is_exact(spec, reverse=False):
    """For any one node: it wins a scan only if it took part, and if it did, nothing lower wins.

    That holds of all nodes at once only if the winner is exactly the best, with all its fields.
    """
    tree = ArgmaxTree(Order.of(spec), spec.lanes, ordered=not spec.prune, relaxed=not spec.prune)
    harness = Harness(tree, any_node=layouts.candidate(spec))
    m, wait = harness.m, argmax_delay(spec)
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


def _address(spec, node):
    return node.number + (node.label << spec.number_bits) * spec.stacked


def _outranks(spec, a, b):
    weber = spec.rules.choice == "weber"
    ours, theirs = (a.overlap * b.key, b.overlap * a.key) if weber else (a.key, b.key)
    return (ours > theirs) | ((ours == theirs) & (_address(spec, a) < _address(spec, b)))


def results_wait(spec):
    """A result stays valid and unchanged, in every field, until it is taken or there is a reset."""
    harness = Harness(Core(spec))
    m, result = harness.m, harness.design.result
    stalled, shown = (
        delayed(m, result.valid & ~result.ready, reset=True),
        delayed(m, result.payload),
    )
    m.d.comb += Assert(~stalled | (result.valid & (result.payload == shown)))
    return harness


def answers_once(spec):
    """No result lacks a command, and the core holds no more commands than its `in_flight`."""
    harness = Harness(Core(spec))
    inside = _commands_inside(harness)
    harness.m.d.comb += [Assert(~harness.design.result.valid | inside[0]), Assert(~inside[-1])]
    return harness


def answers_in_time(spec, cycles, image=None):
    """The oldest command's result is offered within `cycles`, and an idle core is as soon ready.

    They count from the command's last transfer, or from the previous result's if that is later.
    """
    harness = Harness(Core(spec, image))
    m, core, waited = harness.m, harness.design, Signal(cycles)
    idle = ~_commands_inside(harness)[0] & core.command.ready
    m.d.sync += waited.eq(Mux(idle | core.result.valid, 0, Cat(1, waited)))
    m.d.comb += Assert(~waited[-1])
    return harness


def _commands_inside(harness):
    """As a thermometer code."""
    m, core = harness.m, harness.design
    inside, taken = Signal(core.in_flight + 1), ends(core.command)
    with m.If(taken != ends(core.result)):
        m.d.sync += inside.eq(Mux(taken, Cat(1, inside), inside >> 1))
    return inside


def writes_stay_inside(spec, image=None):
    """The layer is written only within the capacity, or the stack that the command names."""
    harness = Harness(Core(spec, image))
    m, engine = harness.m, harness.design.engine
    beat, job = engine.layer.beat.payload, engine.controller.work.jobs.payload
    stack = delayed(m, job.label) if spec.stacked else Const(0, 1)
    if spec.prune:
        # Rows are opened before they are filled, so it is the count that must stay inside.
        stored, full = engine.updater.stored, engine.memory.found.payload.count == spec.capacity
        m.d.comb += Assert(~(stored.valid & stored.payload.new & full))
        m.d.comb += Assert(~beat.write | (beat.row < spec.rows))
        return harness
    inside = [
        (beat.row >= first) & ((beat.row - first) * spec.lanes + beat.lane < depth)
        for first, depth in zip(spec.first_rows, spec.depths, strict=False)
    ]
    m.d.comb += Assert(~beat.write | (Cat(inside).bit_select(stack, 1) & (beat.lane < spec.lanes)))
    return harness
