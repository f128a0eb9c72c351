"""Score a finished model, or the chip that holds it, on labelled data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from artchip.data.samples import Samples
from artchip.wording import listing
from artchip.workflows.answers import Classifier
from artchip.workflows.classify import classify_scene
from artchip.workflows.evaluate import Score
from artchip.workflows.parallel import Workers

if TYPE_CHECKING:
    from artchip.data.scenes.grid import Grid

_EQUAL_AREA = "EPSG:6933"


@dataclass(frozen=True)
class Assessment:
    classifier: Classifier
    samples: Samples
    score: Score
    unfamiliar: float  # their share of the samples
    pixels: dict[Any, int] | None = None  # of each class, in the map of the whole scene
    pixel_m2: float | None = None  # None where the scene does not say

    @property
    def by_class(self) -> dict[Any, dict[str, Any]]:
        measures = self.score.by_class
        if self.pixels is not None:
            for label, own in measures.items():
                pixels = self.pixels.get(label, 0)
                own |= {"pixels": pixels, "area_m2": self.pixel_m2 and pixels * self.pixel_m2}
        return measures

    @property
    def notes(self) -> list[str]:
        known = set(self.classifier.classes.tolist())
        new = [label for label in self.samples.classes if label not in known]
        return [f"The model has no class {listing(new)}, so it is wrong there."] if new else []


def assess(classifier: Classifier, samples: Samples, workers: Workers) -> Assessment:
    answers = classifier.answer(samples.X)
    score = Score.of(samples.labels, classifier.classes[answers.place], classifier.classes)
    unfamiliar = float(np.mean(~answers.familiar))
    if samples.scene is None:
        return Assessment(classifier, samples, score, unfamiliar)
    counts = classify_scene(classifier, samples.scene, None, workers).counts
    pixels = dict(zip(classifier.classes.tolist(), counts.tolist(), strict=True))
    return Assessment(classifier, samples, score, unfamiliar, pixels, _area(samples.scene.grid))


def _area(grid: "Grid") -> float | None:
    """A pixel's area in square metres: its mean, where that changes with latitude."""
    import shapely
    from rasterio import warp

    if not (grid.crs and grid.located and (grid.crs.is_projected or grid.crs.is_geographic)):
        return None
    if grid.crs.is_projected and grid.crs.to_dict().get("proj") != "merc":
        return float(abs(grid.transform.determinant) * grid.crs.linear_units_factor[1] ** 2)
    outline = np.transpose(warp.transform(grid.crs, _EQUAL_AREA, *grid.corners[:2]))
    return float(shapely.Polygon(outline).area / (grid.height * grid.width))
