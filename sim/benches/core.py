"""The cocotb bench of a core's Verilog against the model. Its context is the core's `Image`."""

from typing import Any

import cocotb
import numpy as np

from artchip.hw import messages, timing
from artchip.hw.commands import Op, Status
from artchip.hw.image import Image
from artchip.hw.messages import Commands, Results
from artchip.sim.bench_streams import StreamBench
from artchip.sim.corners import corners
from artchip.sim.framing import roughly_framed
from artchip.sim.icarus import bench_context
from artchip.sim.scoreboard import Scoreboard, inventory
from artchip.sim.stimulus import Stimulus


class CoreBench(StreamBench):
    """Checks every result that it sees."""

    def __init__(self, dut: Any, seed: int = 0) -> None:
        image: Image = bench_context()
        super().__init__(dut, image.spec, seed)
        self.stimulus, self._scoreboard = Stimulus(image.spec, seed), Scoreboard(image)
        self._rng = np.random.default_rng(seed)

    async def start(self, image: Image) -> None:
        """Nodes outlive a reset, and so the tests before this one. Replace them."""
        await self.reset()
        self._scoreboard = Scoreboard(Image.empty(self.spec))
        await self.check(messages.sealed(image))

    async def check(self, commands: Commands, misframed: float = 0, **traffic: Any) -> Results:
        commands, transfers = roughly_framed(self.spec, commands, self._rng, misframed)
        results = await self.run(commands, transfers=transfers, **traffic)
        self._scoreboard.check(commands[: len(self.sent)], results)
        return results

    async def check_nodes(self) -> None:
        await self.check(inventory(self.spec.depths))


@cocotb.test()
async def powers_up_holding_its_image(dut: Any) -> None:
    bench = CoreBench(dut)
    await bench.cycles(1)
    await bench.check(messages.classify(bench.spec, bench.stimulus.samples(8)))
    await bench.check_nodes()


@cocotb.test()
@cocotb.parametrize(gaps=[0, 0.7], stalls=[0, 0.9])
async def answers_through_gaps_and_stalls(dut: Any, gaps: float, stalls: float) -> None:
    bench = CoreBench(dut, seed=int(10 * gaps + 100 * stalls))
    await bench.start(bench.stimulus.image())
    await bench.check(bench.stimulus.commands(50), misframed=0.05, gaps=gaps, stalls=stalls)
    await bench.check_nodes()


@cocotb.test()
async def is_exact_at_the_corners_of_the_arithmetic(dut: Any) -> None:
    bench = CoreBench(dut)
    await bench.start(Image.empty(bench.spec))
    for name, commands in corners(bench.spec).items():
        cocotb.log.info("%s: %d commands", name, len(commands))
        await bench.check(commands)


@cocotb.test()
async def gives_a_tie_to_the_first_address(dut: Any) -> None:
    bench = CoreBench(dut)
    spec, slots = bench.spec, messages.read_all(np.array(bench.spec.depths))
    weights = bench.stimulus.weights(1).repeat(len(slots), axis=0)
    labels = slots.label if spec.stacked else slots.node % spec.classes
    # Backwards, where the core allows it, so that the first address is not also the first place.
    order = np.lexsort((-slots.node if spec.prune else slots.node, -slots.label))
    await bench.start(Image(spec, weights, labels[order], slots.node[order], 0))
    samples = bench.stimulus.samples(6)
    found = await bench.check(messages.classify(spec, samples))
    assert (found.status == Status.OK).all() and not found.node.any() and not found.label.any()
    await bench.check(messages.learn(spec, samples, np.arange(6)[::-1] % spec.classes))
    await bench.check_nodes()


@cocotb.test()
async def learns_on_with_a_full_memory(dut: Any) -> None:
    bench = CoreBench(dut)
    spec, count = bench.spec, 3 * bench.spec.capacity
    await bench.start(Image.empty(spec))
    await bench.check(messages.set_threshold(spec, Op.SET_VIGILANCE, spec.format.input_norm))
    lesson = messages.learn(spec, bench.stimulus.samples(count), np.arange(count) % spec.classes)
    learned = await bench.check(lesson)
    assert (learned.status == Status.COMMITTED).sum() == spec.capacity
    assert (Status.REPLACED if spec.lifelong else Status.FULL) in learned.status
    await bench.check(messages.set_threshold(spec, Op.SET_VIGILANCE, 0))
    assert Status.UPDATED in (await bench.check(lesson[:12])).status
    await bench.check_nodes()


@cocotb.test()
async def keeps_nodes_whole_through_a_reset_at_any_cycle(dut: Any) -> None:
    bench = CoreBench(dut)
    spec, stimulus = bench.spec, bench.stimulus
    await bench.start(Image.empty(spec))
    first = Commands.of([Op.COUNT, Op.READ])
    for moment in range(1, timing.learn_cycles(spec, 1, 1) + spec.transfers):
        await bench.check(Commands.of(Op.CLEAR))
        for change in (messages.learn(spec, stimulus.samples(2), 0), stimulus.rewrite()):
            await bench.check(change, cycles=moment)
            await bench.reset(1 + moment % 3)
            await bench.check(first)


@cocotb.test()
async def forgets_a_class_wholly_or_not_at_all(dut: Any) -> None:
    bench = CoreBench(dut)
    spec, slots = bench.spec, messages.read_all(np.minimum(bench.spec.depths, 3))
    labels = slots.label if spec.stacked else slots.node % 2 % spec.classes
    image = Image(spec, bench.stimulus.weights(len(slots)), labels, slots.node, 0)
    forget, stock = Commands.of(Op.FORGET), Commands.join([messages.count(spec), slots])
    await bench.start(image)
    await bench.check(forget)
    for moment in range(1, bench.received[0] - bench.sent[0], 7):
        await bench.check(Commands.join([stock, messages.sealed(image)]))
        await bench.check(forget, cycles=moment)
        await bench.reset()
    await bench.check_nodes()
