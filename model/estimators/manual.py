"""The text of `help()` for each argument, written once for all the estimators that take it."""

import inspect
import textwrap
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T", bound=type)

_ARGUMENTS = {
    "vigilance": "ρ, from 0 to 1. A box may grow until its sides average 1 − ρ of the input "
    "range, so higher makes more and smaller boxes. 'auto' chooses it from the rows.",
    "beta": "The learning rate, above 0 and up to 1.",
    "alpha": "The choice parameter, above 0 and up to 1. Higher favours smaller boxes over "
    "nearer ones. None is 0.001, or 0.125 for a model fitted under 'lifelong'.",
    "dynamics": "How the search moves vigilance after a wrong node: 'flying', 'flying-minus', "
    "'fixed', 'free' or 'floating', from the thesis. Or 'lifelong', which moves boxes both ways "
    "and replaces nodes in a fixed memory.",
    "memory": "'tags' for Supervised ART-I, or 'stacks' for ART-II, which has a stack of nodes "
    "for each class.",
    "commit": "'fast' makes a new node equal to its input. 'slow' takes one learning step to it.",
    "choice": "How nodes are ranked: 'weber', the thesis' rule, or 'difference', which needs no "
    "multiplier.",
    "arithmetic": "'fixed', exactly as on the chip, or 'float', which has no chip.",
    "bits": "The width of a feature's code, 1 to 16.",
    "frac_bits": "Extra bits of a weight, 0 to 8. None is 0 if boxes learn in whole steps, else 2.",
    "capacity": "The most nodes. None is no limit, except that 'lifelong' takes the budget or 256.",
    "stack_depth": "The most nodes a class, under stacks. A list, by tag, also fixes the number "
    "of classes.",
    "input_range": "The values that become the lowest and highest code: 'auto', 'minmax', or "
    "(low, high) with each end a number or one number a feature.",
    "budget": "`fit` places at most this many boxes for accuracy, instead of learning row by row.",
    "epochs": "The passes that `fit` makes, all in one order.",
    "shuffle": "Whether `fit` shuffles the rows.",
    "random_state": "The seed of that order, and of a budgeted fit.",
    "n_jobs": "Threads that classify; -1 for every core. Learning is sequential.",
    "unfamiliar": "The share of new rows of known classes that `familiar` should flag. Unused "
    "where the thesis' rule decides, which is with a number for `vigilance` and no budget.",
}


def with_parameters(**own: str) -> Callable[[T], T]:
    """Append a Parameters section to a class's docstring. `own` adds or replaces entries."""

    def document(estimator: T) -> T:
        lines = [inspect.cleandoc(estimator.__doc__ or ""), "", "Parameters", "----------"]
        for name, parameter in inspect.signature(estimator).parameters.items():
            lines.append(f"{name} : default={parameter.default!r}")
            lines += textwrap.wrap(
                (_ARGUMENTS | own)[name], 88, initial_indent="    ", subsequent_indent="    "
            )
        estimator.__doc__ = "\n".join(lines)
        return estimator

    return document
