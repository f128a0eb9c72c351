"""From what a core holds back to a model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from artchip.hw import messages
from artchip.hw.commands import Op
from artchip.hw.image import Image
from artchip.hw.messages import Commands, Results
from artchip.hw.sizing import as_on_core
from artchip.hw.spec import CoreSpec
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.labels import Labels


def read_image(spec: CoreSpec, run: Callable[[Commands], Results]) -> Image:
    """A core's nodes in address order, with its thresholds and any states."""
    getters = [Op.GET_VIGILANCE, Op.GET_LEVEL, Op.GET_RADIUS, *spec.ops & {Op.GET_STATE}]
    got = run(Commands.of(getters))
    vigilance, level = got.overlap[:2].tolist()
    reads = messages.read_all(run(messages.count(spec)).node)
    nodes = run(reads)
    weights = nodes.weights(spec) if len(nodes) else Image.empty(spec).weights
    radius, state = int(got.distance[2]), int(got.state[-1])
    return Image(
        spec, weights, nodes.label, reads.node, vigilance, level, radius, nodes.state, state
    )


def as_model(image: Image, like: BoxEstimator, labels: Labels) -> Any:
    """A model with the settings and scaling of `like`, and all the rest from `image`."""
    fmt = image.spec.format
    changes: dict[str, Any] = {}
    if image.threshold != fmt.threshold(like.vigilance_):
        # Rounded down, since thresholds are rounded up.
        scale = 10 ** len(str(fmt.input_norm))
        changes["vigilance"] = image.threshold * scale // fmt.input_norm / scale
    if image.spec.state_bits:
        changes |= {"node_states": image.states, "state": image.state}
    by_level = image.radius == fmt.input_norm and (image.level or like.radius_ is None)
    return like.with_nodes(
        image.weights,
        image.labels,
        labels,
        radius=None if by_level else image.radius,
        **changes,
    )


def with_room(model: BoxEstimator, spec: CoreSpec) -> BoxEstimator:
    """`model`, unless it limits its classes. It then takes the core's limits instead."""
    limited = model.max_classes_ is not None or isinstance(model.node_limits_, list)
    return as_on_core(model, spec) if limited else model


def holds(model: BoxEstimator, weights: np.ndarray, tags: np.ndarray) -> bool:
    """Whether these are exactly the model's nodes."""
    return np.array_equal(weights, model.weights_) and np.array_equal(tags, model.node_codes_)
