from typing import Annotated, Literal

import typer

from artchip.cli.command import Result, wrote
from artchip.cli.console import progress_bars
from artchip.cli.options import (
    Fold,
    Lanes,
    Learns,
    ModelFile,
    OutputFolder,
    Prune,
    SpareClasses,
    SpareNodes,
)


def generate(
    model: ModelFile,
    output: OutputFolder,
    lanes: Lanes = None,
    fold: Fold = None,
    spare_nodes: SpareNodes = None,
    spare_classes: SpareClasses = 4,
    learning: Learns = True,
    prune: Prune = False,
    bus: Annotated[
        Literal["native", "axi"],
        typer.Option(help="Two ready/valid streams, or AXI4-Stream with AXI4-Lite."),
    ] = "native",
    name: Annotated[
        str,
        typer.Option("--name", metavar="NAME", help="Names the module, the files and C symbols."),
    ] = "artchip_core",
    clock: Annotated[
        float, typer.Option(metavar="MHZ", help="The clock that the constraint file asks for.")
    ] = 50,
) -> Result:
    """Write a core that holds MODEL: Verilog, testbench, C header, constraints and datasheet."""
    from artchip import load
    from artchip.hw.sizing import size_core
    from artchip.sim.integration import write_folder

    network = load(model)
    options = {"learning": learning, "prune": prune}
    spec = size_core(network, lanes, fold, spare_nodes, spare_classes, **options)
    with progress_bars() as progress:
        files = write_folder(
            network, spec, output, name=name, bus=bus, clock_mhz=clock, progress=progress
        )
    text = (
        f"{name} holds {network.n_nodes_:,} nodes and has room for {spec.capacity:,}, "
        f"in {spec.lanes} lanes with a fold of {spec.fold}.\n{wrote(*files.values())}"
    )
    sizes = {"lanes": spec.lanes, "fold": spec.fold, "capacity": spec.capacity}
    return Result(text, {"name": name, "bus": bus, "nodes": network.n_nodes_} | sizes | files)
