"""The routed chip on `pines`: the ULX3S beside the NM500."""

from artchip.data.bundled import pines
from artchip.hw import timing
from artchip.sim.verify import Verification, verify
from bench.boards import TOOLS, Row, fitted, routed
from bench.common import table

# From NeuroMem's manual: classified and learned a second, and latency in µs, with 6 features.
NM500 = 0.76e6, 1.3e6, 1.31

BUILDS = {
    "`--fastest`": lambda: routed(fitted(), "ulx3s", fastest=True, flash=False),
}
FIGURES = ["Classified a second", "Learned a second", "Latency"]


def shown(classified: float, learned: float, latency: float) -> list[str]:
    return [f"{classified / 1e6:.2f} million", f"{learned / 1e6:.2f} million", f"{latency:.2f} µs"]


def simulated(row: Row) -> Verification:
    data = pines()
    run = verify(row.model, row.plan.spec, data.X_train, data.y_train, data.X_test)
    if run.mismatches:
        raise SystemExit(run.first_difference)
    return run


def on_pines(rows: dict[str, Row]) -> str:
    rates, cycles = [], []
    for name, row in rows.items():
        run, mhz = simulated(row), row.built.routed.clock_mhz
        figures = 1e6 * mhz / run.classify.mean, 1e6 * mhz / run.learn.mean, run.latency.mean / mhz
        rates.append([f"artchip, {name}", *shown(*figures)])
        counts = (f"{x.mean:.1f} ({x.worst})" for x in (run.classify, run.learn, run.latency))
        cycles.append([name, row.shape, f"{row.built.routed.resources.luts:,}", row.clock, *counts])
    header = ["Core", "Lanes, fold", "LUTs", "Clock (fmax), MHz", "Classify, cycles"]
    header += ["Learn, cycles", "Latency, cycles"]
    pruned = rows["`--fastest`"]
    spec = pruned.plan.spec
    return f"""`pines` has {pruned.model.n_nodes_:,} nodes of 6 features, with the exact `weber`
choice. Cycles come from simulating the core's Verilog: learning the 5,000 training pixels from
empty, and classifying the 5,249 test pixels with the model preloaded.

{table(["", *FIGURES], [*rates, ["NM500, with 576 neurons", *shown(*NM500)]])}

Brackets hold the worst case seen, which in a stream is the longest wait between two results. A
pruned core's cycles depend on the data. For any data, this one classifies within
{timing.classify_latency(spec, spec.rows)} cycles and learns within {timing.worst_cycles(spec):,};
the second bound has match tracking raise vigilance through every possible overlap.

{table(header, cycles)}"""


def run() -> str:
    rows = {name: make() for name, make in BUILDS.items()}
    return f"""# The chip

`python -m bench chip` builds the fastest core for the ULX3S-85F at speed grade 6, as
`artchip build` does, with the serial link and `--no-flash`, using
{TOOLS}.
Rates are the clock that the routed design meets, over the
core's cycles. The [serial link](boards.md) is far slower.

The NM500 is NeuroMem's learning chip, with another algorithm. Its figures are from its manual.

{on_pines(rows)}

## Where the chip loses

On `pines`, one core of a server running [our own model](model.md) classifies faster than this
core does. With few nodes, a [parallel or frozen core](every_clock.md) takes a sample every clock.
"""
