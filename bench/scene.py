"""`artchip classify` on a scene of Landsat's size: memory, rate and growth."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio.transform import Affine

from artchip import SupervisedART
from artchip.data import bundled
from artchip.data.scenes.scene import open_scene
from artchip.data.schema import Schema
from artchip.workflows.answers import Classifier
from artchip.workflows.classify import classify_scene
from artchip.workflows.parallel import Workers
from bench.common import cpu_time, table

HEIGHT, WIDTH = 7000, 8000

# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([seconds, used.ru_utime + used.ru_stime, peak]))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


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
    with rasterio.open(path, "w", driver="GTiff", **size, **layout, **place) as raster:
        for top in range(0, height, 256):
            rows = min(256, height - top)
            window = (top, top + rows), (0, WIDTH)
            raster.write(np.moveaxis(strip(top, rows), -1, 0), window=window)
    return path


def command_cost(model: Path, scene: Path, jobs: int) -> Cost:
    command = ["classify", model, scene, "-o", model.with_name("map.tif"), "--jobs", str(jobs)]
    measured = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "artchip", *command]
    return Cost(*json.loads(subprocess.run(measured, check=True, capture_output=True).stdout))


def run() -> str:
    pines, cores = bundled.pines(), os.cpu_count() or 1
    model = SupervisedART(**pines.params).fit(pines.X_train, pines.y_train)
    pixels = strip(0, HEIGHT // 10).reshape(-1, 6)
    in_memory = len(pixels) / cpu_time(lambda: model.predict(pixels), 3)
    with tempfile.TemporaryDirectory() as scratch:
        model.save(saved := Path(scratch, "model.json"))
        tenth, whole = (write_scene(Path(scratch, f"{n}.tif"), n) for n in (HEIGHT // 10, HEIGHT))
        costs = {jobs: command_cost(saved, whole, jobs) for jobs in (1, cores)}
        classify = partial(classify_scene, Classifier(model, Schema.of(model)))
        small, large = (
            cpu_time(partial(classify, open_scene([path]), Path(scratch, "m.tif"), Workers(1)), n)
            for path, n in ((tenth, 3), (whole, 1))
        )
    command, loaded = (HEIGHT * WIDTH / t / in_memory for t in (costs[1].cpu_seconds, large))
    runs = [
        [jobs, f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}", f"{cost.peak_bytes / 1e6:,.0f}"]
        for jobs, cost in costs.items()
    ]
    return f"""# A whole scene

`artchip classify` with the `pines` model ({model.n_nodes_:,} nodes) on a tiled and deflated GeoTIFF
of {HEIGHT:,} × {WIDTH:,} pixels and six 8-bit bands: Indian Pines repeated, with seeded noise of
±2. Each row is one run of the whole command, with start-up, decoding and writing.

{table(["Cores", "Seconds", "CPU seconds", "Peak memory, MB"], runs)}

From memory, `predict` takes {in_memory / 1e6:.1f} million of the same pixels a second. The whole
command runs at {command:.2f} of that rate, or {loaded:.2f} without start-up. Ten times the pixels
take {large / small:.1f} times as long, again without start-up. Rates are by CPU time on one core.
"""
