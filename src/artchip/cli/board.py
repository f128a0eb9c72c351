import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from artchip.cli.command import Result
from artchip.cli.console import progress_bars, say
from artchip.cli.inputs import open_model
from artchip.cli.options import Lanes, ModelFile, SpareClasses, SpareNodes


def board(
    context: typer.Context,
    model: ModelFile,
    flash: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Keep the board's flash here, so that stopping it is a power cut.",
            dir_okay=False,
        ),
    ] = None,
    lanes: Lanes = None,
    spare_nodes: SpareNodes = None,
    spare_classes: SpareClasses = 4,
) -> Result:
    """Simulate a board that holds MODEL, print its serial port, and run until Ctrl-C."""
    from artchip.hw.image import Image
    from artchip.hw.sizing import size_core
    from artchip.sim.virtual_board import Storage, VirtualBoard

    network, _ = open_model(model)
    spec = size_core(network, lanes, spare_nodes=spare_nodes, spare_classes=spare_classes)
    storage = Storage.programmed(network, spec, flash)
    with progress_bars() as progress:
        virtual = VirtualBoard(spec, Image.of(network, spec), progress, storage)

    # Runs once the result is printed, because callers wait for the port's name.
    @context.call_on_close
    def serve() -> None:
        with virtual, suppress(KeyboardInterrupt):
            sys.stdout.flush()
            say(f"The board is running. Use it with --device {virtual.port}; Ctrl-C stops it.")
            virtual.wait()

    summary = {"port": virtual.port, "lanes": spec.lanes, "capacity": spec.capacity}
    return Result(virtual.port, summary)
