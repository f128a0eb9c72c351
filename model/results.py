"""What learning and classifying return, from the model and from a chip alike."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Learned:
    """One entry a sample."""

    outcome: np.ndarray  # "updated", "committed", "full" or "replaced"
    node: np.ndarray  # the node's number; -1 when full


@dataclass(frozen=True)
class Classified:
    """One entry a sample, describing its winning node."""

    label: np.ndarray
    node: np.ndarray  # the node's number, which under stacks is its slot
    overlap: np.ndarray
    familiar: np.ndarray
    distance: np.ndarray  # from its box, in weight steps
