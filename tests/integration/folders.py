"""Small models, their generated folders, and the outside tools that integrators run on them."""

import subprocess

import numpy as np

from artchip import SupervisedART
from artchip.hw.sizing import size_core
from artchip.sim.integration import write_folder

X = np.random.default_rng(0).uniform([-5, 0, 1e3], [5, 1e-3, 1e6], (40, 3))
Y = np.digitize(X[:, 0], [-2, 2]) * 10 - 10
LIFELONG = {"dynamics": "lifelong", "capacity": 12, "vigilance": "auto"}


def trained(kind=SupervisedART, labels=Y, **settings):
    return kind(**{"vigilance": 0.75} | settings).fit(X, labels)


def sized(model, lanes=3, **options):
    return size_core(model, lanes, **{"spare_nodes": 6, "spare_classes": 2} | options)


def generated(folder, model=None, **options):
    model = trained() if model is None else model
    return write_folder(model, sized(model), folder, **options)


def run(*command, cwd):
    """The exit status and all that was printed."""
    done = subprocess.run(
        [str(word) for word in command], cwd=cwd, capture_output=True, text=True, timeout=300
    )
    return done.returncode, done.stdout + done.stderr


def simulate(*sources):
    folder = sources[0].parent
    assert run("iverilog", "-g2005", "-o", "bench", *sources, cwd=folder) == (0, "")
    return run("vvp", "bench", cwd=folder)


def compile_c(source, output, *flags, language="c"):
    """Any warning is an error."""
    path = output.with_suffix(".c" if language == "c" else ".cc")
    path.write_text(source)
    standard = ["-x", language, "-std=c99" if language == "c" else "-std=c++11"]
    strict = ["-O2", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
    status, log = run("c++", *standard, *strict, *flags, path, "-o", output, cwd=output.parent)
    assert status == 0, log
    return output
