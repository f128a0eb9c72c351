"""Coverage that results cannot show: counters on the ports of a core's blocks."""

from amaranth import Module, Mux, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from artchip.hw.commands import Op
from artchip.hw.core import Core
from artchip.hw.flat_ports import expose, ports_of
from artchip.hw.pipeline import register
from artchip.hw.verilog import CORE_MODULE, FlatPorts, to_verilog
from artchip.sim.device import SimulatedCore


class CountedCore(SimulatedCore):
    def __init__(self, spec, image):
        counters = Counters(Core(spec, image))
        self._names = list(counters.events)
        super().__init__(spec, verilog=to_verilog(counters, CORE_MODULE))

    def counts(self):
        return dict(zip(self._names, self.simulator.port("counts").tolist(), strict=True))


class Counters(wiring.Component):
    """A core's flat ports, and `counts` with a 32-bit word for each of `events`."""

    def __init__(self, core):
        self._m = m = Module()
        m.submodules.flat = flat = FlatPorts(core)
        spec, engine = core.spec, core.engine
        self.events = stream_events(m, core) | reset_events(engine)
        if spec.transfers > 1:
            self.events |= part_events(m, core)
        if spec.learning and spec.rules.dynamics not in ("fixed", "lifelong"):
            self.events |= search_events(m, engine)
        if spec.prune:
            self.events |= pruning_events(m, engine)
        super().__init__(dict(flat.signature.members) | {"counts": Out(32 * len(self.events))})
        expose(m, self, ports_of(flat))
        for index, event in enumerate(self.events.values()):
            count = register(32, "count")
            m.d.sync += count.eq(count + event)
            m.d.comb += self.counts.word_select(index, 32).eq(count)

    def elaborate(self, platform):
        return self._m


def crosses(stream):
    return stream.valid & stream.ready


def ends(stream):
    """A message's last transfer crosses. With whole ports `last` has no bits."""
    return crosses(stream) & stream.payload.last.all()


def stream_events(m, core):
    command, result = core.command, core.result
    inside = Signal(8)
    m.d.sync += inside.eq(inside + ends(command) - ends(result))
    stalled = result.valid & ~result.ready
    # Far longer than the dispatcher needs to fill its queues.
    waited = Signal(7)
    m.d.sync += waited.eq(Mux(stalled & command.valid & ~command.ready, waited + 1, 0))
    return {
        "source gap": ~command.valid & (inside != 0),
        "stalled result": stalled,
        "stall that backs up to the source": waited.all() & (inside > 2),
        "reset as a command is taken": ResetSignal() & ends(command),
        "reset with a stalled result": ResetSignal() & stalled,
    }


def part_events(m, core):
    sending, answering = Signal(), Signal()
    for inside, stream in (sending, core.command), (answering, core.result):
        with m.If(crosses(stream)):
            m.d.sync += inside.eq(~stream.payload.last)
    return {
        "gap inside a command": sending & ~core.command.valid,
        "stall inside a result": answering & core.result.valid & ~core.result.ready,
        "reset inside a command": sending & ResetSignal(),
        "reset inside a result": answering & ResetSignal(),
    }


def reset_events(engine):
    spec, controller, updater = engine.spec, engine.controller, engine.updater
    work = controller.work
    moments = {
        "during a scan": engine.layer.beat.valid,
        "during a search": engine.learner.busy if spec.lifelong else work.searched.ready,
        "while a node is sought": controller.find.valid,
        "as a task starts": crosses(updater.task),
        "during a write": updater.access.valid & updater.access.payload.write,
        "as a task ends": updater.done.valid,
        "as a command ends": work.jobs.ready,
        "while a task outlives the last reset": ~updater.task.ready & ~engine.dispatcher.open,
    }
    if Op.FORGET in spec.ops:
        moments["while forgetting"] = controller.forget.valid
    return {f"reset {name}": ResetSignal() & now for name, now in moments.items()}


def search_events(m, engine):
    work, earlier = engine.controller.work, Signal()
    again = crosses(work.again)
    m.d.sync += earlier.eq(~work.jobs.ready & (earlier | again))
    return {"second scan": again & ~earlier, "repeated match tracking": again & earlier}


def pruning_events(m, engine):
    """A scan beyond those that the commands and the controller asked for repeats a bad guess."""
    dispatcher, find, found = engine.dispatcher, engine.memory.find, engine.memory.found
    jobs, requests, events = dispatcher.jobs, dispatcher.requests, {}
    for name, op in ("missed reach", Op.CLASSIFY), ("stale scan", Op.LEARN):
        learns, owed = op == Op.LEARN, Signal(5)
        asked = crosses(jobs) & (jobs.payload.op == op)
        scan = crosses(requests) & (requests.payload.query.learn == learns)
        m.d.sync += owed.eq(owed + asked + (crosses(dispatcher.work.again) & learns) - scan)
        events[name] = scan & (owed == 0)
        with m.If(events[name]):
            m.d.sync += owed.eq(asked)
    place = found.payload.place
    joins = found.valid & find.payload.append & found.payload.room & (place.lane != 0)
    return events | {"probe past a full row": joins & (place.row != find.payload.open_row)}
