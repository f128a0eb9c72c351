import os
import subprocess
import sys

from tests.cli import reference


def program(*words, **environment):
    command = [sys.executable, "-X", "importtime", "-m", "artchip", *words]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_help_imports_nothing_heavy():
    run = program("--help", PYTHONIOENCODING="ascii")
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert run.returncode == 0 and "classify" in run.stdout and "typer" in imported
    assert not imported & {"numba", "amaranth", "sklearn", "pandas", "rasterio", "matplotlib"}


def test_the_command_reference_is_current():
    current = reference.PAGE.read_text(encoding="utf-8") == reference.page()
    assert current, "run: python -m tests.cli.reference"


def test_names_cannot_steer_the_terminal(artchip, trees):
    trees.rename(columns={"girth": "\x1b[2J[red]girth"}).to_csv("trees.csv", index=False)
    assert "?[2J[red]girth" in artchip("train trees.csv -o m.json").err
