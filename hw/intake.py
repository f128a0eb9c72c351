"""Where a folded core's samples and nodes wait: in a small RAM, a part to a word."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.commands import IN_PARTS, Op, command_layout
from artchip.hw.pipeline import named, one_of
from artchip.hw.spec import CoreSpec


class Intake(wiring.Component):
    """Gathers a command's transfers into one job. `spec` has part ports and a fold above 1.

    Nothing is stored until the last transfer, so a command cut short changes nothing. A slot is
    reused `operand_slots` jobs later, which the dispatcher's taking one job at a time makes safe.

    Members
    -------
    command : In(stream(command_layout))
    jobs : Out(stream(layouts.job))
        In the cycle of the last transfer.
    slot, part, operand : In, In, Out
        A part of a job's sample or node, a cycle after it is named.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        super().__init__(
            {
                "command": In(stream.Signature(command_layout(spec))),
                "jobs": Out(stream.Signature(layouts.job(spec))),
                "slot": In(range(layouts.operand_slots(spec))),
                "part": In(range(spec.fold)),
                "operand": Out(spec.part_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, command, job = self._spec, self.command.payload, self.jobs.payload
        slot, part, overrun = Signal.like(self.slot), Signal.like(self.part), Signal()
        ends = named(m, part == spec.fold - 1, "ends")
        taken = named(m, self.command.valid & self.command.ready, "taken")
        with m.If(taken & command.last):
            m.d.sync += [slot.eq(slot + 1), part.eq(0), overrun.eq(0)]
        with m.Elif(taken):
            m.d.sync += [part.eq(part + ~ends), overrun.eq(ends)]

        m.submodules.operands = ram = memory.Memory(
            shape=spec.part_bits,
            depth=spec.fold * layouts.operand_slots(spec),
            init=[],
            attrs={"no_rw_check": 1},  # a slot is never read while it fills
        )
        read, write = ram.read_port(), ram.write_port()
        well_formed = Mux(one_of(command.op, IN_PARTS), ends & ~overrun, part == 0)
        too_large = command.data[spec.overlap_bits :].any()
        m.d.comb += [
            write.addr.eq(Cat(slot, part)),
            write.data.eq(command.data),
            write.en.eq(taken),
            read.addr.eq(Cat(self.slot, self.part)),
            self.operand.eq(read.data),
            self.command.ready.eq(self.jobs.ready),
            self.jobs.valid.eq(self.command.valid & command.last),
            # A threshold out of range gets the answer that a wrong number of transfers should.
            job.op.eq(Mux(well_formed, command.op, Op.SET_LEVEL)),
            job.data.eq(Cat(command.data[: spec.overlap_bits], too_large | ~well_formed)),
            job.slot.eq(slot),
            *(job[name].eq(command[name]) for name in ("label", "node", "state")),
        ]
        return m
