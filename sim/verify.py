"""Run the same rows through a model and through its core's Verilog, and compare everything."""

import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from artchip.host.chip import Chip
from artchip.hw import messages
from artchip.hw.image import Image
from artchip.hw.sizing import as_cleared, as_on_core
from artchip.hw.spec import CoreSpec
from artchip.model.base import BoxEstimator
from artchip.model.results import Classified
from artchip.progress import Progress, silent
from artchip.sim.device import SimulatedCore

_LATENCY_ROWS = 1000


@dataclass(frozen=True)
class Cycles:
    """Cycles a sample. In a stream, `worst` is the longest wait between two results."""

    mean: float
    worst: int


@dataclass(frozen=True)
class Verification:
    mismatches: int
    first_difference: str | None
    learned: int
    nodes: int  # on the chip after it has learned
    classified: Classified  # the chip's answers after it has learned
    learn: Cycles
    classify: Cycles
    latency: Cycles

    def summary(self) -> dict[str, Any]:
        return {
            "mismatches": self.mismatches,
            "learned": self.learned,
            "classified": len(self.classified.label),
            "nodes": self.nodes,
            "cycles_per_learn": self.learn.mean,
            "cycles_per_classify": self.classify.mean,
            "latency_cycles": self.latency.mean,
            "worst_cycles_per_learn": self.learn.worst,
            "worst_cycles_per_classify": self.classify.worst,
            "worst_latency_cycles": self.latency.worst,
        }


@dataclass(frozen=True)
class _Nodes:
    label: np.ndarray
    number: np.ndarray
    weights: np.ndarray


class _Tally:
    def __init__(self) -> None:
        self.mismatches = 0
        self.first: str | None = None

    def compare(self, step: str, expected: Any, actual: Any, **inputs: np.ndarray) -> None:
        """Count the entries in which two dataclasses of arrays differ. Missing ones count too."""
        wanted, got = ({f.name: getattr(x, f.name) for f in fields(x)} for x in (expected, actual))
        lengths = [len(next(iter(side.values()))) for side in (wanted, got)]
        wrong = np.arange(max(lengths)) >= min(lengths)
        for name, column in wanted.items():
            unequal = column[: min(lengths)] != got[name][: min(lengths)]
            wrong[: min(lengths)] |= unequal.any(axis=tuple(range(1, unequal.ndim)))
        self.mismatches += int(wrong.sum())
        if self.first is None and wrong.any():
            at = int(wrong.argmax())
            sides = {"input": inputs, "model": wanted, "chip": got}
            lines = [
                f"  {side:5}  {_entry(columns, at)}" for side, columns in sides.items() if columns
            ]
            self.first = "\n".join([f"{step}, entry {at} (counting from 0):", *lines])


def _entry(columns: dict[str, np.ndarray], at: int) -> str:
    shown = [f"{name}={x[at : at + 1].tolist()[0]!r}" for name, x in columns.items() if at < len(x)]
    return ", ".join(shown) or "nothing"


def _streamed(core: SimulatedCore) -> Cycles:
    waits = np.diff(core.received, prepend=core.sent[0])
    return Cycles(float(waits.mean()), int(waits.max()))


def _nodes(model: BoxEstimator) -> _Nodes:
    return _Nodes(model.node_labels_, model.node_numbers_, model.weights_)


def verify(
    model: BoxEstimator,
    spec: CoreSpec,
    X: Any,
    y: Any = None,
    X_classify: Any = None,
    waveform: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Verification:
    """Classify with `model` preloaded; clear; learn `X` in order; classify again; read all nodes.

    `X_classify` is what is classified, by default `X`. A clusterer takes no `y`.
    """
    X_classify = X if X_classify is None else X_classify
    labels = () if spec.class_memory == "none" else (y,)
    codes, lesson = model.encode(X_classify), {"codes": model.encode(X)}
    # The model goes first, so that bad input is refused before anything is compiled.
    relearned: Any = as_cleared(model, spec)
    outcomes = relearned.learn(X, *labels)
    if labels:
        lesson["label"] = np.asarray(y)

    step, tally = "", _Tally()

    def report(task: str, done: int, total: int | None) -> None:
        progress(step or task, done, total)

    with ExitStack() as stack:
        core = SimulatedCore(spec, Image.of(model, spec), traced=bool(waveform), progress=report)
        stack.enter_context(closing(core))
        if waveform:
            stack.enter_context(core.simulator.waveform(waveform))
        chip = Chip(core, model, report)

        step = "Classifying with the model preloaded"
        expected = as_on_core(model, spec).classify(X_classify)
        tally.compare(step, expected, chip.classify(X_classify), codes=codes)
        classify = _streamed(core)

        step = "Classifying one sample at a time"
        spread = codes[:: -(-len(codes) // _LATENCY_ROWS)]
        core.run(messages.classify(spec, spread), report, alone=True)
        waits = core.received - core.sent
        latency = Cycles(float(waits.mean()), int(waits.max()))

        step = "Learning from an empty memory"
        chip.clear()
        tally.compare(step, outcomes, chip.learn(X, *labels), **lesson)
        learn = _streamed(core)

        step = "Classifying with what the chip learned"
        answers = chip.classify(X_classify)
        tally.compare(step, relearned.classify(X_classify), answers, codes=codes)

        step = "Reading the nodes back"
        on_chip = chip.read_model()
        tally.compare(step, _nodes(relearned), _nodes(on_chip))

    learned, nodes = len(outcomes.node), on_chip.n_nodes_
    return Verification(
        tally.mismatches, tally.first, learned, nodes, answers, learn, classify, latency
    )
