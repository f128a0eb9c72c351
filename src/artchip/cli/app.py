"""The `artchip` program. Commands import what is heavy when they run, so `--help` is quick."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Sequence

import typer

from artchip.cli.board import board
from artchip.cli.build import build
from artchip.cli.classify import OptionalLevel, classify
from artchip.cli.command import command
from artchip.cli.compare import compare
from artchip.cli.demo import demo
from artchip.cli.evaluate import evaluate
from artchip.cli.generate import generate
from artchip.cli.pack import pack
from artchip.cli.read import read
from artchip.cli.sweep import sweep
from artchip.cli.teach import teach
from artchip.cli.train import train
from artchip.cli.verify import verify

app = typer.Typer(
    help="A classifier that learns on an FPGA, built with open tools alone.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


app.command()(command(demo))
app.command()(command(train))
app.command(cls=OptionalLevel)(command(classify))
app.command()(command(evaluate))
app.command()(command(teach))
app.command()(command(read))
app.command()(command(compare))
app.command()(command(sweep))
app.command()(command(generate))
app.command()(command(pack))
app.command()(command(verify))
app.command()(command(build))
app.command()(command(board))


def main(args: Sequence[str] | None = None) -> None:
    # Imports make many objects that live to the end; searching them for cycles slows every start.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Unwind as Ctrl-C does, so that half-written scratch files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may lie outside its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    app(args, prog_name="artchip")
