"""The lifelong core, routed: 256 nodes of six features on the ULX3S."""

import tempfile
from importlib.metadata import version
from pathlib import Path

from artchip import SupervisedART
from artchip.boards.build import build
from artchip.boards.plan import plan
from artchip.data.bundled import pines
from artchip.hw import timing
from artchip.sim.verify import verify
from bench.common import table

NODES, LANES, CLOCK_MHZ = 256, 32, 100


def run() -> str:
    data = pines()
    model = SupervisedART(dynamics="lifelong", capacity=NODES, input_range=(0, 255), shuffle=False)
    planned = plan(model.fit(data.X_train, data.y_train), "ulx3s", lanes=LANES, flash=False)
    with tempfile.TemporaryDirectory() as folder:
        routed = build(model, planned, Path(folder), CLOCK_MHZ).routed
    spec = planned.spec
    checked = verify(model, spec, data.X_train, data.y_train, data.X_test)
    if checked.mismatches:
        raise SystemExit(checked.first_difference)
    rows = [
        [name, f"{cycles.mean:.1f}", f"{routed.clock_mhz / cycles.mean:.2f} million"]
        for name, cycles in (("Classify", checked.classify), ("Learn, from empty", checked.learn))
    ]
    used, tools = routed.resources, [version(f"yowasp-{x}") for x in ("yosys", "nextpnr-ecp5")]
    alone = timing.classify_latency(spec, spec.rows), timing.learn_cycles(spec, spec.rows, 1)
    return f"""\
# The lifelong core

`python -m bench lifelong_chip` builds {NODES} nodes of the six bands of `pines` in {LANES} lanes
for the ULX3S-85F at speed grade 6, with the serial link and `--no-flash`, at placer seed 1.
The tools are Yosys {tools[0]} and nextpnr {tools[1]}.

It takes {used.luts:,} LUTs, {used.brams} block RAMs and {used.dsps} multipliers, and meets
{routed.clock_mhz:g} MHz post-route with an fmax of {routed.fmax_mhz:.1f} MHz. The tools took
{routed.seconds / 60:.0f} CPU-minutes. Rates are the core's: that clock over the cycles from
simulating its Verilog, which gave the model's results on the 5,000 training pixels and the 5,249
test pixels.

{table(("", "Cycles a sample", "Samples a second"), rows)}

A lone classification takes {alone[0]} cycles. A lone LEARN takes at most {alone[1]}, unless it is
the first of its class or the first after an edit.
"""
