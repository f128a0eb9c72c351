from typing import Annotated

from artchip.cli.command import Result, columns, wrote
from artchip.cli.console import progress_bars
from artchip.cli.inputs import Tested
from artchip.cli.network import Network, Numbers, classifier, option, values
from artchip.cli.study import Study


def sweep(
    data: Tested,
    study: Study,
    numbers: Numbers,
    network: Network,
    vigilance: Annotated[str | None, option("LIST", "By default 0,0.7,0.8,0.9,0.95,0.98.")] = None,
    beta: Annotated[str | None, option("LIST", "By default 0.15,0.5,1.")] = None,
    dynamics: Annotated[str | None, option("LIST", "By default all five.")] = None,
) -> Result:
    """Tabulate and draw accuracy, nodes and time over vigilance, β and dynamics."""
    from artchip.report.figures import sweep_figure
    from artchip.workflows.parallel import Workers
    from artchip.workflows.sweep import sweep

    estimator = classifier(numbers, network)
    levels, rates = values("--vigilance", vigilance, float), values("--beta", beta, float)
    split = study.split("sweep", data, network.seed)
    with progress_bars() as progress:
        workers = Workers(study.jobs, study.scheduler, progress)
        results = sweep(
            estimator, split, levels, rates, values("--dynamics", dynamics, str), workers
        )
    files = study.write("sweep", results, sweep_figure(results))
    rows = results.to_dict("records")
    best = max(rows, key=lambda row: (row["accuracy"], -row["nodes"]))
    table = [["Dynamics", "Vigilance", "Beta", "Accuracy", "Nodes", "Fit, ms", "Predict, ms"]] + [
        [
            row["dynamics"],
            f"{row['vigilance']:g}",
            f"{row['beta']:g}",
            f"{row['accuracy']:.2%}",
            f"{row['nodes']:,}",
            f"{1000 * row['fit_seconds']:,.1f}",
            f"{1000 * row['predict_seconds']:,.1f}",
        ]
        for row in rows
    ]
    verdict = "Most accurate here: --dynamics {dynamics} --vigilance {vigilance:g} --beta {beta:g}"
    text = "\n".join([columns(table), verdict.format(**best), wrote(*files)])
    return Result(text, {"results": rows, "best": best, "files": files})
