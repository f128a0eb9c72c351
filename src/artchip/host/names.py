"""Which names and scaling belong to the nodes on a chip, which itself knows only tags and codes."""

import struct
import warnings
import zlib
from typing import Any

import numpy as np

from artchip.host.contents import holds
from artchip.host.serial_link import SerialLink
from artchip.hw.image import Image
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.labels import Labels

_ENTRY = struct.Struct("<HI")  # a number of tags, and a checksum of their labels and the scaling


class Names:
    """Keeps checksums by which to tell whether a model's labels and scaling are the chip's.

    One covers the classes that the chip has now, and one those that it was loaded with. A model
    here only describes the nodes: its own may be out of date, or absent.
    """

    def __init__(self) -> None:
        self._stamp: bytes | None = None
        self._loaded = b""

    def check_loadable(self, model: BoxEstimator) -> None:
        """Refuse a model whose codes would not be those that the chip makes for itself."""

    def record(self, model: BoxEstimator, afresh: bool) -> None:
        """Note that `model` describes the nodes. Unless `afresh`, it only has more classes."""
        entry = _entry(model, len(model.code_labels_))
        self._loaded = entry if afresh else self._loaded
        self._write(entry + self._loaded)

    def recall(self, model: BoxEstimator, image: Image) -> tuple[BoxEstimator, Labels]:
        """The model whose scaling to use for `image`, and the labels that are known to be right."""
        stamp = self._read()
        if stamp is None:
            own = holds(model, image.weights, image.labels)
            stamp = 2 * _entry(model, len(model.code_labels_) * own)
        now, self._loaded = stamp[: _ENTRY.size], stamp[_ENTRY.size : 2 * _ENTRY.size]
        for entry in now, self._loaded:
            tags = _ENTRY.unpack(entry)[0]
            if entry == _entry(model, tags):
                return model, Labels.of(model.code_labels_[:tags])
        return model, Labels()

    @property
    def taught(self) -> bool:
        """Whether the nodes may hold a lesson that no file does."""
        return False

    def described(self) -> Any:
        """The chip's own description of its nodes, as a model that has none, if it keeps one."""

    def _write(self, stamp: bytes) -> None:
        self._stamp = stamp

    def _read(self) -> bytes | None:
        return self._stamp


class StampedNames(Names):
    """Leaves the checksums on a board, for the next program."""

    def __init__(self, link: SerialLink) -> None:
        super().__init__()
        self._link = link

    @property
    def taught(self) -> bool:
        return self._link.hello().taught

    def _write(self, stamp: bytes) -> None:
        self._link.stamp(stamp)

    def _read(self) -> bytes | None:
        return self._link.hello().stamp


def _entry(model: Any, tags: int) -> bytes:
    labels = [str(label) for label in model.code_labels_[:tags].tolist()]
    content = np.array(model.input_range_, "<f8").tobytes() + ascii(labels).encode()
    return _ENTRY.pack(tags, zlib.crc32(content))


def with_placeholders(labels: Labels, tags: np.ndarray) -> Labels:
    """`labels`, with a name made up for each of `tags` that it lacks."""
    unnamed = np.setdiff1d(tags, labels.tags).tolist()
    if not unnamed:
        return labels
    by_tag = [*labels.by_tag.tolist(), *[None] * (max(unnamed) + 1 - len(labels))]
    for tag in unnamed:
        name = f"unnamed-{tag}"
        while name in by_tag:
            name += "'"
        by_tag[tag] = name
    reason = (
        "the chip has learned classes that this model has no label for"
        if len(labels)
        else "the chip's nodes did not grow from this model, whose scaling may not suit them"
    )
    names = ", ".join(by_tag[tag] for tag in unnamed)
    warnings.warn(f"{reason}; the classes are called {names}", stacklevel=2)
    return Labels.of(by_tag)
