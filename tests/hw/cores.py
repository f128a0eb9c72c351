"""The cores that the random campaigns run on. The mutation run plants faults in `COVERED`."""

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


# Every coverage bin must fill on each of these, in this many rounds.
COVERED_ROUNDS = 100
COVERED = {
    "tags": core(3, 4, (14,), 3, 4),
    "stacks": core(
        3, 3, (5, 2, 7), 3, 3, "stacks", fold=2, frac_bits=2, beta=0.3, dynamics="floating"
    ),
    "pruned": core(2, 5, (22,), 3, 4, prune=True),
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
    "pruned, deep": core(2, 8, (150,), 2, 2, prune=True, frac_bits=2, beta=0.5),
    "pruned, wide": core(2, 6, (70,), 3, 8, prune=True, dynamics="flying-minus", alpha=0.1),
}

RANDOM = {f"seed {seed}": random_spec(seed) for seed in range(10)} | {
    f"seed {seed}, pruned": random_spec(seed, prune=True) for seed in range(3)
}
