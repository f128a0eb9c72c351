"""Imports go one way, as docs/development.md lists them, and every package is in the wheel."""

import ast
import os
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["data", "model", "hw", "host", "sim", "boards", "workflows", "report", "cli"]
FILES = {
    ".".join(Path(folder, name).relative_to(ROOT / "src").with_suffix("").parts): Path(folder, name)
    for folder, _, names in os.walk(ROOT / "src" / "artchip", followlinks=True)
    for name in names
    if name.endswith(".py")
}
MODULES = {name.removesuffix(".__init__"): path for name, path in FILES.items()}


def imported(module):
    """Every module that it names, inside functions and for type checking too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_none_above_it(layer):
    above = tuple(f"artchip.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    banned = above + ("amaranth",) * (layer in ("data", "model"))
    modules = [name for name in MODULES if f"{name}.".startswith(f"artchip.{layer}.")]
    assert len(modules) > 1
    assert not [(x, name) for x in modules for name in imported(x) if f"{name}.".startswith(banned)]


def test_there_is_no_import_cycle():
    graph = {module: MODULES.keys() & imported(module) for module in MODULES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_the_wheel_lists_every_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    packages = {name.removesuffix(".__init__") for name in FILES if name.endswith("__init__")}
    assert set(project["tool"]["setuptools"]["packages"]) == packages
