"""The data that ships with artchip, and the benchmark workloads made from it."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

BUNDLE = Path(__file__).parent / "bundle"
PINES_SCENE = BUNDLE / "pines.tif"
PINES_LABELS = BUNDLE / "pines_labels.tif"
STATLOG_TRAIN = BUNDLE / "statlog_landsat_train.csv"
STATLOG_TEST = BUNDLE / "statlog_landsat_test.csv"
WATCH = BUNDLE / "watch.npz"

PINES_CLASSES = {
    1: "alfalfa",
    2: "corn no-till",
    3: "corn min-till",
    4: "corn",
    5: "grass pasture",
    6: "grass and trees",
    7: "mowed pasture",
    8: "windrowed hay",
    9: "oats",
    10: "soybean no-till",
    11: "soybean min-till",
    12: "soybean clean",
    13: "wheat",
    14: "woods",
    15: "buildings and drives",
    16: "stone and steel towers",
}


@dataclass(frozen=True)
class Workload:
    """A fixed split of 8-bit data, and the vigilance at which it is benchmarked."""

    name: str
    vigilance: float
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    @property
    def params(self) -> dict[str, object]:
        """The estimator's arguments: one pass over the unchanged codes, in the order given."""
        return {"vigilance": self.vigilance, "input_range": (0, 255), "shuffle": False}


@dataclass(frozen=True)
class Recording:
    """Sensor readings in time order, with a row for each time step."""

    channels: list[str]
    rate: float  # steps a second
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray  # who or what was recorded


def pines_scene() -> tuple[np.ndarray, np.ndarray]:
    """Indian Pines as pixels (height, width, band) and labels (height, width; 0 is unlabelled)."""
    import rasterio

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(PINES_SCENE) as scene, rasterio.open(PINES_LABELS) as labels:
            return np.moveaxis(scene.read(), 0, -1).copy(), labels.read(1)


def pines_split(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices of the `pines` workload's 5,000 training pixels, and of its test pixels."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(labels))
    return order[:5000], order[5000:]


def pines() -> Workload:
    pixels, labels = pines_scene()
    X, y = pixels.reshape(labels.size, -1), labels.ravel()
    train, test = pines_split(labels)
    return Workload("pines", 0.98, X[train], y[train], X[test], y[test])


def statlog() -> Workload:
    train, test = (
        np.loadtxt(path, dtype=str, delimiter=",", skiprows=1)
        for path in (STATLOG_TRAIN, STATLOG_TEST)
    )
    X_train, X_test = (rows[:, :-1].astype(np.uint8) for rows in (train, test))
    return Workload("statlog", 0.95, X_train, train[:, -1], X_test, test[:, -1])


def watch() -> Recording:
    """A smartwatch's six axes while ten wearers, the `groups`, do seven shoulder exercises."""
    channels = ["ax", "ay", "az", "wx", "wy", "wz"]
    with np.load(WATCH) as arrays:
        X = np.column_stack([arrays[name] for name in channels])
        return Recording(channels, 50, X, arrays["exercise"], arrays["subject"])
