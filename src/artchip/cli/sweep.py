from typing import Annotated

from artchip.cli.command import Result, columns, wrote
from artchip.cli.console import progress_bars
from artchip.cli.inputs import Grouped
from artchip.cli.network import FormatOptions, NetworkOptions, option, params, values
from artchip.cli.study import Study


def sweep(
    data: Grouped,
    study: Study,
    numbers: FormatOptions,
    network: NetworkOptions,
    vigilance: Annotated[str | None, option("LIST", "By default 0,0.7,0.8,0.9,0.95,0.98.")] = None,
    beta: Annotated[str | None, option("LIST", "By default 0.15,0.5,1.")] = None,
    dynamics: Annotated[
        str | None, option("LIST", "By default the thesis' five. Add lifelong here.")
    ] = None,
) -> Result:
    """Tabulate and draw accuracy, nodes and time over vigilance, β and dynamics."""
    from artchip.report.figures import sweep_figure
    from artchip.workflows.parallel import Workers
    from artchip.workflows.recipe import classifier
    from artchip.workflows.sweep import sweep

    estimator = classifier(params(numbers, network))
    levels, rates = values("--vigilance", vigilance, float), values("--beta", beta, float)
    held = study.hold_out("sweep", data, network.seed)
    with progress_bars() as progress:
        workers = Workers(study.jobs, study.scheduler, progress)
        results = sweep(
            estimator, held.splits, levels, rates, values("--dynamics", dynamics, str), workers
        )
    files = study.write("sweep", results, sweep_figure(results))
    rows = results.astype(object).where(results.notna(), None).to_dict("records")
    best, expected = rows[results.attrs["best"]], results.attrs["best_accuracy"]
    table = [["Dynamics", "Vigilance", "Beta", "Accuracy", "Nodes", "Fit, ms", "Predict, ms"]] + [
        [
            row["dynamics"],
            *("-" if row[name] is None else f"{row[name]:g}" for name in ("vigilance", "beta")),
            f"{row['accuracy']:.2%}"
            + ("" if row["spread"] is None else f" ± {100 * row['spread']:5.2f}"),
            f"{row['nodes']:,}",
            f"{1000 * row['fit_seconds']:,.1f}",
            f"{1000 * row['predict_seconds']:,.1f}",
        ]
        for row in rows
    ]
    given = [f"--{name} {best[name]:g}" for name in ("vigilance", "beta") if best[name] is not None]
    lines = [
        f"Accuracy {held.folded_method}:",
        columns(table),
        " ".join(["Most accurate here: --dynamics", best["dynamics"], *given]),
        f"Choosing so scores {expected:.2%} on rows that had no part in the choice.",
        wrote(*files),
    ]
    summary = {"results": rows, "best": best, "best_accuracy": expected, "held_out": held.held}
    return Result("\n".join(lines), summary | {"files": files})
