from pathlib import Path
from typing import Annotated

import typer

from artchip.cli.command import Result, wrote
from artchip.cli.options import ModelFile, protect


def pack(
    model: ModelFile,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="The block to write.", dir_okay=False),
    ],
) -> Result:
    """Write MODEL as a checked block of bytes, for firmware to restore to a generated core."""
    from artchip import load
    from artchip.files import replacing
    from artchip.sim.integration.block import to_block

    protect([model], output)
    network = load(model)
    block = to_block(network)
    with replacing(output) as draft:
        draft.write_bytes(block)
    text = f"{network.n_nodes_:,} nodes take {len(block):,} bytes.\n{wrote(output)}"
    return Result(text, {"nodes": network.n_nodes_, "bytes": len(block), "block": output})
