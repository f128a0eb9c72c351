from dataclasses import asdict
from typing import Annotated

from artchip.cli.command import Result, columns, wrote
from artchip.cli.console import progress_bars, say
from artchip.cli.inputs import Grouped
from artchip.cli.network import LearningOptions, NetworkOptions, option, params, values
from artchip.cli.study import Study


def compare(
    data: Grouped,
    study: Study,
    learning: LearningOptions,
    network: NetworkOptions,
    bits: Annotated[str | None, option("LIST", "By default 3,4,5,6,7,8,10,12.")] = None,
    frac_bits: Annotated[
        str | None, option("LIST", "By default 0,2,4, or 0 where β = 1 cannot use more.")
    ] = None,
    orders: Annotated[int, option("N", "Training orders to average.", min=2, max=1000)] = 5,
) -> Result:
    """Compare float with fixed point, and name the narrowest format that matches it."""
    import pandas as pd

    from artchip.report.figures import comparison_figure
    from artchip.workflows.compare import compare
    from artchip.workflows.parallel import Workers
    from artchip.workflows.recipe import classifier

    estimator = classifier(params(learning, network))
    widths = values("--bits", bits, int), values("--frac-bits", frac_bits, int)
    held = study.hold_out("compare", data, network.seed)
    with progress_bars() as progress:
        workers = Workers(study.jobs, study.scheduler, progress)
        found = compare(estimator, held.splits, *widths, orders, workers)
    for width, extra in found.too_wide:
        say(f"Left out {width} + {extra} bits, which is too wide for this many features.")
    rows = [found.reference, *found.formats]
    files = study.write("compare", pd.DataFrame(rows), comparison_figure(found))
    summary = {
        "vigilance": found.vigilance,
        "orders": orders,
        "float": asdict(found.reference),
        "formats": [asdict(row) for row in found.formats],
        "narrowest": found.narrowest and asdict(found.narrowest),
        "held_out": held.held,
        "files": files,
    }
    rule = "Under the lifelong rule" if found.lifelong else f"At vigilance {found.vigilance}"
    heading = f"{rule}, {held.folded_method}:"
    lines = heading, columns(found.table), found.verdict, wrote(*files)
    return Result("\n".join(lines), summary)
