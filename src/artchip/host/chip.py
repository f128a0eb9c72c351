"""The driver: a model's labels and units on one side, a core's commands on the other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from artchip.errors import CheckError, InputError
from artchip.host.errors import ChipResetError, ChipRestartError, LinkError
from artchip.host.field import level_of, name_classes
from artchip.host.serial_link import SerialLink, Timing
from artchip.hw import messages
from artchip.hw.commands import Op, Status
from artchip.hw.image import Image
from artchip.hw.messages import Commands, Device, Results
from artchip.hw.sizing import as_cleared, as_on_core, check_suits, with_limits
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.estimators.checks import check_params
from artchip.model.results import Classified, Learned
from artchip.progress import Progress, silent

_OUTCOMES = np.array([name.lower() for name in Status.__members__])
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
        # The thresholds that the core is known to hold, by the opcode that sets each.
        self._levels = {Op.SET_VIGILANCE: model.vigilance_}
        self._restarted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.device.close()

    def load(self, model: BoxEstimator) -> None:
        """Replace the chip's nodes and vigilance. A load cut short leaves it plainly empty."""
        check_suits(model, self.spec)
        commands, loaded = messages.load(Image.of(model, self.spec)), as_on_core(model, self.spec)

        def attempt() -> None:
            self._levels = {}
            self._run(commands)
            # The labels change first: until the seal arrives, the chip answers nothing.
            self._adopt(loaded)
            self._run(Commands.of(Op.SEAL))
            self._levels = dict.fromkeys([Op.SET_VIGILANCE, Op.SET_LEVEL], loaded.vigilance_)

        self._start_afresh(attempt)

    def clear(self) -> None:
        """Forget every node and class."""
        self._start_afresh(lambda: self._run(Commands.of(Op.CLEAR)))
        self._adopt(as_cleared(self._model, self.spec))

    def set_vigilance(self, vigilance: float) -> None:
        check_params(level=vigilance)
        self._set(Op.SET_VIGILANCE, vigilance)
        self._adopt(self._model.with_nodes([], [], self._labels, vigilance=vigilance))

    def learn(self, X: Any, y: Any = None) -> Learned:
        """Learn rows in order, new classes included. A clusterer takes no `y`.

        If the link fails, the `LinkError` says which rows were learned.
        """
        if not self.spec.learning:
            raise InputError("this core only classifies; teach the model and load it instead")
        codes, classes = self._model.encode(X), len(self._labels)
        # New classes are entered first, so that however this ends, every node has its label.
        labels = self._class_codes(y, len(codes))
        begun = False
        try:
            self._set(Op.SET_VIGILANCE, self._model.vigilance_)
            begun = True
            results = self._run(messages.learn(self.spec, codes, labels), _LEARNED)
        except InputError:
            self._keep_classes(classes)
            raise
        except LinkError as error:
            done, unsure = (error.done, error.unsure) if begun and not self._restarted else (0, 0)
            self._keep_classes(max(classes, labels[: done + unsure].max(initial=-1) + 1))
            message = (
                f"{error}. Of {len(codes):,} rows, the first {done:,} are learned, the next "
                f"{unsure:,} may be, and the other {len(codes) - done - unsure:,} are not"
            )
            raise type(error)(message, done, unsure) from None
        node = np.where(results.status == Status.FULL, -1, results.node)
        return Learned(_OUTCOMES[results.status], node)

    def classify(self, X: Any, level: float | None = None) -> Classified:
        """Each row's winning node. It is familiar if it matches to `level`, or to the vigilance."""
        level = self._model.vigilance_ if level is None else level
        check_params(level=level)
        commands = messages.classify(self.spec, self._model.encode(X))
        self._set(Op.SET_LEVEL, level)
        results = self._run(commands)
        label = self._labels[self._known(results.label)] if self._labelled else results.node
        return Classified(label, results.node, results.overlap, results.familiar.astype(bool))

    def read_model(self) -> Any:
        """A model holding what is on the chip, with the chip's limits."""
        weights, codes = self._read_nodes()
        return with_limits(self._model, self.spec, weights, self._known(codes), self._labels)

    def measure(self, X: Any) -> Timing:
        """The core's cycles to classify these rows, from the counter on a board."""
        if not isinstance(self.device, SerialLink):
            raise InputError("only a board has the cycle counter; `artchip verify` times a core")
        commands = messages.classify(self.spec, self._model.encode(X))
        if not len(commands):
            raise InputError("there are no rows to time; give one or more")
        self._run(commands[:1])  # refuses an empty chip
        with self._watching():
            return self.device.measure(commands, self._progress)

    def attach(self, model: BoxEstimator) -> Any:
        """Take up the nodes and vigilance that the chip holds now, and return them as a model.

        `model` supplies the scaling and the labels. Classes that it cannot name get a placeholder.
        """
        check_suits(model, self.spec)

        def attempt() -> Any:
            self._levels = {}
            threshold = int(self._run(Commands.of(Op.GET_VIGILANCE)).overlap[0])
            weights, codes = self._read_nodes()
            labels = name_classes(model, weights, codes) if self._labelled else model.code_labels_
            found = with_limits(model, self.spec, weights, codes, labels)
            if threshold != self.spec.format.threshold(model.vigilance_):
                vigilance = level_of(threshold, self.spec.format.input_norm)
                found = found.with_nodes(weights, codes, labels, vigilance=vigilance)
            self._adopt(found)
            return found

        return self._start_afresh(attempt)

    @property
    def _labelled(self) -> bool:
        return self.spec.class_memory != "none"

    @property
    def _labels(self) -> np.ndarray:
        return self._model.code_labels_

    def _adopt(self, model: Any) -> None:
        """Keep a model's scaling, labels and vigilance. The nodes live on the chip."""
        self._model = model.with_nodes([], [], model.code_labels_)

    def _class_codes(self, y: Any, rows: int) -> np.ndarray:
        return self._model.encode_labels(y, rows) if self._labelled else np.zeros(rows, np.int64)

    def _keep_classes(self, count: int) -> None:
        if count < len(self._labels):
            self._model = self._model.with_nodes([], [], self._labels[:count])

    def _start_afresh(self, attempt: Callable[[], Any]) -> Any:
        """Do something that needs nothing of the chip's past, and so can outlast a restart."""
        restarted, self._restarted = self._restarted, False
        try:
            try:
                return attempt()
            except (ChipResetError, ChipRestartError):
                restarted, self._restarted = restarted or self._restarted, False
                return attempt()
        except BaseException:
            self._restarted |= restarted
            raise

    def _set(self, op: Op, level: float) -> None:
        if self._levels.get(op) != level:
            self._levels.pop(op, None)
            threshold = self.spec.format.threshold(level)
            self._run(messages.set_threshold(self.spec, op, threshold))
            self._levels[op] = level

    def _read_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        counts = self._run(messages.count(self.spec)).node
        if not counts.any():
            return np.empty((0, 2 * self.spec.format.features), np.int64), counts[:0]
        nodes = self._run(messages.read_all(counts))
        return nodes.weights(self.spec), nodes.label

    def _known(self, codes: np.ndarray) -> np.ndarray:
        if self._labelled and codes.max(initial=-1) >= len(self._labels):
            raise CheckError(
                "the chip holds a class that this model has no label for; load it again"
            )
        return codes

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """After a restart the chip holds other nodes, which these labels may not describe."""
        if self._restarted:
            raise ChipRestartError("the chip has restarted and lost its nodes; load it again")
        try:
            yield
        except ChipRestartError:
            self._restarted, self._levels = True, {}
            raise

    def _run(self, commands: Commands, allowed: tuple[Status, ...] = (Status.OK,)) -> Results:
        with self._watching():
            results = self.device.run(commands, self._progress if len(commands) > 1 else silent)
        for index in np.flatnonzero(~np.isin(results.status, allowed)):
            status, op = Status(results.status[index]), Op(commands.op[index])
            if status == Status.EMPTY:
                raise InputError("the chip is empty; load a model or teach it some samples first")
            if status == Status.LOADING:
                raise InputError("a load was cut short, so the chip is empty; load or clear it")
            raise CheckError(f"the chip answered {op.name} with {status.name}; load it again")
        return results
