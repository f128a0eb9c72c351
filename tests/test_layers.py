"""Imports go one way, as docs/development.md lists them."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

LAYERS = ["data", "model", "hw", "host", "sim", "boards", "workflows", "report", "cli"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_none_above_it(layer):
    above = tuple(f"artchip.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    banned = above + ("amaranth",) * (layer in ("data", "model"))
    files = list(Path(import_module(f"artchip.{layer}").__file__).parent.rglob("*.py"))
    assert len(files) > 1
    assert not [(f.name, name) for f in files for name in imported(f) if name.startswith(banned)]
