"""What a cocotb bench does with the registers, on any bus."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles

from artchip.hw import messages
from artchip.hw.bus import register_map
from artchip.hw.bus.register_map import INTERRUPTS, RESULT_REGISTERS, STATUS_WORD, Register
from artchip.hw.commands import Op, Status, command_layout
from artchip.hw.image import Image
from artchip.hw.messages import Commands, Results
from artchip.sim import framing
from artchip.sim.reference import Reference, check_equal
from artchip.sim.stimulus import Stimulus

PERIOD_NS = 10
bus_test = cocotb.test(timeout_time=400, timeout_unit="us")


class RegisterBench(ABC):
    """Owns the clock and the reset, and keeps a model in step. A subclass adds a bus master."""

    def __init__(self, dut: Any, image: Image, clock: Any, reset: Any, active: int) -> None:
        self.dut, self.image, self.spec = dut, image, image.spec
        self.model, self.stimulus = Reference(self.spec, image), Stimulus(self.spec)
        self.clock, self._reset, self._active = clock, reset, active
        self._words = register_map.data_words(self.spec)

    @abstractmethod
    async def put(self, offset: int, words: Sequence[int]) -> bool:
        """Whether every write was accepted."""

    @abstractmethod
    async def put_byte(self, offset: int, value: int) -> bool: ...

    @abstractmethod
    async def get(self, offset: int, count: int = 1) -> list[int]:
        """No words, if a read was refused."""

    async def start(self) -> Self:
        """Nodes outlive a reset, and so a test; each one loads the image afresh."""
        self._reset.value = self._active
        Clock(self.clock, PERIOD_NS, "ns").start(start_high=False)
        await self.reset()
        await self.check(messages.sealed(self.image))
        return self

    async def reset(self) -> None:
        self._reset.value = self._active
        await ClockCycles(self.clock, 2)
        self._reset.value = 1 - self._active
        await ClockCycles(self.clock, 1)

    def samples(self, count: int) -> Commands:
        return messages.classify(self.spec, self.stimulus.samples(count))

    def compare(self, commands: Commands, actual: Results) -> None:
        check_equal(commands, self.model.run(commands), actual)

    async def check(self, commands: Commands) -> None:
        self.compare(commands, await self.through_registers(commands))

    async def check_nodes(self) -> None:
        counts = messages.count(self.spec)
        await self.check(Commands.join([counts, messages.read_all(self.model.run(counts).node)]))

    async def through_registers(self, commands: Commands) -> Results:
        given = framing.framed(self.spec, commands)
        found, count = framing.room_for_results(self.spec, commands), 0
        for at, last in enumerate(framing.ends(given)):
            octets = bytes(given["data"][at]).ljust(4 * self._words, b"\0")
            assert await self.put(Register.DATA, np.frombuffer(octets, "<u4").tolist())
            if "state" in given:
                assert await self.put(Register.STATE, [int(given["state"][at])])
            op, label, node = (int(given[name][at]) for name in ("op", "label", "node"))
            await self.begin(op, label, node, Register.COMMAND if last else Register.PART)
            flags = await self.finish()
            while last:
                for name, value in (await self._result(flags, op == Op.READ)).items():
                    if name in found:
                        found[name][count] = (
                            value[: found[name].shape[1]] if name == "data" else value
                        )
                count, last = count + 1, flags.more
                if flags.more:
                    assert await self.put(Register.NEXT, [0])
                    flags = await self.finish()
        return framing.unframed(self.spec, commands, {k: x[:count] for k, x in found.items()})

    async def _result(self, flags: Any, with_data: bool) -> dict[str, Any]:
        words = await self.get(Register.RESULT_LABEL, 4 + bool(self.spec.state_bits))
        fields: dict[str, Any] = dict(zip([*RESULT_REGISTERS, "state"], words, strict=False))
        if with_data:
            fields["data"] = np.array(await self.get(Register.DATA, self._words), "<u4").view("u1")
        return fields | {"status": flags.status, "familiar": flags.familiar, "last": not flags.more}

    async def begin(
        self, op: int, label: int = 0, node: int = 0, by: int = Register.COMMAND
    ) -> None:
        assert await self.put(Register.LABEL, [label, node])
        assert await self.put(by, [op])

    async def flags(self) -> Any:
        return STATUS_WORD.from_bits(*await self.get(Register.STATUS))

    async def finish(self) -> Any:
        while (flags := await self.flags()).busy:
            pass
        return flags

    async def pending(self) -> set[str]:
        bits = INTERRUPTS.from_bits(*await self.get(Register.IRQ_PENDING))
        return {name for name, _ in INTERRUPTS if bits[name]}

    async def try_bad_accesses(self) -> None:
        spec, unused = self.spec, Register.DATA - 4
        absent = set(Register) - set(register_map.registers(spec))
        for offset in *register_map.READ_ONLY, *absent, Register.NEXT, unused:
            assert not await self.put(offset, [0])
        for offset in *absent, unused:
            assert not await self.get(offset)

        assert await self.put(Register.NODE, [0x11223344])
        assert await self.put_byte(Register.NODE + 2, 0xAA)
        assert await self.get(Register.NODE) == [0x11AA3344]

        # Cut to the core's widths, these would clear the memory, overwrite node 0 or set a level.
        top = [0] * (self._words - 1) + [1 << 31]
        for command, status in (
            (((1 << command_layout(spec)["op"].width) + Op.CLEAR,), Status.BAD_OP),
            ((Op.WRITE, 1 << spec.label_bits, 0), Status.BAD_RANGE),
            ((Op.WRITE, 0, 1 << spec.count_bits), Status.BAD_RANGE),
            ((Op.SET_LEVEL,), Status.BAD_RANGE),
        ):
            assert await self.put(
                Register.DATA, top if command[0] == Op.SET_LEVEL else [0] * len(top)
            )
            for _ in range((spec.transfers - 1) * (command[0] == Op.WRITE)):
                await self.begin(Op.WRITE, by=Register.PART)
                await self.finish()
            await self.begin(*command)
            assert (await self.finish()).status == status
        if spec.state_bits:
            assert await self.put(Register.STATE, [1 << spec.state_bits])
            await self.begin(Op.SET_STATE)
            assert (await self.finish()).status == Status.BAD_RANGE
        await self.check(Commands.of([Op.GET_LEVEL, Op.GET_STATE]))
        await self.check_nodes()

    async def try_interrupts(self) -> None:
        """Each cause alone, masked and not. A level above any overlap makes samples unfamiliar."""
        spec = self.spec
        await self.check(messages.set_threshold(spec, Op.SET_RADIUS, spec.format.input_norm))
        for level in 0, spec.format.input_norm:
            await self.check(messages.set_threshold(spec, Op.SET_LEVEL, level))
            samples = self.samples(20)
            sample = samples[self.model.run(samples).familiar == (level == 0)][:1]
            due = {"finished", "unfamiliar"} if level else {"finished"}
            assert await self.put(Register.IRQ_ENABLE, [0, 3]) and not await self.pending()
            self.compare(sample, await self.through_registers(sample))
            assert await self.pending() == due and not self.dut.irq.value
            for name, field in INTERRUPTS:
                assert await self.put(Register.IRQ_ENABLE, [1 << field.offset])
                assert await self.pending() == due and self.dut.irq.value == (name in due)
                assert await self.put(Register.IRQ_PENDING, [1 << field.offset])
                due -= {name}
                assert await self.pending() == due and not self.dut.irq.value

    async def try_abandoning(self) -> None:
        """The next command drops an unread result, and fails after one left half sent."""
        await self.begin(Op.READ, int(self.image.labels[0]))
        assert (await self.finish()).more == (self.spec.transfers > 1)
        await self.check(Commands.of(Op.GET_LEVEL))
        if self.spec.transfers > 1:
            await self.begin(Op.WRITE, by=Register.PART)
            await self.finish()
            await self.begin(Op.CLEAR)
            assert (await self.finish()).status == Status.BAD_RANGE
        await self.check_nodes()
