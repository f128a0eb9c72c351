from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from artchip.cli.command import Result, columns, wrote
from artchip.cli.console import progress_bars, say
from artchip.cli.inputs import open_model
from artchip.cli.options import (
    Lanes,
    Learns,
    ModelFile,
    OutputFolder,
    SpareClasses,
    SpareNodes,
    protect,
)
from artchip.wording import counted

if TYPE_CHECKING:
    from artchip.boards.build import Built
    from artchip.boards.plan import Plan


def build(
    model: ModelFile,
    output: OutputFolder,
    board: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="icebreaker, ulx3s, tangnano9k, a module of amaranth-boards such as versa_ecp5, "
            "or a board's .py file.",
        ),
    ],
    lanes: Lanes = None,
    fastest: Annotated[
        bool, typer.Option("--fastest", help="Allow many lanes or pruning, and a longer build.")
    ] = False,
    learning: Learns = True,
    spare_nodes: SpareNodes = None,
    spare_classes: SpareClasses = 4,
    flash: Annotated[
        bool,
        typer.Option(help="Keep lessons in the board's flash. Without it the design is smaller."),
    ] = True,
    clock: Annotated[
        float | None,
        typer.Option(metavar="MHZ", help="Meet this clock or fail. By default one is found."),
    ] = None,
    baud: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="The serial link's rate. By default 1,000,000."),
    ] = None,
    uart: Annotated[
        str | None,
        typer.Option(
            metavar="RX,TX",
            help="The FPGA's pins for a serial adapter of your own, such as N17,M18 or "
            "pmod_0:1,pmod_0:2.",
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=1, max=2**31 - 1, help="Seeds the placer.")
    ] = 1,
    time_limit: Annotated[
        int, typer.Option(metavar="MINUTES", min=1, max=10_000, help="For each run of a tool.")
    ] = 60,
    program: Annotated[
        bool, typer.Option("--program", help="Then load the board with its usual programmer.")
    ] = False,
    to_flash: Annotated[
        bool,
        typer.Option(
            "--to-flash", help="Put the bitstream in flash, so that it starts at power-up."
        ),
    ] = False,
) -> Result:
    """Make a bitstream that holds MODEL behind a serial link, and check its timing."""
    from artchip.boards.board import find_board
    from artchip.boards.build import build, outputs
    from artchip.boards.flow.programmer import Programmer
    from artchip.boards.plan import plan
    from artchip.hw.link_protocol import DEFAULT_BAUD

    network, _ = open_model(model)
    target = find_board(board) if uart is None else find_board(board).with_uart(uart)
    planned = plan(
        network, target, lanes, fastest, learning, spare_nodes, spare_classes, flash=flash
    )
    files = outputs(planned, output)
    protect([model], *files.values())
    programmer = Programmer(target, to_flash, planned.flash) if program or to_flash else None
    baud = baud or DEFAULT_BAUD
    target.pll(planned.clock_mhz if clock is None else clock, baud)
    for note in planned.notes:
        say(note)
    say("A build takes minutes, and one more for each tool that has never run here before.")
    with progress_bars() as progress:
        built = build(network, planned, output, clock, baud, seed, 60 * time_limit, progress)
    if programmer:
        say(f"Programming the {planned.board.name} with {built.bitstream}...")
        programmer.program(built.bitstream, built.flash)

    spec, routed = planned.spec, built.routed
    data = {
        "board": planned.board.name,
        "bitstream": built.bitstream,
        "flash": built.flash and {"file": built.flash.path, "address": built.flash.address},
        "sensor_pins": planned.extras.sensor,
        "verilog": files["verilog"],
        "fmax_mhz": routed.fmax_mhz,
        "clock_mhz": routed.clock_mhz,
        "baud": baud,
        "seed": built.seed,
        "attempts": built.attempts,
        "nodes": network.n_nodes_,
        "capacity": spec.capacity,
        "classes": spec.classes,
        "lanes": spec.lanes,
        "fold": spec.fold,
        "chains": spec.chains,
        "pruned": spec.prune,
        "learning": spec.learning,
        **asdict(routed.resources),
        "flip_flops": routed.flip_flops,
        "estimate": asdict(planned.estimate),
        "samples_per_second": asdict(built.rates),
        "programmed": bool(programmer),
    }
    parts: tuple[str, ...] = (
        _core(planned, built, network.n_nodes_),
        _resources(planned, built),
        _rates(built, baud),
    )
    if sites := planned.extras.sensor:
        rows = [[port, " ".join(pins)] for port, pins in sites.items()]
        parts += (columns([["Sensor port", "Pins, lowest bit first"], *rows]),)
    return Result("\n\n".join([*parts, wrote(*files.values())]), data)


def _core(planned: "Plan", built: "Built", nodes: int) -> str:
    spec, routed = planned.spec, built.routed
    chains = f", as {counted(spec.chains, 'chain')}" if spec.chains else ""
    text = (
        f"The {planned.board.name} holds {nodes:,} nodes and has room for {spec.capacity:,}, in "
        f"{counted(spec.lanes, 'lane')} with a fold of {spec.fold}{chains}.\n"
        f"Its clock is {routed.clock_mhz:.4g} MHz, and the routed design reaches "
        f"{routed.fmax_mhz:.1f} MHz."
    )
    if built.attempts > 1:
        text += " An earlier attempt missed timing."
    if built.flash:
        text += (
            f"\nIt keeps its lessons in the flash. {built.flash.path.name} belongs there at "
            f"{built.flash.address:#x}, where --program writes it."
        )
    if spec.prune:
        text += (
            "\nIt skips rows that cannot win, so its rates are simulated, on samples near its "
            "nodes.\n`artchip verify --board NAME --fastest` counts its cycles on your data."
        )
    return text


def _resources(planned: "Plan", built: "Built") -> str:
    from artchip.boards.family import RESOURCE_NAMES

    counts = built.routed.resources, planned.estimate, planned.board.resources
    rows = [
        [label[0].upper() + label[1:], *(f"{getattr(count, name):,}" for count in counts)]
        for name, label in RESOURCE_NAMES.items()
    ]
    return columns([["Resource", "Used", "Estimated", "On the board"], *rows])


def _rates(built: "Built", baud: int) -> str:
    rates = built.rates
    steps = {
        "Classify": (rates.classify, rates.classify_by_link),
        "Classify, at worst": (rates.classify_when_full, None),
        "Learn one sample": (rates.learn, rates.learn_by_link),
        "Time steps from the sensor": (rates.time_steps, None),
    }
    rows = [
        [step, f"{core:,.0f}", f"{link:,.0f}" if link else ""]
        for step, (core, link) in steps.items()
        if core
    ]
    return columns([["Samples a second", "Core", f"Link at {baud:,} baud"], *rows])
