"""ART 3's search (Carpenter and Grossberg, 1990), in which a wrong winner uses up its transmitter.

Fields a, b and c hold the input, the features and the categories. Each is an array of
(layer, quantity, node), with three layers and the quantities x, y = unit(x) and S = g(y).
"""

from typing import NamedTuple

import numpy as np

from artchip.model.family.search import NO_NODE, norm
from artchip.model.kernels.jit import kernel, step
from artchip.model.rules import FLOAT_EPSILON

STEP = 0.005  # of time
E = 1e-4  # in unit(x) = x / (e + ‖x‖)
SIGNAL = 1 / 0.3  # the slope of g in fields a and b
X, Y, S = range(3)
# Uncommitted nodes, whose weights are too small to win. They count only in field c's threshold.
_SPARE = 10


class Paths(NamedTuple):
    """From every node of one field to every node of another, as (sender, receiver)."""

    weights: np.ndarray  # z
    stored: np.ndarray  # u
    bound: np.ndarray  # v
    used: np.ndarray  # by sender: whether it has sent, before which u = z and v = 0
    inputs: np.ndarray  # by receiver: the sum of v

    @classmethod
    def at_rest(cls, weights: np.ndarray) -> "Paths":
        senders, receivers = weights.shape
        used, inputs = np.zeros(senders, bool), np.zeros(receivers)
        return cls(weights.copy(), weights.copy(), np.zeros(weights.shape), used, inputs)


class Circuit(NamedTuple):
    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    up: Paths
    down: Paths

    @classmethod
    def at_rest(cls, bottom_up: np.ndarray, top_down: np.ndarray) -> "Circuit":
        """Both weights are (node, feature)."""
        nodes, features = bottom_up.shape
        a, b, c = (np.zeros((3, 3, size)) for size in (features, features, nodes))
        return cls(a, b, c, Paths.at_rest(bottom_up.T), Paths.at_rest(top_down))


@step
def _iterate(
    field: np.ndarray, below: np.ndarray, above: np.ndarray, live: float, theta: float, single: bool
) -> None:
    """Update each layer in turn. `live` is 0 in a reset, and `single` seeks a single winner."""
    for layer in range(3):
        x, y, signals = field[layer, X], field[layer, Y], field[layer, S]
        lower = below if layer == 0 else field[layer - 1, S]
        upper, gain = (above, 0.9) if layer == 2 else (field[layer + 1, S], 10.0)
        kept = 1.0 if layer == 1 else live
        for i in range(len(x)):
            x[i] = kept * (lower[i] + (gain * upper[i] if len(upper) else 0.0))
        scale = 1 / (E + norm(x))
        for i in range(len(x)):
            y[i] = x[i] * scale
            signal = (5 * (y[i] - theta)) ** 2 if single else SIGNAL * y[i]
            signals[i] = signal if y[i] > theta else 0.0


@step
def _transmit(paths: Paths, signals: np.ndarray, targets: np.ndarray, live: float) -> None:
    """An Euler step of the stored and bound transmitter."""
    inputs = paths.inputs
    for j in range(len(inputs)):
        inputs[j] = 0.0
    for i in range(len(signals)):
        paths.used[i] |= signals[i] > 0
        if paths.used[i]:
            z, u, v, rate = paths.weights[i], paths.stored[i], paths.bound[i], 0.1 * signals[i]
            for j in range(len(inputs)):
                release = rate * u[j] * (targets[j] + 1)
                u[j] += STEP * (z[j] - u[j] - release)
                v[j] = live * (v[j] + STEP * (release - v[j]))
                inputs[j] += v[j]


@step
def _match(circuit: Circuit) -> float:
    a, b, total = circuit.a[1, Y], circuit.b[1, Y], 0.0
    for i in range(len(a)):
        total += (a[i] + b[i]) ** 2
    return np.sqrt(total) / (E + norm(a) + norm(b))


@kernel
def run(
    circuit: Circuit,
    sample: np.ndarray,
    theta: float,
    vigilance: float,
    hold: int,
    right: np.ndarray,
    matches: np.ndarray,
    winners: np.ndarray,
) -> int:
    """The first node of the `right` class to stay active for `hold` steps, if one does in time.

    Each step notes its match and its most active node, and the length of those notes is the time
    allowed. A node of another class that holds raises vigilance just past its match.
    """
    a, b, c, up, down = circuit
    nothing, crowd = sample[:0], 1 / np.sqrt(len(right) + _SPARE)
    winner, held = NO_NODE, 0
    for now in range(len(matches)):
        matches[now] = match = _match(circuit)
        if held >= hold and match >= vigilance:
            if right[winner]:
                return winner
            vigilance = match + FLOAT_EPSILON
        live = 0.0 if match < vigilance else 1.0
        for _ in range(5):
            _iterate(a, sample, nothing, 1.0, theta, False)
            _iterate(b, a[2, S], down.inputs, live, theta, False)
            _iterate(c, up.inputs, nothing, live, crowd, True)
        _transmit(up, b[2, S], c[0, X], live)
        _transmit(down, c[0, S], b[2, X], live)
        before, winner, best = winner, NO_NODE, 0.0
        for node in range(len(right)):
            if c[0, S, node] > best:
                winner, best = node, c[0, S, node]
        held = held + 1 if winner == before != NO_NODE else 0
        winners[now] = winner
    return NO_NODE
