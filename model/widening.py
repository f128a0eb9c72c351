"""A wider input range for a lesson that lies beyond it, and the old nodes in the new codes."""

from dataclasses import replace

import numpy as np

from artchip.errors import InputError
from artchip.model.labels import Labels
from artchip.model.network import Network
from artchip.model.ranges import HEADROOM, HIDDEN, spread_of
from artchip.model.scaling import Scaling, check_range, on_grid

# Points in the old boxes must keep their class this often: over all classes, and in each one.
_KEPT, _KEPT_OF_A_CLASS = 0.93, 0.75
_PROBES = 20_000


def wider(
    scaling: Scaling, X: np.ndarray, tags: np.ndarray, known: np.ndarray, gridded: bool
) -> Scaling | None:
    """A scaling that holds the lesson, or None if this one does. `known` are the old tags.

    A new class must lie mostly within the range, or it would share the end codes with the next.
    An old one need only stay within the fence. A front end needs a `gridded` range.
    """
    classes, (least, most) = spread_of(X, tags), scaling.fence
    new, half = ~np.isin(np.unique(tags), known)[:, None], scaling.step / 2
    below = (classes.low < least) | (new & (classes.lower < scaling.low - half))
    above = (classes.high > most) | (new & (classes.upper > scaling.high + half))
    below, above = below.any(axis=0), above.any(axis=0)
    if not (below | above).any():
        return None
    reach = scaling.reach or (scaling.low, scaling.high)
    low = np.where(below, np.minimum(classes.low.min(axis=0), reach[0]), scaling.low)
    high = np.where(above, np.maximum(classes.high.max(axis=0), reach[1]), scaling.high)
    room = HEADROOM * (high - low)
    low, high = check_range((low - below * room, high + above * room), len(low))
    if gridded:
        low, high = on_grid((low, high), scaling.bits)
    result = replace(scaling, low=low, high=high)
    if (classes.separation() - classes.separation(result) > HIDDEN)[new.ravel()].any():
        raise _refusal(scaling, result, "give two of the lesson's classes the same codes")
    return result


def recoded(network: Network, old: Scaling, new: Scaling) -> np.ndarray:
    """The weights of the same boxes under the `new` scaling."""
    one = network.rule.one
    lower, complement = np.hsplit(network.nodes()[0] / one, 2)
    edges = old.low + np.array([lower, 1 - complement]) * (old.high - old.low)
    if old.reach is not None:  # an edge at an end code stands for all that saturated there
        edges = np.where([lower == 0, complement == 0], np.array(old.reach)[:, None], edges)
    lower, upper = ((edges - new.low) / (new.high - new.low)).clip(0, 1) * one
    weights = np.hstack([lower, one - upper])
    return np.rint(weights) if network.rule.exact else weights


def check_kept(before: Network, after: Network, old: Scaling, new: Scaling, labels: Labels) -> None:
    """Refuse a recoding that changes the class of too many points in the old boxes."""
    weights, tags = before.nodes()
    if not len(tags):
        return
    rng = np.random.default_rng(0)
    # Every class gets as many points, however few its nodes.
    shares = 1 / np.bincount(tags)[tags]
    nodes = rng.choice(len(tags), before.chunk(_PROBES), p=shares / shares.sum())
    lower, complement = np.hsplit(weights[nodes] / before.rule.one, 2)
    places = lower + rng.random(lower.shape) * (1 - complement - lower)
    points = old.low + places * (old.high - old.low)
    was, now = (
        network.tags(network.classify(scaling.encode(points, network.dtype).codes)[0])
        for network, scaling in ((before, old), (after, new))
    )
    # One point's grace, for a class that wins hardly any.
    kept = (np.bincount(was, was == now) + 1) / (np.bincount(was) + 1)
    if (was == now).mean() < _KEPT or kept.min() < _KEPT_OF_A_CLASS:
        worst = labels.take(kept.argmin(0, keepdims=True)).tolist()[0]
        raise _refusal(old, new, f"leave too few codes to tell class {worst!r} from the others")


def _refusal(old: Scaling, new: Scaling, harm: str) -> InputError:
    i = (new.step / old.step).argmax()
    return InputError(
        f"the lesson lies beyond the input range: feature {i} has {old.low[i]:g} to "
        f"{old.high[i]:g} and would need {new.low[i]:g} to {new.high[i]:g}, which would {harm}; "
        "check the lesson's units, or train again on all the rows with more bits"
    )
