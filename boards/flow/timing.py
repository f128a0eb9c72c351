"""Static timing of a routed design: nextpnr's own delays, and those that it leaves out.

nextpnr writes every wire's delay, and the cell delays that it knows, as SDF. A family supplies the
rest. The design has one clock, on a global network whose skew is left to nextpnr's own analysis.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

Pin = tuple[str, str]  # a cell and one of its ports

_TIMES = r"\(\S+:\S+:(\S+?)\)"  # the least, typical and greatest, in picoseconds
_WIRE = re.compile(rf"\(INTERCONNECT (\S+)/(\S+) (\S+)/(\S+) {_TIMES} {_TIMES}")
_CELL = re.compile(r'"(\w+)"\)\s+\(INSTANCE (\S+)\)$', re.MULTILINE)
_ARC = re.compile(rf"\(IOPATH (\S+) (\S+) {_TIMES} {_TIMES}")
_SETUP = re.compile(rf"\(SETUPHOLD \(posedge (\S+)\) \(\w+ \S+\) {_TIMES}")
_CLOCK = re.compile("CLK|CLOCK|WCK")


@dataclass(frozen=True)
class Delays:
    """Nanoseconds in one cell. An input goes by its own name, its bus's, or "*" for any."""

    through: Mapping[str, float] = field(default_factory=dict)  # from an input to every output
    setup: Mapping[str, float] = field(default_factory=dict)
    clock_to_out: float | None = None
    period: float = 0  # of the longest path between two of the cell's own registers
    outputs: str = ".*"  # a pattern for those that `through` and `clock_to_out` lead to


@dataclass(frozen=True)
class Timing:
    """`path` has each pin of the slowest path, with its time.

    `untimed` has the inputs, as KIND.PORT, that a register drives and that lead to no delay.
    """

    period: float
    path: tuple[tuple[str, float], ...]
    untimed: frozenset[str]

    @property
    def fmax_mhz(self) -> float:
        return 1000 / self.period

    def report(self) -> str:
        steps = "".join(f"{time:8.2f} ns  {pin}\n" for pin, time in self.path)
        return (
            f"\nThe slowest path, with the delays that nextpnr leaves out:\n{steps}"
            f"{self.period:8.2f} ns  with setup, or {self.fmax_mhz:.2f} MHz\n"
            f"Paths that end untimed: {', '.join(sorted(self.untimed)) or 'none'}\n"
        )


class _Graph:
    """Of two delays for one thing, the greater stands."""

    def __init__(self, sdf: str, wire_scale: float) -> None:
        self.sources: dict[Pin, dict[Pin, float]] = defaultdict(dict)
        self.launches: dict[Pin, float] = {}
        self.setups: dict[Pin, float] = {}
        self.kinds: dict[str, str] = {}
        self.inputs: dict[str, set[str]] = defaultdict(set)
        self.outputs: dict[str, set[str]] = defaultdict(set)
        wires, *cells = sdf.replace("\\", "").split("(CELLTYPE ")[1:]
        for driver, output, user, port, *times in _WIRE.findall(wires):
            self.sources[user, port][driver, output] = _nanoseconds(times) * wire_scale
            self.outputs[driver].add(output)
            self.inputs[user].add(port)
        for text in cells:
            ((kind, cell),) = _CELL.findall(text)
            self.kinds[cell] = kind
            for port, output, *times in _ARC.findall(text):
                if _CLOCK.search(port):
                    _at_least(self.launches, (cell, output), _nanoseconds(times))
                else:
                    _at_least(self.sources[cell, output], (cell, port), _nanoseconds(times))
            for port, *times in _SETUP.findall(text):
                _at_least(self.setups, (cell, port), _nanoseconds(times))

    def charge(self, cell: str, delays: Delays) -> None:
        outputs = [port for port in self.outputs[cell] if re.fullmatch(delays.outputs, port)]
        for port in self.inputs[cell]:
            if (setup := _of_port(delays.setup, port)) is not None:
                _at_least(self.setups, (cell, port), setup)
            if (through := _of_port(delays.through, port)) is not None:
                for output in outputs:
                    _at_least(self.sources[cell, output], (cell, port), through)
        if delays.clock_to_out is not None:
            for output in outputs:
                _at_least(self.launches, (cell, output), delays.clock_to_out)

    def arrivals(self) -> dict[Pin, tuple[float, Pin | None]]:
        """When each pin that a register drives settles, and the pin that it waits for."""
        settled: dict[Pin, tuple[float, Pin | None]] = {
            pin: (time, None) for pin, time in self.launches.items()
        }
        for pin in TopologicalSorter(self.sources).static_order():
            for source, delay in self.sources.get(pin, {}).items():
                if source in settled:
                    time = settled[source][0] + delay
                    if pin not in settled or time > settled[pin][0]:
                        settled[pin] = time, source
        return settled


def analyse(
    sdf: str, delays: Callable[[str, str], Iterable[Delays]], wire_scale: float = 1
) -> Timing:
    """`delays` gives what to charge to a cell, from its kind and its name."""
    graph = _Graph(sdf, wire_scale)
    ends: dict[Pin, float] = {}
    for cell, kind in graph.kinds.items():
        for charged in delays(kind, cell):
            graph.charge(cell, charged)
            _at_least(ends, (cell, "(inside)"), charged.period)
    settled = graph.arrivals()
    ends |= {pin: settled[pin][0] + setup for pin, setup in graph.setups.items() if pin in settled}

    last = max(ends, key=ends.__getitem__)
    path: list[tuple[str, float]] = []
    pin: Pin | None = last
    while pin:
        time, before = settled.get(pin, (ends[last], None))
        path.insert(0, (".".join(pin), time))
        pin = before
    timed = {source for sources in graph.sources.values() for source in sources} | set(ends)
    untimed = {
        f"{graph.kinds[cell]}.{_bus(port)}"
        for cell, port in settled.keys() - timed
        # A chain's last carry input has no carry output to lead to.
        if port in graph.inputs[cell] and graph.outputs[cell] and port != "CIN"
    }
    return Timing(ends[last], tuple(path), frozenset(untimed))


def _nanoseconds(picoseconds: list[str]) -> float:
    return max(map(float, picoseconds)) / 1000


def _at_least(delays: dict[Pin, float], pin: Pin, delay: float) -> None:
    delays[pin] = max(delay, delays.get(pin, delay))


def _bus(port: str) -> str:
    return port.rstrip("0123456789_[]")


def _of_port(delays: Mapping[str, float], port: str) -> float | None:
    return delays.get(port, delays.get(_bus(port), delays.get("*"))) if delays else None
