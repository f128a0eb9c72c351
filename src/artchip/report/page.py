"""The reports of `train` and `evaluate`: each is one HTML page that needs no other file."""

import base64
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from artchip.boards.board import board_names
from artchip.boards.plan import Plan, plan
from artchip.data.samples import Samples
from artchip.errors import InputError
from artchip.files import write_text
from artchip.report import figures
from artchip.report.preview import preview
from artchip.workflows.answers import Classifier, count_nodes, is_clusterer, members
from artchip.workflows.assessment import Assessment
from artchip.workflows.compare import BITS, compare
from artchip.workflows.evaluate import Score, Split
from artchip.workflows.parallel import Workers
from artchip.workflows.study import STUDY_ROWS
from artchip.workflows.training import Training
from artchip.workflows.validation import Validation, pooled

_MOST_IN_MATRIX = 30


def write_report(
    path: Path,
    title: str,
    training: Training,
    workers: Workers,
    chip: dict[str, Any] | None = None,
) -> None:
    """`chip` is the summary of a verification, if there was one."""
    model, samples = training.model, training.samples
    classifier = Classifier(model, samples.schema)
    page = _common(title, samples, classifier)
    page |= {"training": training, "chip": chip, "boards": _boards(members(model)[0])}
    if validations := training.validations:
        page |= _classes(classifier, *(one.score for one in validations))
        page["peers"] = _peers(validations)
        if not samples.windows:  # whose range is made for its own format
            page |= _formats(training, training.rows or validations[0], workers)
    _write(path, "training.html", page)


def write_assessment(path: Path, title: str, assessment: Assessment) -> None:
    # The pictures are the model's even where a chip was scored, which may have been closed.
    classifier = replace(assessment.classifier, chip=None)
    page = _common(title, assessment.samples, classifier) | _classes(classifier, assessment.score)
    _write(path, "assessment.html", page | {"assessment": assessment})


def _common(title: str, samples: Samples, classifier: Classifier) -> dict[str, Any]:
    model = classifier.model
    page = {
        "title": title,
        "samples": samples,
        "model": members(model)[0],
        "voters": len(members(model)),
        "nodes": count_nodes(model),
    }
    if samples.scene:
        page["preview"] = shown = preview(samples, classifier)
        legend = None if is_clusterer(model) else classifier.legend
        page["maps"] = _inline(figures.maps_figure(shown.pictures, legend), dpi=160)
    return page


def _write(path: Path, template: str, page: dict[str, Any]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("artchip.report"), autoescape=True, trim_blocks=True
    )
    environment.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    environment.filters["number"] = "{:,.0f}".format
    write_text(path, environment.get_template(template).render(page))


def _inline(figure: Figure, dpi: int) -> str:
    return "data:image/png;base64," + base64.b64encode(figures.render(figure, dpi=dpi)).decode()


def _boards(model: Any) -> dict[str, Plan | str]:
    """Each board's core, or why there is none."""
    boards: dict[str, Plan | str] = {}
    for name in board_names():
        try:
            boards[name] = plan(model, name)
        except InputError as error:
            boards[name] = str(error)
    return boards


def _classes(classifier: Classifier, score: Score, other: Score | None = None) -> dict[str, Any]:
    """A row of the confusion matrix for each class, with what stands beside it."""
    labels = np.concatenate([member.node_labels_ for member in members(classifier.model)])
    nodes = pd.Series(labels).value_counts()
    shades = dict(zip(classifier.classes.tolist(), classifier.legend.colours, strict=True))
    other_recall = other.recall if other else {}
    rows = [
        {
            "label": label,
            "name": classifier.schema.name(label),
            "colour": "#" + bytes(shades.get(label, figures.BLANK)).hex(),
            "counts": counts,
            "other_recall": other_recall.get(label),
            "nodes": nodes.get(label, 0),
        }
        | measures
        for (label, measures), counts in zip(score.by_class.items(), score.confusion, strict=True)
    ]
    return {"classes": rows, "matrix": len(rows) <= _MOST_IN_MATRIX}


def _peers(validations: list[Validation]) -> list[dict[str, Any]]:
    """Our network and a decision tree, also cut to our size if larger, on the same splits."""
    nodes, scores = validations[0].nodes, [one.score for one in validations]
    peers = [{"name": "This network", "size": f"{nodes:,} nodes", "scores": scores}]
    for name, most in ("Decision tree", None), ("Tree with as many leaves", max(nodes, 2)):
        trees = [_trees(one.hold_out.splits, most) for one in validations]
        leaves, scores = trees[0][1], [score for score, _ in trees]
        peers.append({"name": name, "size": f"{leaves:,} leaves", "scores": scores})
        if leaves <= nodes:
            break
    return peers


def _trees(splits: list[Split], most_leaves: int | None) -> tuple[Score, int]:
    answers, leaves = [], 0
    for split in splits:
        tree = DecisionTreeClassifier(max_leaf_nodes=most_leaves, random_state=0)
        answers.append(tree.fit(split.X_train, split.y_train).predict(split.X_test))
        leaves += tree.get_n_leaves()
    return pooled(splits, answers), round(leaves / len(splits))


def _formats(training: Training, validation: Validation, workers: Workers) -> dict[str, Any]:
    # One network stands for a vote.
    estimator = training.choice.kept.estimator
    estimator = getattr(estimator, "estimator", estimator)
    network = members(training.model)[0]
    own = network.format_
    if training.luts:  # formats are compared at its number of nodes, untrimmed
        estimator = clone(network).set_params(budget=network.n_nodes_)
    if estimator.budget is None:
        estimator = clone(estimator).set_params(vigilance=network.vigilance_)
        rows, bits, orders = STUDY_ROWS, [*BITS, own.bits], 5
    else:  # a fit to a budget takes far longer
        rows, bits, orders = STUDY_ROWS // 4, [4, 6, own.bits], 3
    split = validation.hold_out.splits[0].thinned(rows)
    comparison = compare(estimator, split, bits, [own.frac_bits], orders, workers)
    return {
        "comparison": comparison,
        "compared": split,
        "compared_on": validation,
        "curves": _inline(figures.comparison_figure(comparison), dpi=160),
    }
