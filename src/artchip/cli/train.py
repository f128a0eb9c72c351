from typing import TYPE_CHECKING, Annotated, Any

from artchip.cli.command import Result, wrote
from artchip.cli.console import progress_bars, say
from artchip.cli.inputs import Recorded, save_model
from artchip.cli.network import FormatOptions, LearningOptions, NetworkOptions, option, params
from artchip.cli.options import Jobs, OutputModel, protect
from artchip.cli.report import Report, title
from artchip.errors import InputError
from artchip.wording import counted

if TYPE_CHECKING:
    from artchip.workflows.training import Training


def train(
    data: Recorded,
    output: OutputModel,
    learning: LearningOptions,
    numbers: FormatOptions,
    network: NetworkOptions,
    report: Report = None,
    unfamiliar: Annotated[
        float | None,
        option("SHARE", "The share of new rows of known classes to flag. By default 0.05."),
    ] = None,
    board: Annotated[
        str | None, option("NAME", "Take the budget from what this board holds after spare nodes.")
    ] = None,
    luts: Annotated[
        int | None,
        option("N", "Find the best model whose frozen core takes at most N LUTs of an ECP5."),
    ] = None,
    voters: Annotated[
        int, option("K", "Train K networks in different orders, which vote.", min=1, max=1000)
    ] = 1,
    cluster: Annotated[
        bool, option(None, "Cluster with Fuzzy ART, using no labels.", "--cluster")
    ] = False,
    jobs: Jobs = None,
) -> Result:
    """Train on all rows, and measure accuracy on folds or on --test."""
    from artchip.model.sensor.picking import MOST_FEATURES
    from artchip.workflows import training
    from artchip.workflows.answers import members
    from artchip.workflows.parallel import Workers
    from artchip.workflows.recipe import Recipe

    protect(data.files, output, report)
    if cluster and (data.test or data.test_labels or data.labels or voters > 1):
        raise InputError("--cluster uses no labels, so it takes no --labels, --test or --voters")
    given = params(learning, numbers, network)
    if unfamiliar is not None:
        given["unfamiliar"] = unfamiliar
    recipe = Recipe(given, board, voters, cluster, data.max_features or MOST_FEATURES, luts)
    samples = data.read(labelled=not cluster)
    front_end = samples.windows and samples.windows.front_end
    test = data.read_test(samples.schema, samples.classes, front_end)
    with progress_bars() as progress:
        workers = Workers(jobs, progress=progress)
        trained = training.train(recipe.menu(samples), samples, test, network.seed, workers)
        save_model(trained.model, trained.samples.schema, output)  # whatever befalls the report
        if report:
            from artchip.report.page import write_report

            write_report(report, title(data.data), trained, workers)
    for note in trained.notes:
        say(note)
    summary: dict[str, Any] = _summary(trained) | {"model": output, "report": report}
    classes = "" if cluster else f" in {counted(len(samples.classes), 'class')}"
    lifelong = members(trained.model)[0].rules_.dynamics == "lifelong"  # which has a radius instead
    vigilance = "" if lifelong else f" at vigilance {summary['vigilance']}"
    learned = (
        f"Learned {counted(trained.learned, samples.unit)}{classes}: "
        f"{counted(summary['nodes'], 'node')}{vigilance}."
    )
    return Result("\n".join([learned, *trained.findings, wrote(output, report)]), summary)


def _summary(trained: "Training") -> dict[str, Any]:
    from artchip.workflows.answers import count_nodes, members

    samples, network = trained.samples, members(trained.model)[0]
    summary = {
        "nodes": count_nodes(trained.model),
        "vigilance": network.vigilance_,
        "budget": getattr(network, "budget", None),
        "bits": network.bits,
        "luts": trained.luts,
        "held_out": trained.rows and trained.rows.hold_out.held,
    }
    for prefix, one in ("", trained.rows), ("region_", trained.regions):
        summary |= {
            f"{prefix}accuracy": one and one.score.accuracy,
            f"{prefix}spread": one and one.spread,
            f"{prefix}false_alarms": one and one.false_alarms,
        }
    return summary | {
        "tried": [
            {"name": name, "accuracy": one.score.accuracy, "nodes": one.nodes}
            for name, one in trained.choice.rivals.items()
        ],
        "rows": len(samples.X),
        "features": samples.X.shape[1],
        "feature_names": samples.schema.features,
        "classes": [] if samples.y is None else trained.model.classes_,
    }
