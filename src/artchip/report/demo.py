"""The whole story on the bundled scene: model, Verilog, the chip's class map and the report."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.base import clone

from artchip.data import bundled
from artchip.data.samples import Source, read_samples
from artchip.hw.sizing import size_core
from artchip.model.estimators.supervised import SupervisedART
from artchip.progress import Progress
from artchip.report import figures
from artchip.report.page import write_report
from artchip.report.preview import preview
from artchip.sim.integration import write_folder
from artchip.sim.verify import Verification, verify
from artchip.workflows.answers import Classifier
from artchip.workflows.evaluate import Split
from artchip.workflows.holdout import Held, HoldOut, hold_out
from artchip.workflows.parallel import Workers
from artchip.workflows.recipe import Candidate
from artchip.workflows.training import FOLD_ROWS, Choice, Training
from artchip.workflows.validation import Trial, Validation, validate


@dataclass(frozen=True)
class Demo:
    verification: Verification
    accuracy: float  # of the chip's answers, on the labelled pixels that it did not learn
    files: dict[str, Path]


def run_demo(folder: Path, lanes: int | None, progress: Progress) -> Demo:
    names = {"model": "model.json", "core": "core", "map": "class_map.png", "report": "report.html"}
    files = {kind: folder / name for kind, name in names.items()}
    workload = bundled.pines()
    training = _train(workload, Workers(progress=progress))
    model, samples = training.model, training.samples
    spec = size_core(model, lanes)
    scene, labels = bundled.pines_scene()
    pixels = scene.reshape(labels.size, -1)
    found = verify(model, spec, workload.X_train, workload.y_train, pixels, progress=progress)
    answers = found.classified.label

    samples.schema.store(model)
    model.save(files["model"])
    write_folder(model, spec, files["core"], progress=progress)
    classifier = Classifier(model, samples.schema)
    shown = preview(samples, classifier).pictures
    places = np.searchsorted(model.classes_, answers).reshape(labels.shape)
    pictures = {
        "Indian Pines, false colour": shown["Scene"],
        "Ground reference": shown["Labels"],
        "Learned and classified in Verilog": figures.paint(places, classifier.legend),
    }
    figures.save(figures.maps_figure(pictures, classifier.legend), files["map"], dpi=130)
    chip = found.summary() | {"lanes": spec.lanes}
    write_report(files["report"], "Indian Pines", training, Workers(progress=progress), chip)
    accuracy = np.mean(answers[bundled.pines_split(labels)[1]] == workload.y_test)
    return Demo(found, float(accuracy), files)


def _train(workload: bundled.Workload, workers: Workers) -> Training:
    samples = read_samples(Source([bundled.PINES_SCENE], labels=bundled.PINES_LABELS))
    names = {str(label): name for label, name in bundled.PINES_CLASSES.items()}
    credit = (
        "Scene and ground reference: Baumgardner, Biehl and Landgrebe (2015), Purdue University, "
        "doi:10.4231/R7RX991C, CC BY 3.0. The bands are AVIRIS channels averaged over Landsat TM's."
    )
    schema = replace(samples.schema, class_names=names)
    samples = replace(samples, schema=schema, notes=[*samples.notes, credit])
    estimator = SupervisedART().set_params(**workload.params)
    model = clone(estimator).fit(workload.X_train, workload.y_train)
    split = Split.of(workload)
    others = HoldOut(Held.ROWS, f"on the other {len(split.y_test):,} labelled pixels", [split])
    rows = Validation(others, [Trial.of(model, split)])
    # The workload comes in a random order already. The scene's own pixels do not.
    shuffled = clone(estimator).set_params(shuffle=True)
    regions = validate(shuffled, hold_out(samples, 0, FOLD_ROWS), workers, "Testing new regions")
    choice = Choice(Candidate("the workload's model", estimator))
    return Training(
        samples, choice, model, len(split.y_train), rows, regions, regions.hold_out.notes
    )
