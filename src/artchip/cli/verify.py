from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from artchip.cli.command import Result, columns, wrote
from artchip.cli.console import progress_bars, say
from artchip.cli.inputs import Labelled, open_model
from artchip.cli.options import Lanes, ModelFile, SpareClasses, SpareNodes, protect
from artchip.cli.shape import Shape
from artchip.errors import InputError

if TYPE_CHECKING:
    from artchip.sim.verify import Verification


def verify(
    model: ModelFile,
    data: Labelled,
    shape: Shape,
    lanes: Lanes = None,
    board: Annotated[
        str | None, typer.Option(metavar="NAME", help="Simulate the core that `build` would make.")
    ] = None,
    fastest: Annotated[
        bool, typer.Option("--fastest", help="With --board: that of `build --fastest`.")
    ] = False,
    spare_nodes: SpareNodes = None,
    spare_classes: SpareClasses = 4,
    waveform: Annotated[
        Path | None,
        typer.Option(
            metavar="VCD", help="Record the cycles around the first difference.", dir_okay=False
        ),
    ] = None,
) -> Result:
    """Run DATA through the simulated Verilog and the model, and fail on any difference.

    Both classify DATA with MODEL preloaded, then clear, learn DATA in order and classify again.
    """
    from artchip.hw.sizing import size_core
    from artchip.sim.sensor import with_front_end
    from artchip.sim.verify import verify

    if fastest and not board:
        raise InputError("--fastest needs --board")
    options = shape.options(board)
    protect([model, *data.files], waveform)
    network, schema = open_model(model)
    spares: dict[str, Any] = {"spare_nodes": spare_nodes, "spare_classes": spare_classes}
    if board:
        from artchip.boards.plan import plan

        planned = plan(network, board, lanes, fastest, **spares)
        for note in planned.notes:
            say(note)
        spec = planned.spec
    else:
        spec = size_core(network, lanes, **spares, **options)
    samples = data.read_for(network, schema)
    with progress_bars() as progress:
        found = verify(network, spec, samples.X, samples.y, waveform=waveform, progress=progress)
        found = with_front_end(found, network, spec, samples, progress)
    text = describe(found) + (f"\n{wrote(waveform)}" if waveform else "")
    core = {"lanes": spec.lanes, "capacity": spec.capacity}
    summary = found.summary() | core | {"first_difference": found.first_difference}
    return Result(text, summary, passed=not found.mismatches)


def describe(found: "Verification") -> str:
    work = f"classified {len(found.classified.label):,}"
    if found.learn:
        work = f"learned {found.learned:,} samples into {found.nodes:,} nodes and {work}"
    work = f"The simulated Verilog {work}"
    if found.mismatches:
        verdict = f"{found.mismatches:,} results differ from the model's. The first:"
        return f"{work}.\n{verdict}\n{found.first_difference}"
    steps = {"Learn": found.learn, "Classify": found.classify, "Classify one alone": found.latency}
    rows = [
        [step, f"{cycles.mean:,.1f}", f"{cycles.worst:,}"]
        for step, cycles in steps.items()
        if cycles
    ]
    table = columns([["Cycles a sample", "Mean", "Worst"], *rows])
    return f"{work}, with no difference from the model.\n{table}"
