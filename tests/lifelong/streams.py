"""Lessons and nodes that reach every branch of the rule."""

import numpy as np

from artchip.model.lifelong.state import MOST, Fields
from artchip.model.rules import Rules

RULES = Rules("lifelong", choice="difference")


def stream(rng, features, bits, classes, rows):
    """Overlapping classes: some in runs, some rare, some mislabelled."""
    tags = np.repeat(rng.zipf(1.5, rows) % classes, rng.choice([1, 1, 1, 9], rows))[:rows]
    centres = rng.random((classes, features))
    places = (centres[tags] + rng.normal(0, 0.15, (rows, features))).clip(0, 1)
    noisy = np.where(rng.random(rows) < 0.1, rng.integers(classes, size=rows), tags)
    return np.rint(places * (2**bits - 1)).astype(int), noisy


def aged_nodes(rng, fmt, classes, count):
    """Weights, tags and states: boxes, some crossed, of ages just short of each change of pace."""
    samples, tags = stream(rng, fmt.features, fmt.bits, classes, count)
    points = np.hstack([samples << fmt.frac_bits, fmt.one - (samples << fmt.frac_bits)])
    weights = (points + rng.integers(-2, 2, points.shape) * fmt.one // 16).clip(0, fmt.one)
    ages = rng.choice([0, 3, 15, 63, 250, 1020, 2040], count).tolist()
    states = [Fields(age, *(int(rng.integers(most + 1)) for most in MOST[1:])) for age in ages]
    return weights, tags, states
