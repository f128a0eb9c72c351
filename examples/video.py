"""A parallel core labels a stream of pixels, one a clock, and is taught a class between frames.

The frames are small and synthetic, and the core is its Verilog in simulation.
"""

import numpy as np

from artchip import SupervisedART, connect

WIDTH, HEIGHT = 160, 90
BLANKING = 45 * 2200  # the pixel clocks between two frames of 1080p60
COLOURS = {"sky": (120, 170, 235), "grass": (60, 140, 55), "ball": (225, 95, 30)}


def frame(number, rng):
    """Noisy RGB pixels in raster order, and what each shows. A ball flies in at frame 1."""
    row, column = np.mgrid[:HEIGHT, :WIDTH]
    names = np.where(row < 45 + 6 * np.sin((column + 9 * number) / 20), "sky", "grass")
    names[np.hypot(row - 40, column - 45 * number + 20) < 14] = "ball"
    clean = np.array([COLOURS[name] for name in names.flat]) * (1.1 - row.reshape(-1, 1) / 400)
    return np.rint(rng.normal(clean, 5)).clip(0, 255), names.ravel()


def main():
    rng = np.random.default_rng(0)
    model = SupervisedART(0.85, choice="difference", capacity=8, input_range=(0, 255))
    model.fit(*frame(0, rng))
    with connect("sim", model=model, parallel=True) as chip:
        for number in 1, 2, 3:
            pixels, names = frame(number, rng)
            seen, ball = chip.classify(pixels), names == "ball"
            print(
                f"Frame {number}: {len(pixels):,} pixels in {chip.device.cycles:,} cycles, "
                f"{np.mean(seen.label == names):.1%} right. "
                f"Of the ball, {np.mean(~seen.familiar[ball]):.1%} is unknown."
            )
            if number == 1:
                lesson = rng.permutation(pixels[~seen.familiar])[:200]
                chip.learn(lesson, ["ball"] * len(lesson))
                print(
                    f"Taught {len(lesson)} unknown pixels as 'ball' in {chip.device.cycles:,} "
                    f"cycles, of the {BLANKING:,} between two frames of 1080p60."
                )


if __name__ == "__main__":
    main()
