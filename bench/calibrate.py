"""Fit the resource estimate's weights to synthesis: python -m bench.calibrate [BOARD ...]

Run it after the core's logic changes, and copy the weights into the family's `lut_costs`.
"""

import sys

import numpy as np
from scipy.optimize import nnls

from artchip.boards.board import board_names, find_board
from artchip.boards.sizing.estimate import estimate, logic_terms
from artchip.boards.sizing.shapes import for_family
from artchip.boards.synthesis import synthesise
from artchip.hw.link.serial_core import SerialCore
from artchip.hw.link_protocol import DEFAULT_BAUD
from artchip.hw.spec import CoreSpec
from artchip.model.format import Format
from artchip.model.rules import Rules


def core(features, lanes, nodes, bits=8, beta=1.0, classes=8, memory="tags", rules=None, **options):
    fmt = Format(features, bits, 0 if beta == 1 else 2, 0.001, beta)
    depths = (nodes // classes,) * classes if memory == "stacks" else (nodes,)
    return CoreSpec(fmt, Rules(**rules or {}), memory, depths, classes, lanes, **options)


# Small, so that they synthesise quickly, and unlike, so that every term stands out in one.
CORES = {
    "tiny": core(2, 1, 40, bits=4),
    "six bands": core(6, 4, 1024, classes=20, crossed_boxes=False),
    "many lanes": core(2, 8, 300, bits=6),
    "folded": core(36, 1, 150, fold=9),
    "folded lanes": core(16, 3, 200, fold=4),
    "classify only": core(10, 2, 300, learning=False),
    "slow": core(6, 2, 300, beta=0.3, rules={"commit": "slow"}),
    "stacks": core(4, 2, 600, classes=20, memory="stacks"),
    "wide": core(6, 1, 400, bits=16),
    "difference": core(4, 4, 500, rules={"choice": "difference"}),
    "floating": core(4, 2, 200, rules={"dynamics": "floating"}),
    "deep clusterer": core(3, 1, 5000, classes=1, memory="none", rules={"dynamics": "fixed"}),
    "pruned": core(3, 8, 600, prune=True, crossed_boxes=False),
}


def measure(spec, board):
    chip = SerialCore(spec, None, clock_hz=board.clock_mhz * 1e6, baud=DEFAULT_BAUD)
    return synthesise(chip, board).resources


def calibrate(board):
    family, terms = board.family, []
    for name, spec in CORES.items():
        if spec.prune and not family.lut_ram:
            continue
        spec = for_family(spec, family)
        actual, guess = measure(spec, board), estimate(spec, family)
        print(f"{board.name}, {name}: {actual}, estimated {guess}", flush=True)
        terms.append({term: n / actual.luts for term, n in logic_terms(spec, family).items()})
    shares = np.array([list(row.values()) for row in terms])
    costs, _ = nnls(shares, np.ones(len(shares)))
    print({term: float(f"{cost:.3g}") for term, cost in zip(terms[0], costs, strict=True)})
    print("Errors with these weights:", *(f"{error:+.0%}" for error in shares @ costs - 1))


if __name__ == "__main__":
    for name in sys.argv[1:] or board_names():
        calibrate(find_board(name))
