"""Recordings for the tests, and the front end's definition in plain Python."""

import numpy as np
import pandas as pd
from scipy.linalg import hadamard

# Walsh functions in the order of their changes of sign.
WALSH = sorted(hadamard(16).tolist(), key=lambda row: np.count_nonzero(np.diff(row)))


def log(value):
    digits = f"{value:b}"
    return (len(digits) - 1) * 64 + int(digits[1:7].ljust(6, "0"), 2)


def statistic(name, x):
    plain = {"sum": sum(x), "magnitude": sum(map(abs, x)), "min": min(x), "max": max(x)}
    plain["range"] = log(max(x) - min(x))
    if name in plain:
        return plain[name]
    number = int(name.removeprefix("band").removeprefix("octave"))
    signs = WALSH[number] if "band" in name else [1] * (number // 2) + [-1] * (number // 2)
    blocks = zip(*[iter(x)] * len(signs), strict=False)
    return log(sum(abs(sum(a * b for a, b in zip(signs, one, strict=True))) for one in blocks))


def machines(kinds=("hum", "whine", "rattle"), units=3, steps=400, seed=0):
    """Each of some units makes each kind of noise, on two channels."""
    rng, time, takes = np.random.default_rng(seed), np.arange(steps), []
    pitches = {"hum": 0.03, "whine": 0.2, "rattle": 0.45, "knock": 0.1}
    for unit in range(units):
        for kind in kinds:
            wave = np.sin(2 * np.pi * pitches[kind] * time) * rng.uniform(800, 1200)
            x, y = np.rint(np.outer([1, 0.25], wave) + rng.normal(0, 60, (2, steps))).astype(int)
            takes.append(pd.DataFrame({"x": x, "y": y, "unit": unit, "state": kind}))
    return pd.concat(takes, ignore_index=True)
