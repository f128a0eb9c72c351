"""From a model to the sizes of its core, and back to a model that has the core's limits."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, TypedDict, TypeVar, Unpack

import numpy as np

from artchip.errors import InputError
from artchip.hw.spec import ClassMemory, CoreSpec, Engine, Ports, ceil_div, most_parallel_nodes
from artchip.limits import MAX_CHIP_CLASSES
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.estimators.fuzzy_art import FuzzyART
from artchip.model.estimators.supervised import SupervisedART
from artchip.model.lifelong.state import alarm_rate

DEFAULT_LANES = 8
SPARE_CLASSES = 4
PARALLEL_SPARE_NODES = 8
BROADCAST_LANES = 16  # the most that route well when one register feeds them all
WHOLE_FEATURES = 64  # the most that have whole ports by default
_PART_BITS = 192  # the widest read of a lane by default: twelve 8-bit features

Model = TypeVar("Model", bound=BoxEstimator)


class Options(TypedDict, total=False):
    """The fields of `CoreSpec` that do not follow from the model."""

    class_memory: ClassMemory
    learning: bool
    prune: bool
    crossed_boxes: bool
    ram_registers: bool
    queue: int | None
    ports: Ports
    chains: int
    engine: Engine


def default_spare_nodes(nodes: int) -> int:
    return max(128, ceil_div(nodes, 4))


def size_core(
    model: BoxEstimator,
    lanes: int | None = None,
    fold: int | None = None,
    spare_nodes: int | None = None,
    spare_classes: int = SPARE_CLASSES,
    **options: Unpack[Options],
) -> CoreSpec:
    """The core for a trained model. `options` set the other fields of `CoreSpec`.

    The model's own `capacity` or `stack_depth` is kept exactly. Without one the core holds the
    trained nodes and `spare_nodes` more, which stacks share equally.
    """
    memory = class_memory(model)
    for name, value in (
        ("lanes", lanes),
        ("fold", fold),
        ("spare_nodes", spare_nodes),
        ("spare_classes", spare_classes),
        ("queue", options.get("queue")),
        ("chains", options.get("chains")),
    ):
        if value is not None and not (isinstance(value, Integral) and value >= 0):
            raise InputError(f"{name} must be a whole number and not negative, not {value!r}")

    fmt = model.format_
    for name in options.keys() - Options.__annotations__.keys():
        raise InputError(
            f"a core has no option {name!r}; it has {', '.join(Options.__annotations__)}"
        )
    options.setdefault("class_memory", memory)
    options.setdefault("ports", Ports.WHOLE if fmt.features <= WHOLE_FEATURES else Ports.PARTS)
    if options.get("prune"):
        fold = fold or 1
        options.setdefault("crossed_boxes", has_crossed_boxes(model))
    if options.get("engine") in (Engine.FROZEN, Engine.FROZEN_LABEL):
        return _frozen_core(model, lanes, fold, options)
    parallel = options.get("engine") == Engine.PARALLEL
    if fold is None and parallel:
        fold = 1
    elif fold is None:
        fold = ceil_div(fmt.features, _PART_BITS // (2 * fmt.weight_bits))
    classes = 1 if memory == "none" else len(model.code_labels_) + int(spare_classes)
    spare = default_spare_nodes(model.n_nodes_) if spare_nodes is None else int(spare_nodes)
    if parallel and spare_nodes is None:  # each costs a lane
        room = most_parallel_nodes(fmt) - model.n_nodes_
        spare = max(0, min(room, max(PARALLEL_SPARE_NODES, ceil_div(model.n_nodes_, 4))))

    limits: Any = model.node_limits_
    stacks = min(classes, MAX_CHIP_CLASSES)  # CoreSpec refuses more, before memory runs out
    if memory != "stacks":
        depths = [model.n_nodes_ + spare if limits is None else limits]
    elif limits is None:
        held = np.bincount(model.node_codes_, minlength=stacks).tolist()
        depths = [max(1, nodes + ceil_div(spare, classes)) for nodes in held]
    else:
        given = np.atleast_1d(limits).tolist()
        depths = given + [max(given)] * (stacks - len(given))
        classes = max(classes, len(given))
    if limits is not None and sum(depths) < model.n_nodes_ + (spare_nodes or 0):
        limit = "stack_depth" if memory == ClassMemory.STACKS else "capacity"
        warnings.warn(
            f"the model's {limit} of {limits} leaves {sum(depths) - model.n_nodes_:,} spare nodes, "
            f"not {spare_nodes:,}; raise the {limit} with set_params for more",
            stacklevel=2,
        )
    lanes = (depths[0] if parallel else DEFAULT_LANES) if lanes is None else int(lanes)
    sizes = {"depths": tuple(depths), "classes": classes, "lanes": lanes, "fold": int(fold)}
    spec = CoreSpec(fmt, model.rules_, **sizes, **options)  # type: ignore[arg-type]
    if not spec.crossed_boxes and has_crossed_boxes(model):
        raise InputError("the model has crossed boxes; leave crossed_boxes on")
    if lanes > BROADCAST_LANES and "chains" not in options and not spec.prune:
        return replace(spec, chains=fewest_chains(spec))
    return spec


def _frozen_core(
    model: BoxEstimator, lanes: int | None, fold: int | None, options: Options
) -> CoreSpec:
    """Exactly the model's nodes, whatever room it was given to learn in."""
    memory = options["class_memory"]
    classes, nodes = max(1, len(model.code_labels_)), model.n_nodes_
    held = np.bincount(model.node_codes_, minlength=classes).tolist()
    depths = tuple(held) if memory == ClassMemory.STACKS else (nodes,)
    options |= {"learning": False}
    sizes = {"depths": depths, "classes": classes, "lanes": lanes or nodes, "fold": fold or 1}
    return CoreSpec(model.format_, model.rules_, **sizes, **options)  # type: ignore[arg-type]


def fewest_chains(spec: CoreSpec) -> int:
    """How many chains the lanes need, or 0 if they cannot be chained."""
    return next((1 << power for power in range(8) if spec.chainable(1 << power)), 0)


def class_memory(model: object) -> ClassMemory:
    """Where a core keeps this model's classes. Refuses a model that no core can hold."""
    if hasattr(model, "estimators_"):
        raise InputError("a VotingART needs a core for each member; give one of its estimators_")
    if not isinstance(model, SupervisedART | FuzzyART):
        raise InputError(f"a core runs a SupervisedART or a FuzzyART, not {type(model).__name__}")
    if not hasattr(model, "format_"):
        raise InputError("the model is not trained; call fit first, so that a core can be sized")
    if model.rules_.arithmetic != "fixed":
        raise InputError('a core has no floating point; train with arithmetic="fixed"')
    if isinstance(model, FuzzyART):
        return ClassMemory.NONE
    return ClassMemory(model.rules_.memory)


def has_crossed_boxes(model: BoxEstimator) -> bool:
    """Whether the model has, or can learn, a node whose norm exceeds an input's."""
    largest = model.weights_.sum(axis=1).max(initial=0)
    return bool(model.rules_.commit == "slow" or largest > model.format_.input_norm)


def with_limits(
    model: Model, spec: CoreSpec, weights: Any, codes: Any, labels: Any, **extras: Any
) -> Model:
    """A model like `model` that holds these nodes and fills up exactly when the core does."""
    limit: dict[str, Any] = (
        {"stack_depth": list(spec.depths)} if spec.stacked else {"capacity": spec.capacity}
    )
    return model.with_nodes(weights, codes, labels, max_classes=spec.classes, **limit, **extras)


def as_on_core(model: Model, spec: CoreSpec) -> Model:
    nodes = model.weights_, model.node_codes_, model.code_labels_
    return with_limits(model, spec, *nodes, node_states=model.node_states_, state=model.state_)


def as_cleared(model: Model, spec: CoreSpec) -> Model:
    return with_limits(model, spec, [], [], model.code_labels_[:0])


def check_suits(model: BoxEstimator, spec: CoreSpec) -> None:
    """Refuse a model that the core cannot hold, or would not treat as the model does."""
    wanted = _fixed_settings(class_memory(model) == "none", model.format_, model.rules_)
    built = _fixed_settings(spec.class_memory == "none", spec.format, spec.rules)
    differences = [
        f"{name} is {shown}, the core's {built[name][1]}"
        for name, (value, shown) in wanted.items()
        if value != built[name][0] and shown != built[name][1]
    ]
    limits = model.node_limits_
    if limits is not None and not differences and not spec.frozen:
        depths = limits if isinstance(limits, list) else [limits] * len(spec.depths)
        if tuple(depths) != spec.depths[: len(depths)]:
            name, own = (
                ("stack_depth", spec.depths) if spec.stacked else ("capacity", spec.capacity)
            )
            differences.append(f"{name} is {limits}, the core's {own}")
    if differences:
        raise InputError(
            f"the model does not suit this core: its {'; its '.join(differences)}. "
            "Generate a core from this model, or train with the core's settings"
        )

    cure = "generate a core from this model"
    if len(model.code_labels_) > spec.classes:
        raise InputError(
            f"the model has {len(model.code_labels_)} classes and the core {spec.classes}; {cure}"
        )
    held = np.bincount(model.node_codes_ * spec.stacked, minlength=len(spec.depths))
    for stack in np.flatnonzero(held > spec.depths):
        where = f" of class {model.code_labels_.tolist()[stack]!r}" if spec.stacked else ""
        raise InputError(
            f"the model has {held[stack]:,} nodes{where} and the core room for "
            f"{spec.depths[stack]:,}; {cure}, or train with a budget"
        )
    if has_crossed_boxes(model) and not spec.crossed_boxes:
        raise InputError(f"the model has crossed boxes, which this core cannot store; {cure}")


def _fixed_settings(clusters: bool, fmt: Any, rules: Any) -> dict[str, tuple[object, object]]:
    """By name, what a core is built around and how to show it."""
    plain = {
        "kind": "FuzzyART" if clusters else "SupervisedART",
        "feature count": fmt.features,
        "bits": fmt.bits,
        "frac_bits": fmt.frac_bits,
        "dynamics": rules.dynamics,
        "memory": rules.memory,
        "commit": rules.commit,
        "choice": rules.choice,
    }
    return {name: (value, value) for name, value in plain.items()} | {
        "alpha": (fmt.alpha_q if rules.choice == "weber" else fmt.shift, fmt.alpha),
        "beta": (fmt.beta_q * (rules.dynamics != "lifelong"), fmt.beta),
        "unfamiliar": (alarm_rate(fmt), fmt.unfamiliar),
    }
