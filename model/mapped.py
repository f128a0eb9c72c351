"""Fuzzy ARTMAP's ART_a, with the map field that links its nodes to ART_b's."""

from typing import Any, Self

import numpy as np

from artchip.errors import InputError
from artchip.model.kernels import variants
from artchip.model.network import Network, Taught
from artchip.model.rules import FLOAT_EPSILON
from artchip.progress import Progress, silent


class MappedNetwork(Network):
    """Its targets are tags or, if it is `graded`, rows of memberships. Its field is by place."""

    def linked(self, map_vigilance: float, graded: bool) -> Self:
        self.map_vigilance, self.graded = map_vigilance, graded
        self._field = np.zeros((0, 0), float if graded else np.uint8)
        return self

    def links(self, columns: int = 0) -> np.ndarray:
        """The map field, as (node, ART_b node). Nodes have no link to a later ART_b node."""
        field = self._field[: len(self), : columns or None]
        return np.pad(field, [(0, 0), (0, max(0, columns - field.shape[1]))])

    def memberships(self, places: np.ndarray) -> np.ndarray:
        links = self._field[places]
        return links / links.sum(axis=1, keepdims=True)

    def extras(self) -> dict[str, Any]:
        return {"map_field": self.links()} if self.graded else {}

    def holding(self, weights: Any, tags: Any, radius: Any = None, **extras: Any) -> Self:
        """Without a `map_field`, each node is linked to its tag alone."""
        super().holding(weights, tags, radius)
        links, tags = extras.get("map_field"), self.nodes()[1]
        if links is None or not self.graded or not len(tags):
            links = tags[:, None] == np.arange(tags.max(initial=-1) + 1)
        elif not (
            len(links) == len(tags)
            and links.any(axis=1).all()
            and 0 <= links.min() <= links.max() <= 1 + 1e-4
        ):
            raise InputError("map_field needs a row of links from 0 to 1 for each node")
        self._field = links.astype(self._field.dtype)
        return self

    def learn(
        self,
        samples: np.ndarray,
        targets: np.ndarray,
        threshold: float,
        progress: Progress = silent,
    ) -> Taught:
        tags = np.require(targets.argmax(axis=1) if self.graded else targets, np.int64, ["C", "W"])
        columns = targets.shape[1] if self.graded else tags.max(initial=0) + 1
        least, map_least = float(threshold), float(self.map_vigilance * (1 - FLOAT_EPSILON))

        def arguments(chunk: slice) -> tuple[Any, ...]:
            short = np.subtract((len(self.bank.codes), columns), self._field.shape)
            if short.max() > 0 or not self._field.flags.writeable:
                self._field = np.pad(self._field, [(0, max(more, 0)) for more in short])
            outputs = targets[chunk] if self.graded else tags[chunk, None] == np.arange(columns)
            outputs = np.require(outputs, self._field.dtype, ["C", "W"])
            return least, tags[chunk], outputs, self._field, map_least

        return self.run(variants.learn_mapped, samples, arguments, progress)
