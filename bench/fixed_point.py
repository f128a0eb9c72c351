"""What 8-bit fixed point loses against float, at the thesis' five settings."""

from artchip import SupervisedART
from artchip.data.bundled import pines, statlog
from artchip.workflows.compare import Comparison, compare
from artchip.workflows.evaluate import Split
from artchip.workflows.parallel import Workers
from bench.common import table
from bench.thesis_trials import SETTINGS

ORDERS, MANY_ORDERS = 10, 100


def gap(study: Comparison) -> str:
    points = 100 * (study.formats[0].accuracy - study.reference.accuracy)
    return f"{points:+.2f}"


def run() -> str:
    rows = []
    for workload in pines(), statlog():
        split = Split.of(workload)
        for vigilance, beta in SETTINGS:
            model = SupervisedART(vigilance, beta, input_range=(0, 255))
            default = model.fit(split.X_train, split.y_train).format_
            few, many = (
                compare(model, split, [default.bits], [default.frac_bits], orders, Workers(1))
                for orders in (ORDERS, MANY_ORDERS)
            )
            real, (fixed,) = few.reference, few.formats
            rows.append(
                (
                    f"`{workload.name}`",
                    f"{vigilance:.2f}, {beta:.2f}",
                    *(f"{one.accuracy:.2%} ± {100 * one.spread:.2f}" for one in (real, fixed)),
                    f"{real.nodes:,.0f} / {fixed.nodes:,.0f}",
                    gap(few),
                    gap(many),
                )
            )
    header = "Data", "ρ, β", "Float", "Fixed point", "Nodes", "Gap", f"Gap, {MANY_ORDERS} orders"
    return f"""\
# Fixed point against float

Test accuracy under `flying`, as the mean and standard deviation of {ORDERS} training orders
that both arithmetics share. Fixed point has the default {fixed.name}. Gaps are in points.
One early rounding changes the rest of a run, so much of a gap
over {ORDERS} orders is chance; the last column repeats it over {MANY_ORDERS}. Nodes are float's
/ fixed point's.

{table(header, rows)}"""
