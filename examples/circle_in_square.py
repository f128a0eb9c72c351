"""Circle-in-the-square: is a point of the unit square inside the circle of half its area?

Carpenter et al. (1992) report 88.6% with 12 categories after 100 exemplars.
"""

import numpy as np

from artchip import SupervisedART

SEEDS, TEST_POINTS = 50, 1000


def points(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    X = rng.random((count, 2))
    return X, np.where(np.pi * np.square(X - 0.5).sum(axis=1) < 0.5, "inside", "outside")


def trials(exemplars: int) -> tuple[np.ndarray, np.ndarray]:
    """Each seed's test accuracy, and its number of nodes."""
    accuracy, nodes = [], []
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        model = SupervisedART(vigilance=0, input_range=(0, 1), epochs=10)
        model.fit(*points(exemplars, rng))
        accuracy.append(model.score(*points(TEST_POINTS, rng)))
        nodes.append(model.n_nodes_)
    return np.array(accuracy), np.array(nodes)


if __name__ == "__main__":
    print("Carpenter et al., 100 exemplars: 88.6% with 12 nodes")
    for exemplars in 100, 1000:
        accuracy, nodes = trials(exemplars)
        print(
            f"{SEEDS} seeds, {exemplars:,} exemplars: {accuracy.mean():.1%} "
            f"({accuracy.min():.1%} to {accuracy.max():.1%}) "
            f"with {nodes.mean():.0f} nodes ({nodes.min()} to {nodes.max()})"
        )
