"""Run the same rows through a model and through its core's Verilog, and compare everything."""

import os
from contextlib import closing
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from artchip.host.chip import Chip
from artchip.hw import messages
from artchip.hw.image import Image
from artchip.hw.sizing import as_cleared
from artchip.hw.spec import CoreSpec, Engine
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.results import Classified
from artchip.progress import Progress, silent
from artchip.sim.device import SimulatedCore

WAVEFORM_CYCLES = 1000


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
    learn: Cycles | None  # None if the core does not learn
    classify: Cycles
    latency: Cycles

    def summary(self) -> dict[str, Any]:
        return {
            "mismatches": self.mismatches,
            "learned": self.learned,
            "classified": len(self.classified.label),
            "nodes": self.nodes,
            "cycles_per_learn": self.learn and self.learn.mean,
            "cycles_per_classify": self.classify.mean,
            "latency_cycles": self.latency.mean,
            "worst_cycles_per_learn": self.learn and self.learn.worst,
            "worst_cycles_per_classify": self.classify.worst,
            "worst_latency_cycles": self.latency.worst,
        }


@dataclass(frozen=True)
class _Nodes:
    label: np.ndarray
    number: np.ndarray
    weights: np.ndarray
    state: np.ndarray


@dataclass(frozen=True)
class _Learner:
    radius: np.ndarray
    state: np.ndarray


class _Tally:
    def __init__(self, core: SimulatedCore) -> None:
        self._core = core
        self.mismatches = self.cycle = 0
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
            self.cycle = int(self._core.received.take(at, mode="clip"))
            sides = {"input": inputs, "model": wanted, "chip": got}
            lines = [
                f"  {side:5}  {_entry(columns, at)}" for side, columns in sides.items() if columns
            ]
            self.first = "\n".join(
                [f"{step}, entry {at} (counting from 0), at cycle {self.cycle:,}:", *lines]
            )


def _entry(columns: dict[str, np.ndarray], at: int) -> str:
    shown = [f"{name}={x[at : at + 1].tolist()[0]!r}" for name, x in columns.items() if at < len(x)]
    return ", ".join(shown) or "nothing"


def _cycles(waits: np.ndarray) -> Cycles:
    return Cycles(float(waits.mean()), int(waits.max()))


def _nodes(model: BoxEstimator) -> _Nodes:
    return _Nodes(model.node_labels_, model.node_numbers_, model.weights_, model.node_states_)


def _learner(model: BoxEstimator) -> _Learner:
    return _Learner(np.array([model.thresholds().radius]), np.array([model.state_]))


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

    `X_classify` is what is classified, by default `X`. A clusterer takes no `y`, and a core that
    does not learn only classifies. The waveform shows the cycles around the first difference, or
    else around the end of learning.
    """
    labels = () if spec.class_memory == "none" else (y,)
    # The model goes first, so that bad input is refused before anything is compiled.
    trial = _Trial(model, spec, (X, *labels), X if X_classify is None else X_classify, progress)
    image = Image.of(model, spec)
    with closing(SimulatedCore(spec, image, progress=progress)) as core:
        verification, moment = trial.run(core)
    if waveform is not None:
        # A whole run would take gigabytes, so repeat it now that the moment of interest is known.
        cycles = range(max(0, moment - WAVEFORM_CYCLES // 2), moment + WAVEFORM_CYCLES // 2)
        with closing(SimulatedCore(spec, image, traced=True, progress=progress)) as core:
            with core.simulator.waveform(waveform, cycles):
                trial.run(core)
    return verification


class _Trial:
    def __init__(
        self, model: BoxEstimator, spec: CoreSpec, lesson: tuple, probes: Any, progress: Progress
    ) -> None:
        self._model, self._lesson, self._probes, self._progress = model, lesson, probes, progress
        self._step = ""
        self._before = model.classify(probes)
        if spec.learning:
            self._relearned: Any = as_cleared(model, spec)
            self._outcomes = self._relearned.learn(*lesson)

    def run(self, core: SimulatedCore) -> tuple[Verification, int]:
        """Returns the findings, and the cycle most worth looking at."""
        chip, tally = Chip(core, self._model, self._report), _Tally(core)
        codes = self._model.encode(self._probes)

        self._step = "Classifying with the model preloaded"
        answers = chip.classify(self._probes)
        # A core that gives the label alone has nothing else to compare.
        alone = core.spec.engine == Engine.FROZEN_LABEL
        expected = replace(answers, label=self._before.label) if alone else self._before
        tally.compare(self._step, expected, answers, codes=codes)
        classify = _cycles(np.diff(core.received, prepend=core.began))

        self._step = "Classifying one sample at a time"
        # Only under pruning does latency depend on the sample.
        spread = codes[:: -(-len(codes) // (1000 if core.spec.prune else 8))]
        core.run(messages.classify(core.spec, spread), self._report, alone=True)
        latency = _cycles(core.received - core.sent)
        if not core.spec.learning:
            found = Verification(
                tally.mismatches,
                tally.first,
                0,
                self._model.n_nodes_,
                answers,
                None,
                classify,
                latency,
            )
            return found, tally.cycle

        self._step = "Learning from an empty memory"
        X, *labels = self._lesson
        inputs = {"codes": self._model.encode(X)}
        if labels:
            inputs["label"] = np.asarray(*labels)
        chip.clear()
        tally.compare(self._step, self._outcomes, chip.learn(X, *labels), **inputs)
        learn = _cycles(np.diff(core.received, prepend=core.began))
        end_of_learning = int(core.received[-1])

        self._step = "Classifying with what the chip learned"
        answers = chip.classify(self._probes)
        tally.compare(self._step, self._relearned.classify(self._probes), answers, codes=codes)

        self._step = "Reading the nodes back"
        on_chip = chip.read_model()
        tally.compare(self._step, _nodes(self._relearned), _nodes(on_chip))
        tally.compare("The radius and state", _learner(self._relearned), _learner(on_chip))

        counts = len(self._outcomes.node), on_chip.n_nodes_
        found = Verification(
            tally.mismatches, tally.first, *counts, answers, learn, classify, latency
        )
        return found, tally.cycle or end_of_learning

    def _report(self, task: str, done: int, total: int | None) -> None:
        self._progress(self._step, done, total)
