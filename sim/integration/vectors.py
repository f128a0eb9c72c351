"""Commands drawn from a model's own nodes, and what its core must answer, for the testbench."""

from dataclasses import replace

import numpy as np

from artchip.hw import messages
from artchip.hw.commands import Op, Status
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.hw.spec import CoreSpec, Engine
from artchip.hw.transfers import split_commands
from artchip.sim.framing import port_widths
from artchip.sim.reference import Reference
from artchip.sim.samples import near_nodes

# Enough to reach every part of a core, and few enough for an event-driven simulator.
_SAMPLES, _READS, _READ_PARTS = 12, 64, 512


def acceptance_commands(image: Image) -> Commands:
    """Check the preloaded nodes, learn on top of them, then load a few, learn again and forget."""
    spec = image.spec
    probes, _ = near_nodes(image, _SAMPLES, seed=1)
    lessons, labels = near_nodes(image, _SAMPLES, seed=2)
    labels[::3] = (labels[::3] + 1) % spec.classes  # wrong on purpose, to force a longer search
    extremes = np.outer([0, (1 << spec.format.bits) - 1], np.ones(spec.format.features, np.int64))
    learn, count = messages.learn(spec, lessons, labels), messages.count(spec)[:_READS]

    most = min(_READS, max(4, _READ_PARTS // spec.transfers), len(image.labels))
    spread = np.linspace(0, len(image.labels), most, endpoint=False)
    nodes = np.unique(spread.astype(np.int64))
    reads = Commands.of(Op.READ, image.labels[nodes], image.numbers[nodes])
    first = np.flatnonzero(image.numbers < 2)[:_SAMPLES]
    kept = {
        name: getattr(image, name)[first] for name in ("weights", "labels", "numbers", "states")
    }
    settings = Commands.of([Op.GET_VIGILANCE, Op.GET_LEVEL, Op.GET_RADIUS, Op.GET_STATE])
    return Commands.join(
        [
            settings,
            Commands.of(max(Op) + 1),
            count,
            reads,
            messages.classify(spec, np.vstack([probes, extremes])),
            learn,
            messages.classify(spec, lessons),
            count,
            messages.load(replace(image, **kept)),
            messages.classify(spec, probes[:1]),
            Commands.of(Op.SEAL),
            learn,
            messages.set_threshold(spec, Op.SET_LEVEL, spec.format.input_norm),
            messages.classify(spec, probes[::2]),
            messages.set_threshold(spec, Op.SET_LEVEL, 0),
            messages.set_threshold(spec, Op.SET_RADIUS, 0),
            Commands.of(Op.FORGET, labels[0]),
            messages.classify(spec, probes[1::2]),
            settings,
            reads[:2],
            Commands.of(Op.CLEAR),
            messages.classify(spec, probes[:1]),
        ]
    )


def tables(spec: CoreSpec) -> tuple[dict[str, int], dict[str, int]]:
    """The columns of the commands and the results. Both have `last` and the opcode on any core."""
    command, result = (
        {name: bits for name, bits in widths.items() if bits} for widths in port_widths(spec)
    )
    if spec.engine == Engine.FROZEN_LABEL:
        result = {name: result[name] for name in ("status", "label")}
    return command | {"last": 1}, result | {"last": 1, "op": command["op"]}


def vectors(image: Image, commands: Commands) -> tuple[list[str], list[str]]:
    """Each transfer of the commands, and of their results, as a Verilog concatenation."""
    spec = image.spec
    given, last = split_commands(spec, commands)
    results = Reference(spec, image).run(commands)
    read = (commands.op == Op.READ) & (results.status == Status.OK)
    results.data[~read] = 0
    # A node leaves in the parts in which it would be written.
    nodes = Commands.of(np.where(read, Op.WRITE, Op.READ), node=np.arange(len(read)))
    parts, ends = split_commands(spec, replace(nodes, data=results.data))
    wanted = results[parts.node].columns() | {"data": parts.data, "op": commands.op[parts.node]}
    command, result = tables(spec)
    return (
        _literals(given.columns() | {"last": last}, command),
        _literals(wanted | {"last": ends}, result),
    )


def _literals(columns: dict[str, np.ndarray], fields: dict[str, int]) -> list[str]:
    def literal(value: np.ndarray, bits: int) -> str:
        if value.ndim:
            return f"{bits}'h{int.from_bytes(bytes(value), 'little'):x}"
        return f"{bits}'d{int(value)}"

    return [
        "{" + ", ".join(literal(columns[name][row], bits) for name, bits in fields.items()) + "}"
        for row in range(len(columns["op"]))
    ]
