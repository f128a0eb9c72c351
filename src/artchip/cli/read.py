from typing import Annotated

import typer

from artchip.cli.command import Result, wrote
from artchip.cli.console import progress_bars
from artchip.cli.device import Baud
from artchip.cli.options import OutputModel
from artchip.errors import InputError


def read(
    device: Annotated[str, typer.Option(metavar="PORT", help="The board's serial port.")],
    output: OutputModel,
    baud: Baud = None,
) -> Result:
    """Write the model that a board holds, with its names and scaling. The board is not changed."""
    from artchip import connect
    from artchip.data.schema import Schema
    from artchip.hw.link_protocol import DEFAULT_BAUD
    from artchip.workflows.answers import is_clusterer

    if device == "sim":
        raise InputError("a new simulated core holds nothing; give the port of `artchip board`")
    with progress_bars() as progress:
        with connect(device, baud=baud or DEFAULT_BAUD, progress=progress) as chip:
            model = chip.read_model(limits=False)
    model.save(output)
    classes = [] if is_clusterer(model) else model.classes_.tolist()
    lines = [f"The board holds {model.n_nodes_:,} nodes."]
    if classes:
        lines.append(f"Classes: {', '.join(map(Schema.of(model).name, classes))}.")
    summary = {"model": output, "nodes": model.n_nodes_, "classes": classes}
    return Result("\n".join([*lines, wrote(output)]), summary)
