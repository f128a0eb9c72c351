from dataclasses import replace
from typing import TYPE_CHECKING, Any

from artchip.cli.command import Result, columns, wrote
from artchip.cli.console import progress_bars, say
from artchip.cli.device import DeviceOptions
from artchip.cli.inputs import Tested, open_model, save_model
from artchip.cli.options import ModelFile, OutputModel, protect
from artchip.errors import InputError

if TYPE_CHECKING:
    from artchip.data.samples import Samples
    from artchip.data.schema import Schema
    from artchip.workflows.evaluate import Score


def teach(model: ModelFile, data: Tested, output: OutputModel, chip: DeviceOptions) -> Result:
    """Learn more rows, new classes included, once and in the order given."""
    import numpy as np

    from artchip.model.rules import OUTCOMES
    from artchip.workflows.answers import count_nodes, is_clusterer, members

    # Replacing MODEL is a fair request, and the new file holds all that it did.
    protect(data.files, output)
    network, schema = open_model(model)
    if is_clusterer(network) and (data.test or data.test_labels):
        raise InputError("a clustering model has no classes, so it takes no --test")
    samples = data.read_for(network, schema)
    schema = replace(schema, class_names=samples.schema.class_names | schema.class_names)
    known = [] if samples.y is None else network.classes_.tolist()
    new = [label for label in samples.classes if label not in known]
    test = data.read_test(samples.schema, known + new)
    before = test and _score(network, test)
    with progress_bars() as progress, chip.connected(network, progress) as device:
        learners = [device] if device else members(network)
        outcomes = np.concatenate([one.learn(samples.X, samples.y).outcome for one in learners])
        network = device.read_model() if device else network
    updated, committed, refused = (int((outcomes == name).sum()) for name in OUTCOMES)
    if refused:
        say(f"warning: {refused:,} samples needed a new node and found the memory full")
    summary = {
        "model": output,
        "rows": len(samples.X),
        "updated": updated,
        "committed": committed,
        "refused": refused,
        "nodes": count_nodes(network),
        "new_classes": new,
    }
    lines = [
        f"Of {len(samples.X):,} {samples.unit}s, {updated:,} updated a node, "
        f"{committed:,} committed one and {refused:,} were refused.",
        f"The model has {summary['nodes']:,} nodes.",
    ]
    if new:
        lines.append(f"New classes: {', '.join(map(schema.name, new))}.")
    if test and before:
        after = _score(network, test)
        lines.append(_recall_table(before, after, schema))
        summary |= {"before": _summary(before), "after": _summary(after)}
    save_model(network, schema, output)
    return Result("\n".join([*lines, wrote(output)]), summary)


def _score(network: Any, test: "Samples") -> "Score":
    from artchip.workflows.evaluate import Score

    return Score.of(test.labels, network.predict(test.X))


def _summary(score: "Score") -> dict[str, Any]:
    recall = {str(label): value for label, value in score.recall.items() if value is not None}
    return {"accuracy": score.accuracy, "recall": recall}


def _recall_table(before: "Score", after: "Score", schema: "Schema") -> str:
    old, new = _summary(before)["recall"], _summary(after)["recall"]
    rows = [[schema.name(label), f"{old[label]:.1%}", f"{new[label]:.1%}"] for label in new]
    total = ["All rows", f"{before.accuracy:.1%}", f"{after.accuracy:.1%}"]
    return columns([["Recall", "Before", "After"], *rows, total])
