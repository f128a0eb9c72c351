from dataclasses import asdict
from typing import Annotated, Any, Literal

import typer

from artchip.cli.command import Result, wrote
from artchip.cli.console import progress_bars
from artchip.cli.options import (
    Lanes,
    Learns,
    ModelFile,
    OutputFolder,
    SpareClasses,
    SpareNodes,
    protect,
)
from artchip.cli.shape import Shape
from artchip.wording import counted


def generate(
    model: ModelFile,
    output: OutputFolder,
    shape: Shape,
    lanes: Lanes = None,
    spare_nodes: SpareNodes = None,
    spare_classes: SpareClasses = 4,
    learning: Learns = True,
    board: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Size the core for this board's part, and estimate it."),
    ] = None,
    bus: Annotated[
        Literal["native", "axi", "wishbone"],
        typer.Option(help="Two ready/valid streams, AXI4-Stream with AXI4-Lite, or Wishbone B4."),
    ] = "native",
    name: Annotated[
        str,
        typer.Option("--name", metavar="NAME", help="Names the module, the files and C symbols."),
    ] = "artchip_core",
    clock: Annotated[
        float | None,
        typer.Option(
            metavar="MHZ",
            help="The clock that the constraint file asks for. By default 50, or the board's.",
        ),
    ] = None,
) -> Result:
    """Write a core that holds MODEL: Verilog, testbench, C header, constraints and datasheet."""
    from artchip import load
    from artchip.hw.sizing import size_core
    from artchip.sim.integration import DEFAULT_MHZ, folder_paths, write_folder

    chosen = shape.options(board)
    protect([model], *folder_paths(output, name).values())
    network = load(model)
    options: dict[str, Any] = {
        "spare_nodes": spare_nodes,
        "spare_classes": spare_classes,
        "learning": learning,
    }
    if board:
        from artchip.boards.plan import plan

        planned = plan(network, board, lanes, link=False, **options)
        spec, usual_mhz = planned.spec, planned.clock_mhz
        notes, sizes = [*planned.notes, planned.summary()], {"estimate": asdict(planned.estimate)}
    else:
        spec, usual_mhz = size_core(network, lanes, **options, **chosen), DEFAULT_MHZ
        notes, sizes = [], {}
    mhz = usual_mhz if clock is None else clock
    with progress_bars() as progress:
        files = write_folder(
            network, spec, output, name=name, bus=bus, clock_mhz=mhz, progress=progress
        )
    held = (
        f"{name} holds {network.n_nodes_:,} nodes and has room for {spec.capacity:,}, "
        f"in {counted(spec.lanes, 'lane')} with a fold of {spec.fold}."
    )
    if spec.transfers > 1:
        held += f" A sample is {spec.transfers} transfers of {spec.port_features} features."
    core = {"name": name, "bus": bus, "nodes": network.n_nodes_, "capacity": spec.capacity}
    core |= {
        "engine": spec.engine,
        "lanes": spec.lanes,
        "fold": spec.fold,
        "transfers": spec.transfers,
    }
    return Result("\n".join([held, *notes, wrote(*files.values())]), core | sizes | files)
