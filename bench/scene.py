"""`artchip classify` on a scene of Landsat's size: memory, rate and growth."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from rasterio.transform import Affine

from artchip import SupervisedART
from artchip.data import bundled
from artchip.data.scene import open_raster
from bench.common import best_time, table, verdict

HEIGHT, WIDTH = 7000, 8000

# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024)]))
"""


def strip(top: int, rows: int) -> np.ndarray:
    """Indian Pines repeated, with noise so that the copies differ: (row, column, band)."""
    pines = bundled.pines_scene()[0].astype(np.int16)
    pixels = pines[np.arange(top, top + rows) % len(pines)][:, np.arange(WIDTH) % len(pines)]
    noise = np.random.default_rng(top).integers(-2, 3, pixels.shape, np.int16)
    return np.clip(pixels + noise, 0, 255).astype(np.uint8)


def write_scene(path: Path, height: int) -> Path:
    layout = {"tiled": True, "compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
    place = {"crs": "EPSG:32616", "transform": Affine(30, 0, 500_000, 0, -30, 4_500_000)}
    size = {"height": height, "width": WIDTH, "count": 6, "dtype": "uint8"}
    with open_raster(path, "w", driver="GTiff", **size, **layout, **place) as raster:
        for top in range(0, height, 256):
            rows = min(256, height - top)
            window = (top, top + rows), (0, WIDTH)
            raster.write(np.moveaxis(strip(top, rows), -1, 0), window=window)
    return path


def classify(model: Path, scene: Path, jobs: int) -> tuple[float, int]:
    """The seconds and peak bytes of the whole command."""
    command = ["classify", model, scene, "-o", model.with_name("map.tif"), "--jobs", str(jobs)]
    measured = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "artchip", *command]
    return tuple(json.loads(subprocess.run(measured, check=True, capture_output=True).stdout))


def run() -> str:
    pines, cores = bundled.pines(), os.cpu_count() or 1
    model = SupervisedART(**pines.params).fit(pines.X_train, pines.y_train)
    pixels = strip(0, HEIGHT // 10).reshape(-1, 6)
    in_memory = len(pixels) / best_time(lambda: model.predict(pixels), repeats=2)
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "model.json")
        model.save(saved)
        tiny, tenth, whole = (
            write_scene(Path(scratch, f"{rows}.tif"), rows) for rows in (1, HEIGHT // 10, HEIGHT)
        )
        start = min(classify(saved, tiny, 1)[0] for _ in range(2))
        runs = {
            (rows, jobs): classify(saved, scene, jobs)
            for scene, rows, jobs in [
                (tenth, HEIGHT // 10, 1),
                (whole, HEIGHT, 1),
                (whole, HEIGHT, cores),
            ]
        }
    seconds = runs[HEIGHT, 1][0]
    peak = max(memory for _, memory in runs.values())
    ratio = HEIGHT * WIDTH / seconds / in_memory
    growth = (seconds - start) / (runs[HEIGHT // 10, 1][0] - start)
    timings = [
        [
            f"{rows:,} × {WIDTH:,}",
            jobs,
            f"{time:.1f}",
            f"{rows * WIDTH / time / 1e6:.1f}",
            f"{memory / 1e6:,.0f}",
        ]
        for (rows, jobs), (time, memory) in runs.items()
    ]
    goals = [
        ["Under 1 GB of memory", f"{peak / 1e9:.2f} GB", verdict(peak < 1e9)],
        ["At least half the rate of `predict`", f"{ratio:.2f} of it", verdict(ratio >= 0.5)],
        [
            "Ten times the pixels take 7 to 13 times as long",
            f"{growth:.1f} times",
            verdict(7 <= growth <= 13),
        ],
    ]
    return f"""## A whole scene

`artchip classify` with the `pines` model ({model.n_nodes_:,} nodes) on a six-band, 8-bit, tiled and
deflated GeoTIFF: Indian Pines repeated, with seeded noise of ±2. Each time is one run of the whole
command, with start-up ({start:.1f} s), decoding and writing. On one core, `predict` takes
{in_memory / 1e6:.1f} million of the same pixels a second from memory.

{table(["Pixels", "Cores", "Seconds", "Million pixels a second", "Peak memory, MB"], timings)}

The rate compares one core with one core. The growth leaves start-up out.

{table(["Goal", "Measured", ""], goals)}
"""
