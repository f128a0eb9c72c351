"""The thesis' chip argument: what one module saves over Fuzzy ARTMAP's map field and ART_b."""

import math
import re
import sys
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from artchip.boards.flow.harness import Design
from artchip.boards.synthesis import place_and_route
from artchip.errors import CheckError
from artchip.hw import messages
from artchip.hw.baseline.artmap import ArtMap
from artchip.hw.baseline.map_field import MAP_DELAY
from artchip.hw.commands import Op
from artchip.hw.core import Core
from artchip.hw.spec import CoreSpec
from artchip.hw.verilog import CORE_MODULE, FlatPorts, to_verilog
from artchip.model.format import Format
from artchip.model.rules import Rules
from artchip.sim.device import SimulatedCore
from artchip.sim.reference import Reference, differing
from bench.common import table

TAGS, STACKS, MAP, BOTH = "ART-I, tags", "ART-II, stacks", "Map field", "Map field and ART_b"
MEMORIES = {TAGS: "tags", STACKS: "stacks", MAP: "map", BOTH: "map"}
SIZES = (256, 4), (1024, 16), (4096, 16), (4096, 64)  # nodes, classes
THESIS = 1252, 13, 6  # nodes, classes, bands
FEATURES, LANES, PROBES, CLOCK_MHZ = 2, 2, 500, 125
MUCH = 0.25  # the saving that we would call much cheaper

_ARRAY = re.compile(r"\breg\s+(?:\[(\d+):0\] )?\S+ \[0:(\d+)\];")


@dataclass(frozen=True)
class Cost:
    bits: int
    brams: int
    luts: int
    mhz: float
    learn: float
    classify: float


def build(design: str, nodes: int, classes: int, features: int = FEATURES) -> tuple[CoreSpec, str]:
    stacked = design == STACKS
    spec = CoreSpec(
        Format(features, bits=8, frac_bits=0, alpha=0.001, beta=1.0),
        Rules(memory="stacks" if stacked else "tags"),
        MEMORIES[design],
        depths=(nodes // classes,) * classes if stacked else (nodes,),
        classes=classes,
        lanes=LANES,
        crossed_boxes=False,
    )
    return spec, to_verilog(FlatPorts((ArtMap if design == BOTH else Core)(spec)), CORE_MODULE)


def memory_bits(verilog: str) -> int:
    return sum((int(top or 0) + 1) * (int(last) + 1) for top, last in _ARRAY.findall(verilog))


def cycles(spec: CoreSpec, verilog: str) -> list[float]:
    """Learn a chequerboard with a square for each class, then classify; cycles a sample of each."""
    rng, side = np.random.default_rng(0), math.isqrt(spec.classes)
    lessons, probes = (rng.integers(256, size=(n, FEATURES)) for n in (2 * spec.capacity, PROBES))
    labels = lessons * side // 256 @ [side, 1]
    # Boxes of this size fill most of the memory.
    vigilance = spec.format.threshold(1 - 1 / math.sqrt(spec.capacity))
    steps = (
        messages.set_threshold(spec, Op.SET_VIGILANCE, vigilance),
        messages.learn(spec, lessons, labels),
        messages.classify(spec, probes),
    )
    model, means = Reference(spec), []
    with closing(SimulatedCore(spec, verilog=verilog)) as core:
        for commands in steps:
            if len(differing(commands, model.run(commands), core.run(commands))):
                raise CheckError(f"this core differs from the model: {spec}")
            means.append(core.cycles / len(commands))
    return means[1:]


def measure(design: str, nodes: int, classes: int) -> Cost:
    spec, verilog = build(design, nodes, classes)
    routed = place_and_route(Design(verilog, CORE_MODULE), "ulx3s", CLOCK_MHZ)
    used = routed.resources
    cost = Cost(
        memory_bits(verilog), used.brams, used.luts, routed.fmax_mhz, *cycles(spec, verilog)
    )
    print(design, nodes, classes, cost, file=sys.stderr, flush=True)
    return cost


Costs = dict[tuple[int, int], dict[str, Cost]]


def savings(costs: Costs, design: str, baseline: str, what: str) -> list[float]:
    return [1 - getattr(x[design], what) / getattr(x[baseline], what) for x in costs.values()]


def span(shares: list[float]) -> str:
    low, high = (f"{round(100 * end(shares))}%".replace("-", "−") for end in (min, max))
    return low if low == high else f"{low} to {high}"


def cost_table(costs: Costs) -> str:
    header = ["Nodes", "Classes", "Design", "Memory bits", "Block RAMs", "LUTs", "MHz"]
    rows = [
        [
            *(f"{count:,}" for count in size),
            design,
            *(f"{count:,.0f}" for count in (x.bits, x.brams, x.luts, x.mhz)),
            *(f"{mean:,.1f}" for mean in (x.learn, x.classify)),
        ]
        for size, designs in costs.items()
        for design, x in designs.items()
    ]
    return table([*header, "Cycles to learn", "Cycles to classify"], rows)


def saving_table(costs: Costs) -> str:
    rows = [
        [design, baseline]
        + [span(savings(costs, design, baseline, what)) for what in ("bits", "brams", "luts")]
        + [span(savings(costs, design, baseline, what)) for what in ("learn", "classify")]
        for design in (TAGS, STACKS)
        for baseline in (MAP, BOTH)
    ]
    header = ["Saved by", "Against", "Memory bits", "Block RAMs", "LUTs"]
    return table([*header, "Cycles to learn", "Cycles to classify"], rows)


def bits_at_thesis_size() -> list[int]:
    """The memory of ART-I, and of the whole of Fuzzy ARTMAP."""
    return [memory_bits(build(design, *THESIS)[1]) for design in (TAGS, BOTH)]


def conclusion(costs: Costs) -> str:
    bits, luts = (savings(costs, TAGS, BOTH, what) for what in ("bits", "luts"))
    nodes, classes = list(costs)[int(np.argmax(bits))]
    both = sum(min(pair) >= MUCH for pair in zip(bits, luts, strict=True))
    tags, artmap = bits_at_thesis_size()
    return f"""Against a map field alone, which is all that class labels need, tags save \
{span(savings(costs, TAGS, MAP, "bits"))} of the memory bits and \
{span(savings(costs, TAGS, MAP, "luts"))} of the LUTs. Against the whole of Fuzzy ARTMAP they save \
{span(bits)} of the bits and {span(luts)} of the LUTs. If "much cheaper" means {MUCH:.0%} less of \
both, the claim holds at {both} of these {len(costs)} sizes. Stacks drop the tags but add a count \
for each class, and save {span(savings(costs, STACKS, TAGS, "bits"))} of the bits and \
{span(savings(costs, STACKS, TAGS, "luts"))} of the LUTs against tags.

The memory saved grows with the classes, and is largest at {nodes:,} nodes and {classes} classes. \
This small datapath flatters the single module: more features or lanes enlarge all four designs \
alike. At the thesis' own size, {THESIS[0]:,} nodes of {THESIS[2]} bands and {THESIS[1]} classes, \
tags take {tags:,} bits and Fuzzy ARTMAP {artmap:,}, a saving of \
{span([1 - tags / artmap])}."""


def run() -> str:
    costs = {size: {design: measure(design, *size) for design in MEMORIES} for size in SIZES}
    return f"""# One module against a map field

The thesis argues that one module makes a much cheaper chip than Fuzzy ARTMAP. These four learning \
cores are built from the same components, each with {LANES} lanes and {FEATURES} features of 8 bits.

{cost_table(costs)}

{saving_table(costs)}

A negative saving is a cost. {conclusion(costs)}

Method: `python -m bench map_field`. The map field is one RAM of nodes × classes bits, read once a \
scan. ART_b has one lane of one-bit weights and no multiplier, and works while \
ART_a scans. Memory bits are those of every array in the Verilog. Block RAMs, LUTs and clock are \
post-route on an ECP5-85F of speed grade 6, aiming at {CLOCK_MHZ} MHz, with one placer seed, so \
small differences in clock mean nothing. The clock is not counted as a saving, since it depends on \
how deeply the map field's lookup is pipelined, here in {MAP_DELAY} stages. LUTs include the same \
pin harness for all. Cycles are simulated means for samples sent back to back: twice as many as \
there are nodes are learned from a chequerboard of classes, then {PROBES} are classified, and \
every result is checked against the model. Stacks are of equal depth.
"""
