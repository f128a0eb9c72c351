from typing import TYPE_CHECKING, Any

from artchip.cli.command import Result, columns, wrote
from artchip.cli.console import progress_bars, say
from artchip.cli.device import DeviceOptions
from artchip.cli.inputs import Labelled, open_model
from artchip.cli.options import Jobs, ModelFile, protect
from artchip.cli.report import Report, title
from artchip.errors import InputError
from artchip.wording import counted

if TYPE_CHECKING:
    from artchip.workflows.assessment import Assessment

_MOST_IN_MATRIX = 20


def evaluate(
    model: ModelFile, data: Labelled, chip: DeviceOptions, report: Report = None, jobs: Jobs = None
) -> Result:
    """Score MODEL on labelled data: accuracy, kappa, and each class's measures and area."""
    from artchip.workflows.answers import Classifier, is_clusterer
    from artchip.workflows.assessment import assess
    from artchip.workflows.parallel import Workers

    protect([model, *data.files], report)
    network, schema = open_model(model)
    if is_clusterer(network):
        raise InputError(f"{model} holds clusters, which have no classes to score; use classify")
    samples = data.read_for(network, schema)
    with progress_bars() as progress, chip.connected(network, progress) as device:
        workers = Workers(1 if device else jobs, progress=progress)
        found = assess(Classifier(network, schema, chip=device), samples, workers)
    for note in found.notes:
        say(note)
    lines = _lines(found)
    if report:
        from artchip.report.page import write_assessment

        write_assessment(report, f"{model.name} on {title(data.data)}", found)
        lines.append(wrote(report))
    summary = {
        "accuracy": found.score.accuracy,
        "kappa": found.score.kappa,
        "classes": {str(label): measures for label, measures in found.by_class.items()},
        "confusion": found.score.confusion,
        "unfamiliar": found.unfamiliar,
        "rows": len(samples.X),
        "report": report,
    }
    return Result("\n".join(lines), summary)


def _lines(found: "Assessment") -> list[str]:
    score, samples, name = found.score, found.samples, found.classifier.schema.name
    kappa = "" if score.kappa is None else f" and kappa {score.kappa:.3f}"
    areas = ["Pixels in the map"] * bool(samples.scene) + ["Hectares"] * bool(found.pixel_m2)
    table = [["Class", "Tested", "Precision", "Recall", "F1", *areas]]
    table += [[name(label), *_cells(measures)] for label, measures in found.by_class.items()]
    lines = [
        f"Accuracy {score.accuracy:.1%}{kappa} on {counted(len(samples.X), samples.unit)}, "
        f"of which {found.unfamiliar:.1%} are unfamiliar.",
        "",
        columns(table),
    ]
    if len(score.classes) <= _MOST_IN_MATRIX:
        names = [row[0] for row in table[1:]]
        matrix = [["True \\ answer", *(text[:8] for text in names)]]
        matrix += [[text, *map(str, row)] for text, row in zip(names, score.confusion, strict=True)]
        lines += ["", columns(matrix)]
    return lines


def _cells(measures: dict[str, Any]) -> list[str]:
    shares = (measures[key] for key in ("precision", "recall", "f1"))
    cells = [f"{measures['support']:,}", *("-" if one is None else f"{one:.1%}" for one in shares)]
    if "pixels" in measures:
        cells.append(f"{measures['pixels']:,}")
    if measures.get("area_m2") is not None:
        cells.append(f"{measures['area_m2'] / 10_000:,.2f}")
    return cells
