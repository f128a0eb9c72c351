"""Samples like those that a model was trained on, made from its nodes alone."""

import numpy as np

from artchip.hw.image import Image


def near_nodes(image: Image, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Samples in or just outside random nodes' boxes, and those nodes' classes."""
    fmt, rng = image.spec.format, np.random.default_rng(seed)
    top = (1 << fmt.bits) - 1
    if not len(image.labels):
        return rng.integers(top + 1, size=(count, fmt.features)), np.zeros(count, np.int64)
    nodes = rng.integers(len(image.labels), size=count)
    lower, upper = np.split(image.weights[nodes].astype(np.int64), 2, axis=1)
    inside = lower + rng.random(lower.shape) * (fmt.one - upper - lower)
    # Up to the whole slack that vigilance leaves, so that some pass it and some do not.
    slack = (fmt.input_norm - image.threshold) / fmt.features * rng.random((count, 1))
    samples = (inside + slack * rng.uniform(-2, 2, lower.shape)) / (1 << fmt.frac_bits)
    return np.clip(np.rint(samples), 0, top).astype(np.int64), image.labels[nodes]
