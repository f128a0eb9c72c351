"""The cores that the random campaigns run on. The mutation run plants faults in `COVERED`."""

from dataclasses import replace

from artchip.hw.spec import CoreSpec
from artchip.model.format import Format
from artchip.model.rules import Rules
from artchip.sim.stimulus import random_spec


def core(features, bits, depths, classes, lanes, memory="tags", *, frac_bits=0, beta=1, **options):
    """A spec from few words. `options` are fields of `Rules` or of `CoreSpec`."""
    rules = {
        name: options.pop(name) for name in ("dynamics", "commit", "choice") if name in options
    }
    fmt = Format(features, bits, frac_bits, options.pop("alpha", 0.001), beta)
    rules = Rules(memory="stacks" if memory == "stacks" else "tags", **rules)
    options.setdefault("crossed_boxes", not options.get("prune"))
    return CoreSpec(fmt, rules, memory, depths, classes, lanes, **options)


def lifelong(features, bits, capacity, classes, lanes, *, unfamiliar=0.3, **options):
    options = {"frac_bits": 2, "alpha": 0.125} | options
    rules = {"dynamics": "lifelong", "choice": "difference"}
    spec = core(features, bits, (capacity,), classes, lanes, **rules, **options)
    return replace(spec, format=replace(spec.format, unfamiliar=unfamiliar))


# Every coverage bin must fill on each of these, in this many rounds.
COVERED_ROUNDS = 60
COVERED = {
    "tags": core(3, 4, (14,), 3, 4),
    # With 8-bit weights and an odd β_q, a learning step can end in any fraction, a half included.
    "stacks": core(
        3, 6, (5, 2, 7), 3, 3, "stacks", fold=2, frac_bits=2, beta=0.3, dynamics="floating"
    ),
    "parts": core(
        5, 3, (7,), 3, 2, fold=3, ports="parts", beta=0.5, commit="slow", dynamics="flying-minus"
    ),
    "chains": core(7, 2, (11,), 3, 4, fold=4, ports="parts", chains=2, choice="difference"),
    "pruned": core(2, 5, (22,), 3, 4, prune=True),
    "lifelong": lifelong(3, 3, 7, 3, 2, fold=2, ports="parts"),
}

CORNERS = {
    "one of everything": core(1, 1, (1,), 1, 1, ram_registers=False, queue=1),
    "one of everything, pruned": core(1, 1, (1,), 1, 1, prune=True),
    "widest format": core(2, 16, (3, 6), 2, 2, "stacks", frac_bits=8, beta=0.004, commit="slow"),
    "binary": core(9, 1, (20,), 2, 2, fold=4, dynamics="free", choice="difference"),
    "more lanes than nodes": core(2, 3, (5,), 4, 7, dynamics="flying-minus", alpha=1),
    "own stack only": core(2, 4, (4, 1, 8, 3), 4, 2, "stacks", dynamics="fixed"),
    "clusterer": core(2, 8, (16,), 1, 4, "none", dynamics="fixed", fold=2),
    "map field": core(2, 4, (11,), 5, 2, "map"),
    "classifier alone": core(3, 5, (3, 4, 2), 3, 2, "stacks", learning=False, fold=3),
    "classifier alone, pruned": core(2, 6, (19,), 3, 3, learning=False, prune=True),
    "long chain": core(11, 3, (9, 4), 2, 6, "stacks", fold=8, chains=1, dynamics="free"),
    "parts of one bit": core(9, 1, (3, 4), 2, 1, "stacks", fold=9, ports="parts", queue=1),
    "parts that are all padding": core(5, 4, (6,), 2, 3, fold=4, ports="parts", frac_bits=1),
    "classifier alone, in parts": core(4, 4, (9,), 3, 2, fold=2, ports="parts", learning=False),
    "parallel": core(2, 4, (9,), 3, 9, engine="parallel"),
    "parallel, two banks": core(
        2, 4, (19,), 3, 19, engine="parallel", choice="difference", alpha=0.2
    ),
    "parallel, pivots": core(
        3, 3, (5,), 2, 5, engine="parallel", dynamics="floating", choice="difference", beta=0.5
    ),
    "lifelong, one lane": lifelong(3, 2, 5, 2, 1, fold=3, ram_registers=False, frac_bits=0),
    "lifelong, more classes than nodes": lifelong(1, 4, 2, 5, 2, alpha=0.5),
    "lifelong, LUT RAM": lifelong(2, 8, 21, 4, 8, unfamiliar=0.05),
    "lifelong, deep": lifelong(3, 4, 70, 3, 8, fold=2),
    "pruned, deep": core(2, 8, (150,), 2, 2, prune=True, frac_bits=2, beta=0.5),
    "pruned, wide": core(2, 6, (70,), 3, 8, prune=True, dynamics="flying-minus", alpha=0.1),
}

RANDOM = {f"seed {seed}": random_spec(seed) for seed in range(10)} | {
    f"seed {seed}, pruned": random_spec(seed, prune=True) for seed in range(3)
}
