from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from artchip.cli.command import Result, wrote
from artchip.cli.console import progress_bars, say
from artchip.cli.inputs import Tested, save_model
from artchip.cli.network import Learning, Network, Numbers, classifier, option
from artchip.cli.options import Jobs, OutputModel, protect
from artchip.errors import InputError

if TYPE_CHECKING:
    from artchip.data.samples import Samples
    from artchip.workflows.training import Training


def train(
    data: Tested,
    output: OutputModel,
    learning: Learning,
    numbers: Numbers,
    network: Network,
    report: Annotated[
        Path | None, typer.Option(metavar="HTML", help="Also write a report.", dir_okay=False)
    ] = None,
    board: Annotated[
        str | None, option("NAME", "Take the budget from what this board holds after spare nodes.")
    ] = None,
    voters: Annotated[
        int, option("K", "Train K networks in different orders, which vote.", min=1, max=1000)
    ] = 1,
    cluster: Annotated[
        bool, option(None, "Cluster with Fuzzy ART, using no labels.", "--cluster")
    ] = False,
    jobs: Jobs = None,
) -> Result:
    """Train on all rows, and measure accuracy on a hold-out or on --test."""
    from artchip.workflows import training
    from artchip.workflows.parallel import Workers

    protect(data.files, output, report)
    estimator = classifier(learning, numbers, network)
    if cluster:
        if data.test or data.test_labels or data.labels or voters > 1:
            raise InputError(
                "--cluster uses no labels, so it takes no --labels, --test or --voters"
            )
        estimator = _clusterer(estimator)
    samples = data.read(labelled=not cluster)
    test = data.read_test(samples.schema, samples.classes)
    if board:
        _fit_board(estimator, board, samples)
    if voters > 1:
        from artchip import VotingART

        estimator = VotingART(estimator, voters)
    with progress_bars() as progress:
        trained = training.train(estimator, samples, test, network.seed, progress)
        if report:
            from artchip.data.cells import listing
            from artchip.report.page import write_report

            title = listing((path.name for path in data.data), most=1)
            write_report(report, title, trained, Workers(jobs, progress=progress))
    save_model(trained.model, samples.schema, output)
    _advise(trained)
    return _result(trained, output, report)


def _clusterer(supervised: Any) -> Any:
    """A FuzzyART with those of the arguments that the user set."""
    from artchip import FuzzyART

    defaults, estimator = type(supervised)().get_params(), FuzzyART()
    given = {k: v for k, v in supervised.get_params().items() if v != defaults[k]}
    for name in given.keys() - estimator.get_params().keys():
        raise InputError(f"--{name.replace('_', '-')} does not apply to --cluster")
    return estimator.set_params(**given | {"vigilance": supervised.vigilance})


def _fit_board(estimator: Any, board: str, samples: "Samples") -> None:
    from artchip.boards.plan import node_budget

    most = node_budget(estimator, board, samples.X.shape[1], len(samples.classes))
    say(f"The {board} holds {most:,} nodes, besides spare ones.")
    if samples.y is None:
        estimator.set_params(capacity=most)
    else:
        estimator.set_params(budget=min(most, estimator.budget or most))


def _advise(trained: "Training") -> None:
    from artchip.workflows.answers import members

    model, rows = members(trained.model)[0], trained.rows
    if conflicts := getattr(model, "conflicts_", 0):
        cure = model.rules_.dynamics == "flying" and model.budget is None
        say(
            f"{conflicts:,} rows have the same codes as a row of another class."
            + " Each may cost a node; see --dynamics flying-minus and --budget." * cure
        )
    if rows and rows.score.accuracy < rows.score.majority:
        say(
            f"Always answering with the commonest class would score {rows.score.majority:.1%}. "
            "Where classes overlap, --budget makes a smaller and often better model."
        )


def _result(trained: "Training", output: Path, report: Path | None) -> Result:
    from artchip.workflows.answers import count_nodes, members

    samples, rows, regions = trained.samples, trained.rows, trained.regions
    data = {
        "model": output,
        "report": report,
        "nodes": count_nodes(trained.model),
        "vigilance": members(trained.model)[0].vigilance_,
        "accuracy": rows and rows.score.accuracy,
        "region_accuracy": regions and regions.score.accuracy,
        "rows": len(samples.X),
        "features": samples.X.shape[1],
        "feature_names": samples.schema.features,
        "classes": [] if samples.y is None else trained.model.classes_,
    }
    classes = "" if samples.y is None else f" in {len(samples.classes):,} classes"
    lines = [
        f"Learned {data['rows']:,} {samples.unit}s{classes}: "
        f"{data['nodes']:,} nodes at vigilance {data['vigilance']}."
    ]
    if rows:
        lines.append(
            f"Accuracy {rows.score.accuracy:.1%} on {len(rows.split.y_test):,} {trained.tested_on} "
            f"(mean over classes {rows.score.mean_recall:.1%})."
        )
    elif samples.y is not None:
        lines.append("No accuracy: every class has one row only, so none could be held out.")
    if regions:
        lines.append(f"Accuracy {regions.score.accuracy:.1%} with whole regions held out.")
    return Result("\n".join([*lines, wrote(output, report)]), data)
