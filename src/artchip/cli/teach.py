from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from artchip.cli.command import Result, columns, wrote
from artchip.cli.console import progress_bars, say
from artchip.cli.device import DeviceOptions
from artchip.cli.inputs import Tested, open_model, save_model
from artchip.cli.options import ModelFile, OutputModel, protect
from artchip.errors import InputError

if TYPE_CHECKING:
    from artchip.data.samples import Samples
    from artchip.data.schema import Schema
    from artchip.workflows.teaching import Taught


@dataclass(frozen=True)
class LessonOptions(Tested):
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="[DATA]",
            help="A table, one raster, or a raster for each band. --forget needs none.",
            exists=True,
            dir_okay=False,
            show_default=False,
        ),
    ] = ()  # type: ignore[assignment]
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Forget this class first. Repeat it for others."),
    ] = None


def teach(
    model: ModelFile, data: LessonOptions, output: OutputModel, chip: DeviceOptions
) -> Result:
    """Learn more rows once and in the order given, new classes included, or forget a class."""
    import numpy as np

    from artchip.workflows import teaching
    from artchip.workflows.answers import is_clusterer

    if not (data.data or data.forget):
        raise InputError("there is nothing to teach; give DATA, or --forget LABEL")
    # Replacing MODEL is a fair request, and the new file holds all that it did.
    protect(data.files, output)
    network, schema = open_model(model)
    if is_clusterer(network) and (data.test or data.test_labels or data.forget):
        raise InputError("a clustering model has no classes, so it takes no --test or --forget")
    known = [] if is_clusterer(network) else network.classes_.tolist()
    forget = list(dict.fromkeys(schema.find_class(x, network.classes_) for x in data.forget or []))
    samples = data.read_for(teaching.without(network, forget), schema) if data.data else None
    shown = list(samples.classes) if samples else []
    classes, front_end = list(dict.fromkeys(known + shown)), getattr(network, "front_end_", None)
    test = data.read_test(samples.schema if samples else schema, classes, front_end)
    X, y = (samples.X, samples.y) if samples else (np.empty(0), None)
    lesson = teaching.Lesson(X, y, forget)
    if samples:
        schema = schema.taught(samples.schema)
        # A board keeps the names of numbered classes from the moment it is loaded.
        network.metadata_ = network.metadata_ | {"data": asdict(schema)}

    def keep(taught: Any, rows: int) -> None:
        save_model(taught, schema, output)
        if rows < len(lesson.X):
            say(f"{output} has learned the first {rows:,} rows; teach it the others to go on.")

    with progress_bars() as progress:
        taught = teaching.teach(network, lesson, keep, lambda x: chip.connected(x, progress))
    new = [label for label in shown if label not in known or label in forget]
    lines, summary = _describe(taught, samples.unit if samples else "row", schema, new, forget)
    if test:
        if samples and (seen := int(test.seen_in(samples).sum())):
            say(f"{seen:,} of the test {test.unit}s were also taught, which flatters their recall.")
        before, after = (_score(x, test) for x in (network, open_model(output)[0]))
        lines.append(_recall_table(before, after, schema))
        summary |= {"before": before, "after": after}
    return Result("\n".join([*lines, wrote(output)]), {"model": output} | summary)


def _describe(
    taught: "Taught", unit: str, schema: "Schema", new: list[Any], forgotten: list[Any]
) -> tuple[list[str], dict[str, Any]]:
    from artchip.model.rules import Outcome
    from artchip.workflows.answers import count_nodes

    updated, committed, refused, replaced = (int((taught.outcomes == x).sum()) for x in Outcome)
    rows, nodes = len(taught.outcomes), count_nodes(taught.model)
    unlearned = [label for label in new if label not in taught.model.classes_.tolist()]
    new = [label for label in new if label not in unlearned]
    if refused:
        say(
            f"warning: {refused:,} samples needed a new node and found the memory full; "
            "--forget a class, or make more room"
        )
    lines = [
        f"Of {rows:,} {unit}s, {updated:,} updated a node, {committed:,} committed one"
        + f", {replaced:,} replaced one" * bool(replaced)
        + f" and {refused:,} were refused."
    ] * bool(rows)
    lines += [f"The input range was widened to hold these {unit}s."] * taught.widened
    lines.append(f"The model has {nodes:,} nodes.")
    for title, labels in (
        ("Forgotten", forgotten),
        ("New classes", new),
        ("Not learned, for want of room", unlearned),
    ):
        lines += [f"{title}: {', '.join(map(schema.name, labels))}."] * bool(labels)
    lines += ["The board has saved it in its flash."] * taught.saved
    return lines, {
        "rows": rows,
        "updated": updated,
        "committed": committed,
        "replaced": replaced,
        "refused": refused,
        "nodes": nodes,
        "widened": taught.widened,
        "saved": taught.saved,
        "forgotten": forgotten,
        "new_classes": new,
        "refused_classes": unlearned,
    }


def _score(network: Any, test: "Samples") -> dict[str, Any]:
    from artchip.workflows.evaluate import Score

    if not len(network.classes_):  # all forgotten
        return {"accuracy": 0.0, "recall": dict.fromkeys(map(str, test.classes), 0.0)}
    score = Score.of(test.labels, network.predict(test.X))
    recall = {str(label): value for label, value in score.recall.items() if value is not None}
    return {"accuracy": score.accuracy, "recall": recall}


def _recall_table(before: dict[str, Any], after: dict[str, Any], schema: "Schema") -> str:
    old, new = before["recall"], after["recall"]
    rows = [[schema.name(label), f"{old[label]:.1%}", f"{new[label]:.1%}"] for label in new]
    total = ["All rows", f"{before['accuracy']:.1%}", f"{after['accuracy']:.1%}"]
    return columns([["Recall", "Before", "After"], *rows, total])
