"""The driver: a model's labels and units on one side, a core's commands on the other."""

from typing import Any, Self

import numpy as np

from artchip.errors import CheckError, InputError
from artchip.hw import messages
from artchip.hw.commands import Op, Status
from artchip.hw.image import Image
from artchip.hw.messages import Commands, Device, Results
from artchip.hw.sizing import as_cleared, as_on_core, check_suits, with_limits
from artchip.model.base import BoxEstimator
from artchip.model.checks import check_params
from artchip.model.results import Classified, Learned
from artchip.progress import Progress, silent

_OUTCOMES = np.array([status.name.lower() for status in Status])
_LEARNED = (Status.UPDATED, Status.COMMITTED, Status.FULL)


class Chip:
    """A core, simulated or on a board. `artchip.connect` makes one and loads it.

    A core knows only codes. `model` supplies the input scaling and the labels of the classes that
    the core holds now.
    """

    def __init__(self, device: Device, model: BoxEstimator, progress: Progress = silent) -> None:
        check_suits(model, device.spec)
        self.device, self.spec, self._progress = device, device.spec, progress
        self._adopt(as_on_core(model, self.spec))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.device.close()

    def load(self, model: BoxEstimator) -> None:
        """Replace the chip's nodes and vigilance. If this fails it is empty or as it was."""
        check_suits(model, self.spec)
        commands, loaded = messages.load(Image.of(model, self.spec)), as_on_core(model, self.spec)
        self._run(commands)
        # The labels change first: until the seal arrives, the chip answers nothing.
        self._adopt(loaded)
        self._run(Commands.of(Op.SEAL))

    def clear(self) -> None:
        """Forget every node and class."""
        self._run(Commands.of(Op.CLEAR))
        self._adopt(as_cleared(self._model, self.spec))

    def set_vigilance(self, vigilance: float) -> None:
        check_params(level=vigilance)
        self._run(self._threshold(Op.SET_VIGILANCE, vigilance))
        self._adopt(self._model.with_nodes([], [], self._labels, vigilance=vigilance))

    def learn(self, X: Any, y: Any = None) -> Learned:
        """Learn rows in order, new classes included. A clusterer takes no `y`."""
        if not self.spec.learning:
            raise InputError("this core only classifies; teach the model and load it instead")
        codes = self._model.encode(X)
        labels = 0 if self._clusters else self._class_codes(y, len(codes))
        results = self._run(messages.learn(self.spec, codes, labels), _LEARNED)
        node = np.where(results.status == Status.FULL, -1, results.node)
        return Learned(_OUTCOMES[results.status], node)

    def classify(self, X: Any, level: float | None = None) -> Classified:
        """Each row's winning node. It is familiar if it matches to `level`, or to the vigilance."""
        level = self._model.vigilance_ if level is None else level
        check_params(level=level)
        commands = messages.classify(self.spec, self._model.encode(X))
        self._run(self._threshold(Op.SET_LEVEL, level))
        results = self._run(commands)
        label = results.node if self._clusters else self._labels[self._known(results.label)]
        return Classified(label, results.node, results.overlap, results.familiar.astype(bool))

    def read_model(self) -> Any:
        """A model holding what is on the chip, with the chip's limits."""
        counts = self._run(messages.count(self.spec)).node
        if not counts.any():
            return with_limits(self._model, self.spec, [], [], self._labels)
        nodes = self._run(messages.read_all(counts))
        codes = self._known(nodes.label)
        return with_limits(self._model, self.spec, nodes.weights(self.spec), codes, self._labels)

    @property
    def _clusters(self) -> bool:
        return self.spec.class_memory == "none"

    @property
    def _labels(self) -> np.ndarray:
        return self._model.code_labels_

    def _adopt(self, model: Any) -> None:
        """Keep a model's scaling, labels and vigilance. The nodes live on the chip."""
        self._model = model.with_nodes([], [], model.code_labels_)

    def _class_codes(self, y: Any, rows: int) -> np.ndarray:
        return self._model._targets(self._model._check_y(y, rows), whole=False)

    def _threshold(self, op: Op, level: float) -> Commands:
        return messages.set_threshold(self.spec, op, self.spec.format.threshold(level))

    def _known(self, codes: np.ndarray) -> np.ndarray:
        if codes.max(initial=0) >= len(self._labels):
            raise CheckError(
                "the chip holds a class that this model has no label for; load it again"
            )
        return codes

    def _run(self, commands: Commands, allowed: tuple[Status, ...] = (Status.OK,)) -> Results:
        results = self.device.run(commands, self._progress if len(commands) > 1 else silent)
        for index in np.flatnonzero(~np.isin(results.status, allowed)):
            status, op = Status(results.status[index]), Op(commands.op[index])
            if status == Status.EMPTY:
                raise InputError("the chip is empty; load a model or teach it some samples first")
            if status == Status.LOADING:
                raise InputError("a load was cut short, so the chip is empty; load or clear it")
            raise CheckError(f"the chip answered {op.name} with {status.name}; load it again")
        return results
