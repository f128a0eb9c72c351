"""The driver: a model's labels and units on one side, a core's commands on the other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from artchip.errors import CheckError, InputError
from artchip.host.contents import as_model, read_image, with_room
from artchip.host.errors import ChipResetError, ChipRestartError, LinkError
from artchip.host.names import with_placeholders
from artchip.host.notes import Notes, names_on
from artchip.host.serial_link import SerialLink, Timing
from artchip.hw import messages
from artchip.hw.commands import Op, Status
from artchip.hw.flash.contents import description
from artchip.hw.image import Image
from artchip.hw.messages import Commands, Device, Results
from artchip.hw.sizing import as_on_core, check_suits
from artchip.hw.spec import ClassMemory
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.estimators.checks import check_params
from artchip.model.labels import Labels
from artchip.model.results import Classified, Learned
from artchip.progress import Progress, silent

_OUTCOMES = np.array([Status(code).name.lower() for code in range(len(Status))])
_LEARNED = (Status.UPDATED, Status.COMMITTED, Status.FULL, Status.REPLACED)


class Chip:
    """A core, simulated or on a board. `artchip.connect` makes one and loads it.

    A core knows only codes and tags. `model` supplies the scaling and the labels for what it holds
    now. However the last `learn` ended, `rows_taught` of its rows are known to have reached the
    core or may have.
    """

    def __init__(self, device: Device, model: BoxEstimator, progress: Progress = silent) -> None:
        check_suits(model, device.spec)
        self.device, self.spec, self._progress = device, device.spec, progress
        self._names = names_on(device)
        self._adopt(model, model.coding_.labels)
        self._restarted = self._unsettled = False
        self.rows_taught = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.device.close()

    def load(self, model: BoxEstimator) -> None:
        """Replace the chip's nodes and thresholds. A load cut short leaves it plainly empty."""
        self._need_memory()
        check_suits(model, self.spec)
        self._names.check_loadable(model)
        commands = messages.load(Image.of(model, self.spec))

        def attempt() -> None:
            self._run(commands)
            # The labels change first: until the seal arrives, the chip answers nothing.
            self._adopt(model, model.coding_.labels)
            self._record(afresh=True)
            self._run(Commands.of(Op.SEAL))
            self._unsettled = False

        self._start_afresh(attempt)

    def clear(self) -> None:
        """Forget every node and class."""
        labels = Labels() if self._labelled else self._coding.labels
        self.load(self._settings.with_nodes([], [], labels))

    def forget(self, label: Any) -> None:
        """Free a class's nodes and its tag. The other nodes keep their order, and close up."""
        if not self._labelled:
            raise InputError("a clustering model has no classes to forget; clear it instead")
        tag = self._coding.labels.tag_of(label)
        if Op.FORGET not in self.spec.ops:
            return self.load(self.read_model(limits=False).forget(label))
        self._run(Commands.of(Op.FORGET, tag))
        self._adopt(self._settings, self._coding.labels.without(tag))
        self._record(afresh=True)

    def set_vigilance(self, vigilance: float) -> None:
        self._need_memory()
        check_params(level=vigilance)
        labels = self._coding.labels
        self._adopt(self._settings.with_nodes([], [], labels, vigilance=vigilance), labels)
        self._unsettled = True
        self._settle()

    def learn(self, X: Any, y: Any = None) -> Learned:
        """Learn rows in order, new classes included. A clusterer takes no `y`.

        If the link fails, the `LinkError` says which rows were learned.
        """
        self._need_memory()
        if not self.spec.learning:
            raise InputError("this core only classifies; teach the model and load it instead")
        self.rows_taught = 0
        codes, before = self._coding.encode(X).codes, self._coding.labels
        after, tags = before, np.zeros(len(codes), np.int64)
        if self._labelled:
            coding, tags = self._coding.assign(y, len(codes), self.spec.classes)
            after = coding.labels

        def counting(task: str, done: int, total: int | None) -> None:
            self.rows_taught = done
            self._progress(task, done, total)

        begun = False
        try:
            self._settle()
            # New classes are entered first, so that however this ends, every node has its label.
            self._relabel(after)
            begun = True
            results = self._run(messages.learn(self.spec, codes, tags), _LEARNED, counting)
        except InputError:
            self._adopt(self._settings, before)
            raise
        except LinkError as error:
            done, unsure = (error.done, error.unsure) if begun and not self._restarted else (0, 0)
            self.rows_taught = done + unsure
            self._adopt(self._settings, after.confirmed(before, tags[: done + unsure]))
            message = (
                f"{error}. Of {len(codes):,} rows, the first {done:,} are learned, the next "
                f"{unsure:,} may be, and the other {len(codes) - done - unsure:,} are not"
            )
            raise type(error)(message, done, unsure) from None
        self.rows_taught, refused = len(codes), results.status == Status.FULL
        self._relabel(after.confirmed(before, tags[~refused]))
        return Learned(_OUTCOMES[results.status], np.where(refused, -1, results.node))

    def classify(self, X: Any, level: float | None = None) -> Classified:
        """Each row's winning node. With `level`, it is familiar if it matches to that level."""
        if level is not None:
            check_params(level=level)
        encoded = self._coding.encode(X)
        self._settle()
        results = self._run(messages.classify(self.spec, encoded.codes))
        familiar = results.familiar.astype(bool)
        if level is not None:
            # Judged here, so that the chip's own thresholds stay as the model has them.
            familiar = self._settings.thresholds(level).passes(results.overlap, results.distance)
        label = self._known(results.label).take(results.label) if self._labelled else results.node
        familiar &= ~encoded.far
        return Classified(label, results.node, results.overlap, familiar, results.distance)

    def read_model(self, limits: bool = True) -> Any:
        """A model holding what is on the chip, with the chip's limits or else with its own."""
        self._need_memory()
        self._settle()
        image = read_image(self.spec, self._run)
        found = as_model(image, self._settings, self._known(image.labels))
        return as_on_core(found, self.spec) if limits else found

    def save(self) -> None:
        """Put the nodes, thresholds, names and scaling in the board's flash, to outlast power."""
        self._need_flash()
        description(self._settings)  # refuses names that are too long to keep
        self._settle()
        self._record(afresh=False)
        self._run(Commands.of(Op.SAVE))

    def revert(self) -> Any:
        """Return to the model that the board was built with, now and at power-up. Returns it."""
        self._need_flash()
        self._start_afresh(lambda: self._run(Commands.of(Op.REVERT)))
        self._restarted = True  # until the built-in names are taken up
        return self.attach(self._settings)

    def measure(self, X: Any) -> Timing:
        """The core's cycles to classify these rows, from the counter on a board."""
        if not isinstance(self.device, SerialLink):
            raise InputError("only a board has the cycle counter; `artchip verify` times a core")
        commands = messages.classify(self.spec, self._coding.encode(X).codes)
        if not len(commands):
            raise InputError("there are no rows to time; give one or more")
        self._run(commands[:1])  # refuses an empty chip
        with self._watching():
            return self.device.measure(commands, self._progress)

    def attach(self, model: BoxEstimator) -> Any:
        """Take up the nodes and thresholds that the chip holds now, and return them as a model.

        `model` supplies the scaling and the labels. Classes that it cannot name get a placeholder.
        """
        self._need_memory()
        check_suits(model, self.spec)

        def attempt() -> Any:
            image = read_image(self.spec, self._run)
            with self._watching():
                like, labels = self._names.recall(model, image)
            labels = with_placeholders(labels, image.labels) if self._labelled else Labels.of([0])
            found = as_model(image, with_room(like, self.spec), labels)
            self._adopt(found, labels)
            self._unsettled = False
            return as_on_core(found, self.spec)

        return self._start_afresh(attempt)

    @property
    def has_flash(self) -> bool:
        """Whether it can `save` and `revert`."""
        return isinstance(self._names, Notes)

    def _need_memory(self) -> None:
        if self.spec.frozen:
            raise InputError(
                "a frozen core only classifies; change the model, and connect again with it"
            )

    def _need_flash(self) -> None:
        if not self.has_flash:
            raise InputError("this chip has no flash store; save read_model() to a file instead")

    @property
    def _labelled(self) -> bool:
        return self.spec.class_memory != ClassMemory.NONE

    def _adopt(self, model: BoxEstimator, labels: Labels) -> None:
        """Keep all of a model but its nodes, which live on the chip."""
        self._settings = with_room(model, self.spec).with_nodes([], [], labels)
        self._coding = self._settings.coding_

    def _relabel(self, labels: Labels) -> None:
        if len(labels.present) != len(self._coding.labels.present):
            self._adopt(self._settings, labels)
            self._record(afresh=False)

    def _record(self, afresh: bool) -> None:
        with self._watching():
            self._names.record(self._settings, afresh)

    def _settle(self) -> None:
        """Give the chip a vigilance that it may have missed."""
        if self._unsettled:
            vigilance = self.spec.format.threshold(self._settings.vigilance_)
            self._run(messages.set_threshold(self.spec, Op.SET_VIGILANCE, vigilance))
            level = self._settings.thresholds().level
            self._run(messages.set_threshold(self.spec, Op.SET_LEVEL, level))
            self._unsettled = False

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

    def _known(self, tags: np.ndarray) -> Labels:
        labels = self._coding.labels
        if self._labelled and not np.isin(tags, labels.tags).all():
            raise CheckError(
                "the chip holds a class that this model has no label for; attach or load it again"
            )
        return labels

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """After a restart the chip holds other nodes, which these labels may not describe."""
        if self._restarted:
            raise ChipRestartError(
                "the chip has restarted with other nodes; attach or load it again"
            )
        try:
            yield
        except ChipRestartError:
            self._restarted = True
            raise

    def _run(
        self,
        commands: Commands,
        allowed: tuple[Status, ...] = (Status.OK,),
        progress: Progress | None = None,
    ) -> Results:
        with self._watching():
            shown = self._progress if len(commands) > 1 else silent
            results = self.device.run(commands, progress or shown)
        for index in np.flatnonzero(~np.isin(results.status, allowed)):
            status, op = Status(results.status[index]), Op(commands.op[index])
            if status == Status.EMPTY:
                raise InputError("the chip is empty; load a model or teach it some samples first")
            if status == Status.LOADING:
                raise InputError("a load was cut short, so the chip is empty; load or clear it")
            if status == Status.FAILED:
                raise CheckError(
                    "the board's flash is write-protected, worn out or without the built-in model; "
                    "program the board again with `artchip build --program`"
                )
            raise CheckError(f"the chip answered {op.name} with {status.name}; load it again")
        return results
