"""Commands drawn from a model's own nodes, and what its core must answer, for the testbench."""

from typing import Any

import numpy as np

from artchip.hw import messages
from artchip.hw.commands import Op, Status, command_layout, result_layout
from artchip.hw.image import Image
from artchip.hw.messages import Commands, Results
from artchip.sim.reference import Reference

# Enough to reach every part of a core, and few enough for an event-driven simulator.
_SAMPLES, _READS = 12, 64


def near_nodes(image: Image, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Samples in or just outside random nodes' boxes, and those nodes' classes."""
    fmt, rng = image.spec.format, np.random.default_rng(seed)
    top = (1 << fmt.bits) - 1
    if not len(image.labels):
        return rng.integers(top + 1, size=(count, fmt.features)), np.zeros(count, np.int64)
    nodes = rng.integers(len(image.labels), size=count)
    lower, upper = np.split(image.weights[nodes].astype(np.int64), 2, axis=1)
    inside = lower + rng.random(lower.shape) * (fmt.one - upper - lower)
    # Up to the whole slack that vigilance leaves, so that some pass it and some do not.
    slack = (fmt.input_norm - image.threshold) / fmt.features * rng.random((count, 1))
    samples = (inside + slack * rng.uniform(-2, 2, lower.shape)) / (1 << fmt.frac_bits)
    return np.clip(np.rint(samples), 0, top).astype(np.int64), image.labels[nodes]


def acceptance_commands(image: Image) -> Commands:
    """Check the preloaded nodes, learn on top of them, then load a few and learn again."""
    spec = image.spec
    probes, _ = near_nodes(image, _SAMPLES, seed=1)
    lessons, labels = near_nodes(image, _SAMPLES, seed=2)
    labels[::3] = (labels[::3] + 1) % spec.classes  # wrong on purpose, to force a longer search
    extremes = np.outer([0, (1 << spec.format.bits) - 1], np.ones(spec.format.features, np.int64))
    learn, count = messages.learn(spec, lessons, labels), messages.count(spec)[:_READS]

    spread = np.linspace(0, len(image.labels), _READS, endpoint=False)[: _READS * len(image.labels)]
    nodes = np.unique(spread.astype(np.int64))
    reads = Commands.of(Op.READ, image.labels[nodes], image.numbers[nodes])
    first = np.flatnonzero(image.numbers < 2)[:_SAMPLES]
    few = Image(
        spec, image.weights[first], image.labels[first], image.numbers[first], image.threshold
    )
    return Commands.join(
        [
            Commands.of([Op.GET_VIGILANCE, Op.GET_LEVEL, max(Op) + 1]),
            count,
            reads,
            messages.classify(spec, np.vstack([probes, extremes])),
            learn,
            messages.classify(spec, lessons),
            count,
            messages.load(few),
            messages.classify(spec, probes[:1]),
            Commands.of(Op.SEAL),
            learn,
            messages.set_threshold(spec, Op.SET_LEVEL, spec.format.input_norm),
            messages.classify(spec, probes),
            reads[:2],
            Commands.of(Op.CLEAR),
            messages.classify(spec, probes[:1]),
        ]
    )


def vectors(image: Image, commands: Commands) -> list[tuple[str, str]]:
    """Each command and its result as Verilog concatenations, last field first."""
    spec = image.spec
    results = Reference(spec, image).run(commands)
    results.data[(commands.op != Op.READ) | (results.status != Status.OK)] = 0
    sides = _literals(commands, command_layout(spec)), _literals(results, result_layout(spec))
    return list(zip(*sides, strict=True))


def _literals(batch: Commands | Results, layout: Any) -> list[str]:
    def literal(value: np.ndarray, bits: int) -> str:
        if value.ndim:
            return f"{bits}'h{int.from_bytes(bytes(value), 'little'):x}"
        return f"{bits}'d{value}"

    columns, fields = batch.columns(), list(layout)[::-1]
    return [
        "{" + ", ".join(literal(columns[name][row], field.width) for name, field in fields) + "}"
        for row in range(len(batch))
    ]
