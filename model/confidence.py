"""Class confidences, from how far each class's best node ranks below the winner."""

import numpy as np

from artchip.model.network import Network

# Odds fall by e for this share of the winner's distance, plus this share of the mean box side.
_BY_DISTANCE, _BY_SIDE = 0.2, 0.02
# They stop falling at e^-10, which spares the search from looking any further.
_DEPTH = 10


def confidence(network: Network, samples: np.ndarray, tags: np.ndarray, grain: float) -> np.ndarray:
    """A row that sums to one for each sample, with a column for each of the `tags`.

    `grain` is the side that even a box around one point has, as a share of the input range.
    """
    rule, bank, index = network.rule, network.bank, network.index()
    places, overlaps = network.classify(samples)
    best = (bank.norms[places] - overlaps) * bank.scales[places] + bank.offsets[places]
    # Under `difference` even a perfect match has a cost.
    distances = best if rule.weber else np.maximum(best - (1 - rule.gain) * rule.span, 0)
    side = abs(1 - index.mean_norm / (network.width / 2 * rule.one)) + grain
    softness = _BY_DISTANCE * distances + _BY_SIDE * side * rule.span
    costs = index.class_costs(samples, best + _DEPTH * softness, tags.max() + 1)
    odds = np.exp(np.clip((best[:, None] - costs) / softness[:, None], -_DEPTH, 0))
    # Ties go as `predict` breaks them.
    odds[np.arange(len(samples)), network.tags(places)] = 1 + 1e-6
    odds = odds[:, tags]
    return odds / odds.sum(axis=1, keepdims=True)
