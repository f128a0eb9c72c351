"""Fit the resource estimate's weights to synthesis: python -m bench.calibrate [BOARD ...]

Run it after the core's logic changes, and copy the weights into the family's `lut_costs`.
"""

import sys

import numpy as np
from scipy.optimize import nnls

from artchip.boards.board import board_names, find_board
from artchip.boards.sizing.estimate import Wrapping, estimate, logic_terms
from artchip.boards.sizing.shapes import for_family
from artchip.boards.synthesis import synthesise
from artchip.hw.core import Core
from artchip.hw.flash.layout import Layout, Region
from artchip.hw.flash.store import FlashStore
from artchip.hw.link.serial_core import SerialCore
from artchip.hw.link_protocol import DEFAULT_BAUD
from artchip.hw.spec import CoreSpec
from artchip.model.format import Format
from artchip.model.rules import Rules

PULL = 0.15
LIFELONG = {"dynamics": "lifelong", "choice": "difference"}


def core(features, lanes, nodes, bits=8, beta=1.0, classes=8, memory="tags", rules=None, **options):
    fmt = Format(features, bits, 0 if beta == 1 else 2, 0.001, beta)
    depths = (nodes // classes,) * classes if memory == "stacks" else (nodes,)
    rules = Rules(memory="stacks" if memory == "stacks" else "tags", **rules or {})
    return CoreSpec(fmt, rules, memory, depths, classes, lanes, **{"ports": "parts"} | options)


# Small, so that they synthesise quickly, and unlike, so that every term stands out in one.
LINKED = {
    "tiny": core(2, 1, 40, bits=4),
    "six bands": core(6, 4, 1024, classes=20, crossed_boxes=False),
    "folded": core(100, 1, 48, fold=50),
}
STORED = {"tiny": LINKED["tiny"], "wide": core(8, 1, 100)}
BARE = {
    "tiny": LINKED["tiny"],
    "many lanes": core(2, 6, 300, bits=6),
    "folded lanes": core(16, 2, 200, fold=2),
    "whole ports": core(16, 1, 60, fold=8, ports="whole"),
    "chain": core(40, 8, 64, fold=20, chains=1),
    "classify only": core(10, 1, 300, learning=False),
    "slow": core(4, 1, 300, beta=0.3, rules={"commit": "slow"}),
    "stacks": core(2, 1, 600, classes=20, memory="stacks"),
    "floating": core(2, 2, 200, rules={"dynamics": "floating"}),
    "deep clusterer": core(3, 1, 9000, classes=1, memory="none", rules={"dynamics": "fixed"}),
    "lifelong": core(20, 1, 64, fold=20, rules=LIFELONG),
    "lifelong, wider": core(8, 2, 256, fold=2, rules=LIFELONG),
    "lifelong, shallow": core(1, 8, 64, rules=LIFELONG),
    "pruned": core(3, 4, 600, prune=True, crossed_boxes=False),
}


def measure(spec, board, wrapping=Wrapping.LINK):
    design, store, hertz = Core(spec), None, board.clock_mhz * 1e6
    if wrapping == Wrapping.FLASH:
        design = store = FlashStore(design, Layout(spec, Region(0, 1 << 20), 1), clock_hz=hertz)
    if wrapping:
        design = SerialCore(design, clock_hz=hertz, baud=DEFAULT_BAUD, store=store)
    return synthesise(design, board).resources


def calibrate(board):
    family, terms = board.family, []
    for wrapping, cores in zip(Wrapping, (BARE, LINKED, STORED), strict=True):
        for name, spec in cores.items():
            if spec.prune and not family.lut_ram:
                continue
            spec = for_family(spec, family)
            actual, guess = measure(spec, board, wrapping), estimate(spec, family, wrapping)
            print(f"{board.name}, {name}: {actual}, estimated {guess}", flush=True)
            counts = logic_terms(spec, family, wrapping)
            terms.append({term: count / actual.luts for term, count in counts.items()})
    shares = np.array([list(row.values()) for row in terms])
    # There are as many terms as cores, so each weight is drawn gently towards its present value.
    present = np.array([family.lut_costs.get(term, 0) for term in terms[0]])
    pull = np.diag(PULL * shares.max(axis=0))
    costs, _ = nnls(np.vstack([shares, pull]), np.r_[np.ones(len(shares)), pull @ present])
    print({term: float(f"{cost:.3g}") for term, cost in zip(terms[0], costs, strict=True) if cost})
    print("Errors with these weights:", *(f"{error:+.0%}" for error in shares @ costs - 1))


if __name__ == "__main__":
    for name in sys.argv[1:] or board_names():
        calibrate(find_board(name))
