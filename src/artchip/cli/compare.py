from dataclasses import asdict
from typing import Annotated

from artchip.cli.command import Result, columns, wrote
from artchip.cli.console import progress_bars, say
from artchip.cli.inputs import Tested
from artchip.cli.network import Learning, Network, classifier, option, values
from artchip.cli.study import Study


def compare(
    data: Tested,
    study: Study,
    learning: Learning,
    network: Network,
    bits: Annotated[str | None, option("LIST", "By default 3,4,5,6,7,8,10,12.")] = None,
    frac_bits: Annotated[str | None, option("LIST", "By default 0 if β is 1, else 0,2,4.")] = None,
    orders: Annotated[int, option("N", "Training orders to average.", min=2, max=1000)] = 5,
) -> Result:
    """Compare float with fixed point, and name the narrowest format that matches it."""
    import pandas as pd

    from artchip.report.figures import comparison_figure
    from artchip.workflows.compare import compare
    from artchip.workflows.parallel import Workers

    estimator = classifier(learning, network)
    widths = values("--bits", bits, int), values("--frac-bits", frac_bits, int)
    split = study.split("compare", data, network.seed)
    with progress_bars() as progress:
        workers = Workers(study.jobs, study.scheduler, progress)
        found = compare(estimator, split, *widths, orders, workers)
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
        "files": files,
    }
    lines = f"At vigilance {found.vigilance}:", columns(found.table), found.verdict, wrote(*files)
    return Result("\n".join(lines), summary)
