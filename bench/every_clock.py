"""The cores that take a sample every clock, routed, beside their peers and the other cores."""

import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from artchip import SupervisedART, load
from artchip.boards.flow.harness import Design
from artchip.boards.synthesis import Routed, place_and_route
from artchip.cli.app import app
from artchip.data import bundled
from artchip.errors import CheckError
from artchip.hw.image import Image
from artchip.hw.sizing import size_core
from artchip.hw.verilog import CORE_MODULE, core_verilog
from artchip.sim.verify import Verification, verify
from bench.boards import TOOLS
from bench.common import PICTURES, table
from bench.trees import boosted

SCANNING_MHZ, VIDEO_MHZ, FROZEN_MHZ = 100, 150, 200
NODES, SPARE = 64, 8
LUTS = 1000, 1500, 3771, 10_000
# Bits, rounds, depth and rate: the best of their sizes on a quarter of the training rows.
TREES = (4, 2, 3, 0.6), (4, 7, 3, 0.6), (4, 15, 3, 0.3), (6, 23, 4, 0.3)


class Core(NamedTuple):
    model: SupervisedART
    routed: Routed
    checked: Verification
    accuracy: float

    @property
    def cycles(self) -> float:
        """Between results in a stream, which leaves out the first one's latency."""
        count = len(self.checked.classified.label)
        return (self.checked.classify.mean * count - self.checked.latency.mean) / (count - 1)

    @property
    def rate(self) -> float:
        """Millions of samples a second, at fmax."""
        return self.routed.fmax_mhz / self.cycles


def core(model: SupervisedART, data: bundled.Workload, mhz: float, **shape: object) -> Core:
    spec = size_core(model, **shape)
    design = Design(core_verilog(spec, Image.of(model, spec)), CORE_MODULE)
    checked = verify(model, spec, data.X_train[:1000], data.y_train[:1000], data.X_test)
    if checked.mismatches:
        raise CheckError(checked.first_difference)
    accuracy = model.score(data.X_test, data.y_test)
    return Core(model, place_and_route(design, "ulx3s", mhz), checked, accuracy)


def on_pines(mhz: float, params: dict[str, object], **shape: object) -> Core:
    data = bundled.pines()
    model = SupervisedART(capacity=NODES, choice="difference", **params)
    return core(model.fit(data.X_train, data.y_train), data, mhz, **shape)


BUDGETED = {"budget": NODES - SPARE}
KINDS = {
    "Scanning, 1 lane": lambda: on_pines(SCANNING_MHZ, BUDGETED, lanes=1),
    "Scanning, 4 lanes": lambda: on_pines(SCANNING_MHZ, BUDGETED, lanes=4),
    "Scanning, 16 lanes": lambda: on_pines(SCANNING_MHZ, BUDGETED, lanes=16),
    "Chained, 16 lanes": lambda: on_pines(SCANNING_MHZ, BUDGETED, lanes=16, fold=6, chains=4),
    "Pruned, 4 lanes": lambda: on_pines(SCANNING_MHZ, {"vigilance": 0.9}, lanes=4, prune=True),
    "Lifelong, 4 lanes": lambda: on_pines(SCANNING_MHZ, {"dynamics": "lifelong"}, lanes=4),
    "Parallel": lambda: on_pines(VIDEO_MHZ, BUDGETED, engine="parallel"),
    "Frozen, 4 bits": lambda: on_pines(FROZEN_MHZ, BUDGETED | {"bits": 4}, engine="frozen"),
}


def within(luts: int) -> SupervisedART:
    """What `train --luts` makes of `statlog`'s training rows."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        words = ["train", bundled.STATLOG_TRAIN, "--luts", luts, "-o", path]
        app(list(map(str, words)), standalone_mode=False)
        return load(path)


def frozen(luts: int) -> Core:
    return core(within(luts), bundled.statlog(), FROZEN_MHZ, engine="frozen")


def trees(shape: tuple) -> tuple[float, Routed]:
    design, accuracy = boosted(bundled.statlog(), *shape)
    return accuracy, place_and_route(design, "ulx3s", FROZEN_MHZ)


def draw(kinds: dict[str, Core], ours: list[Core], theirs: list[tuple[float, Routed]]) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    rates, accuracies = figure.subplots(1, 2)
    for name, one in kinds.items():
        point = one.routed.resources.luts, one.rate
        rates.plot(*point, "o", color="C0")
        rates.annotate(name, point, (6, -3), textcoords="offset points", fontsize=8)
    rates.set(title=f"pines, room for {NODES} nodes", ylabel="Million samples a second")
    rates.set(yscale="log", xlim=(1e3, 1e5))
    lines = {"artchip, frozen": [(x.accuracy, x.routed) for x in ours], "conifer": theirs}
    for name, line in lines.items():
        sizes, scores = zip(*((x.resources.luts, 100 * a) for a, x in line), strict=True)
        accuracies.plot(sizes, scores, "o-", label=name)
    accuracies.set(title="statlog, a sample every clock", ylabel="Test accuracy, %")
    accuracies.legend()
    for axes in rates, accuracies:
        axes.set(xscale="log", xlabel="LUTs")
        axes.grid(alpha=0.3)
    figure.savefig(PICTURES / "rates.png", dpi=100)


def figures(routed: Routed) -> list[str]:
    return [f"{routed.resources.luts:,}", f"{routed.flip_flops:,}", f"{routed.fmax_mhz:.1f}"]


def run() -> str:
    kinds = {name: make() for name, make in KINDS.items()}
    ours, theirs = [frozen(luts) for luts in LUTS], [trees(shape) for shape in TREES]
    draw(kinds, ours, theirs)
    sizes = ["LUTs", "Flip-flops", "fmax, MHz"]
    cores = [
        [
            name,
            *figures(one.routed),
            f"{one.cycles:.2f}",
            f"{one.rate:.1f}",
            f"{one.checked.latency.mean:.0f}",
            f"{one.checked.learn.mean:.0f}" if one.checked.learn else "",
        ]
        for name, one in kinds.items()
    ]
    peers = [
        [
            f"`train --luts {luts}`",
            f"{one.model.n_nodes_} nodes, {one.model.bits} bits",
            f"{one.accuracy:.1%}",
            *figures(one.routed),
        ]
        for luts, one in zip(LUTS, ours, strict=True)
    ] + [
        [
            "conifer",
            f"{rounds} rounds of depth {depth}, {bits} bits",
            f"{score:.1%}",
            *figures(routed),
        ]
        for (bits, rounds, depth, _), (score, routed) in zip(TREES, theirs, strict=True)
    ]
    peers.append(["BTHOWeN", "On a Xilinx part", "88.0%", "3,771 of six inputs", "", ""])
    speeds = ["Cycles a sample", "Million a second", "Latency, cycles", "Learn, cycles"]
    return f"""# A sample every clock

![Rate against LUTs for each kind of core, and accuracy beside conifer's](../img/rates.png)

## Each kind of core

Each has room for {NODES} nodes of the six bands of `pines`, and the `difference` choice. The frozen
one holds just the {NODES - SPARE} that were trained, and the others have 8 bits and learn. 1080p60
video is 148.5 million pixels a second.

{table(["Core", *sizes, *speeds], cores)}

- If the design need not learn, take a frozen core, and let `train --luts` make it small.
- To learn and keep up with a pixel clock, take a parallel one. Its logic grows with the nodes.
- Otherwise scan, and add lanes until the rate is enough. Nodes then cost only RAM.
- Pruning pays with [many more nodes](chip.md), and chains with [many more features](wide.md).

## Frozen cores beside trees

On `statlog`'s published split. Every design but BTHOWeN takes a sample each clock.

{table(["Design", "Shape", "Accuracy", *sizes], peers)}

Trees win at the small end, below our least core of about 700 LUTs for six classes, and are level
with us near 89%. They also need fewer flip-flops, and train in seconds. Each row is one fit, and
another seed moves ours by up to a point. Our rows include back-pressure, the winner, its distance
and `familiar`, while conifer's end at each class's score. Neither includes scaling the inputs.
BTHOWeN's figures are its authors' (github.com/ZSusskind/BTHOWeN), without its encoder; its input
bus allows at most 20 million samples a second.

## Method

`python -m bench every_clock`. Each design is routed alone, in a pin harness whose LUTs are counted,
for the ULX3S-85F at speed grade 6 and placer seed 1, with {TOOLS}.
Scanning cores were asked for {SCANNING_MHZ} MHz, the parallel one for {VIDEO_MHZ}, and the rest for
{FROZEN_MHZ}. Rates are fmax over the cycles from simulating the same Verilog, whose every result
equalled the model's.

The trees are scikit-learn's gradient boosting, through conifer {version("conifer")}'s VHDL and
GHDL, with 8-bit scores. Their shapes were chosen on training rows, and their accuracy comes from
simulating the Verilog that was routed.
"""
