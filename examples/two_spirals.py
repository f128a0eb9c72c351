"""The two spirals: 97 points on each of two arms that wind three times.

Tests on the points halfway between the training points, and draws the regions that were learned.
"""

import numpy as np

from artchip import SupervisedART

REACH = 6.5


def spirals(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    angle, radius = steps * np.pi / 16, REACH * (104 - steps) / 104
    arm = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    return np.vstack([arm, -arm]), np.repeat(["#", "."], len(steps))


def drawing(model: SupervisedART, rows: int = 36) -> str:
    x, y = np.meshgrid(np.linspace(-REACH, REACH, 2 * rows), np.linspace(REACH, -REACH, rows))
    answers = model.predict(np.column_stack([x.ravel(), y.ravel()]))
    return "\n".join(map("".join, answers.reshape(x.shape)))


if __name__ == "__main__":
    train, test = spirals(np.arange(97)), spirals(np.arange(96) + 0.5)
    for vigilance in 0, 0.9, 0.95:
        model = SupervisedART(vigilance, input_range=(-REACH, REACH), epochs=10).fit(*train)
        print(
            f"vigilance {vigilance:.2f}: {model.n_nodes_} nodes, "
            f"{model.score(*train):.1%} of the training points, "
            f"{model.score(*test):.1%} of those between"
        )
    print(drawing(model))
