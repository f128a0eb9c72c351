"""The report: one HTML page that needs no other file."""

import base64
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
from artchip.data.classmap import colours
from artchip.errors import InputError
from artchip.files import write_text
from artchip.report import figures
from artchip.report.preview import preview
from artchip.workflows.answers import Classifier, count_nodes, is_clusterer, members
from artchip.workflows.compare import BITS, compare
from artchip.workflows.evaluate import STUDY_ROWS, Score, Trial
from artchip.workflows.parallel import Workers
from artchip.workflows.training import Training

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
    page: dict[str, Any] = {
        "title": title,
        "training": training,
        "model": members(model)[0],
        "voters": len(members(model)),
        "nodes": count_nodes(model),
        "chip": chip,
        "boards": _boards(members(model)[0]),
    }
    if samples.scene:
        page["preview"] = shown = preview(samples, classifier)
        names = [] if is_clusterer(model) else classifier.names
        page["maps"] = _inline(figures.maps_figure(shown.pictures, names), dpi=160)
    if trial := training.rows:
        page["classes"] = _classes(training, trial, classifier)
        page["matrix"] = len(trial.score.classes) <= _MOST_IN_MATRIX
        page["peers"] = _peers(training, trial)
        page |= _formats(training, trial, workers)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("artchip.report"), autoescape=True, trim_blocks=True
    )
    environment.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    environment.filters["number"] = "{:,.0f}".format
    write_text(path, environment.get_template("report.html").render(page))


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


def _classes(training: Training, trial: Trial, classifier: Classifier) -> list[dict[str, Any]]:
    """A row of the confusion matrix for each class, with what stands beside it."""
    score, regions = trial.score, training.regions
    labels = np.concatenate([member.node_labels_ for member in members(training.model)])
    nodes = pd.Series(labels).value_counts()
    by_region = regions.score.recall if regions else {}
    shades = dict(zip(classifier.classes.tolist(), colours(len(classifier.classes)), strict=True))
    return [
        {
            "name": classifier.schema.name(label),
            "colour": "#" + bytes(shades.get(label, figures.BLANK)).hex(),
            "counts": counts,
            "rows": counts.sum(),
            "recall": recall,
            "region_recall": by_region.get(label),
            "nodes": nodes.get(label, 0),
        }
        for (label, recall), counts in zip(score.recall.items(), score.confusion, strict=True)
    ]


def _peers(training: Training, trial: Trial) -> list[dict[str, Any]]:
    """Our network and a decision tree, also cut to our size if larger, on the same splits."""
    nodes = count_nodes(trial.model)
    regions = training.regions
    peers = [
        {
            "name": "This network",
            "size": f"{nodes:,} nodes",
            "rows": trial.score,
            "regions": regions and regions.score,
        }
    ]
    for name, most in ("Decision tree", None), ("Tree with as many leaves", max(nodes, 2)):
        score, leaves = _tree(trial, most)
        by_region = regions and _tree(regions, most)[0]
        size = f"{leaves:,} leaves"
        peers.append({"name": name, "size": size, "rows": score, "regions": by_region})
        if leaves <= nodes:
            break
    return peers


def _tree(trial: Trial, most_leaves: int | None) -> tuple[Score, int]:
    split = trial.split
    tree = DecisionTreeClassifier(max_leaf_nodes=most_leaves, random_state=0)
    tree.fit(split.X_train, split.y_train)
    return Score.of(split.y_test, tree.predict(split.X_test)), tree.get_n_leaves()


def _formats(training: Training, trial: Trial, workers: Workers) -> dict[str, Any]:
    # One network stands for a vote.
    estimator = getattr(training.estimator, "estimator", training.estimator)
    network = members(training.model)[0]
    own = network.format_
    if estimator.budget is None:
        estimator = clone(estimator).set_params(vigilance=network.vigilance_)
        rows, bits, orders = STUDY_ROWS, [*BITS, own.bits], 5
    else:  # a fit to a budget takes far longer
        rows, bits, orders = STUDY_ROWS // 4, [4, 6, own.bits], 3
    split = trial.split.thinned(rows)
    comparison = compare(estimator, split, bits, [own.frac_bits], orders, workers)
    return {
        "comparison": comparison,
        "compared_rows": len(split.y_train),
        "curves": _inline(figures.comparison_figure(comparison), dpi=160),
    }
