"""A scene at a size that suits a page, with what a model makes of it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from artchip.data.rows import Samples
from artchip.report.figures import BLANK, paint
from artchip.workflows.answers import Classifier, valid_pixels
from artchip.workflows.evaluate import saturation_ignored

_LONGEST_SIDE = 700
_UNFAMILIAR, _FAMILIAR = (192, 57, 43), (214, 219, 223)


@dataclass(frozen=True)
class Preview:
    pictures: dict[str, np.ndarray]
    bands: list[str]  # shown as red, green and blue
    unfamiliar: float  # their share of the valid pixels shown


def preview(samples: Samples, classifier: Classifier) -> Preview:
    """The scene, its labels, its class map and its unfamiliar pixels."""
    scene = samples.scene
    assert scene is not None
    grid, legend = scene.grid, classifier.legend
    step = -(-max(grid.height, grid.width) // _LONGEST_SIDE)
    shape = -(-grid.height // step), -(-grid.width // step)
    values, valid = scene.read(shape=shape)
    with saturation_ignored():
        answers = classifier.answer(valid_pixels(values, valid))
    shown = _shown_bands(scene.names)
    pictures = {"Scene": composite(values[shown], valid)}
    if samples.y is not None and samples.pixels is not None:
        truth = np.full(shape, -1)
        rows, columns = np.divmod(samples.pixels, grid.width)
        truth[rows // step, columns // step] = pd.Index(classifier.classes).get_indexer(samples.y)
        pictures["Labels"] = paint(truth, legend)
    index, strange = np.full(shape, -1), np.full((*shape, 3), BLANK, np.uint8)
    index[valid] = answers.place
    strange[valid] = np.where(answers.familiar[:, None], _FAMILIAR, _UNFAMILIAR)
    pictures |= {"Class map": paint(index, legend), "Unfamiliar pixels": strange}
    share = np.count_nonzero(~answers.familiar) / max(1, len(answers.place))
    return Preview(pictures, [scene.names[band] for band in shown], float(share))


def composite(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Three bands as a picture, each stretched from its 2nd to its 98th percentile."""
    picture = np.full((*valid.shape, 3), BLANK, np.uint8)
    if valid.any():
        pixels = valid_pixels(values, valid).astype(float)
        low, high = np.percentile(pixels, [2, 98], axis=0)
        picture[valid] = 255 * np.clip((pixels - low) / np.where(high > low, high - low, 1), 0, 1)
    return picture


def _shown_bands(names: list[str]) -> list[int]:
    """True colour where the names allow. Otherwise Landsat TM's usual infrared, red and green."""
    named = [
        [n for n, name in enumerate(names) if re.search(rf"\b{colour}\b", name.lower())]
        for colour in ("red", "green", "blue")
    ]
    if all(named):
        return [found[0] for found in named]
    return [3, 2, 1] if len(names) > 3 else [band % len(names) for band in range(3)]
