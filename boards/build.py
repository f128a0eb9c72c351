"""From a model and its plan to a bitstream that meets timing."""

from dataclasses import dataclass
from pathlib import Path

from artchip.boards.flow.harness import Design
from artchip.boards.flow.programmer import FlashFile
from artchip.boards.flow.top import top_files
from artchip.boards.plan import Plan
from artchip.boards.platforms import programming_command
from artchip.boards.sizing.rates import Rates, rates
from artchip.boards.synthesis import LOGS, TIME_LIMIT, Routed, place_and_route
from artchip.errors import CheckError, InputError
from artchip.files import replacing, write_text
from artchip.hw.core import Core
from artchip.hw.flash.contents import BuiltIn
from artchip.hw.flash.store import FlashStore
from artchip.hw.image import Image
from artchip.hw.link.serial_core import SerialCore
from artchip.hw.link_protocol import DEFAULT_BAUD
from artchip.hw.sensor.core import SensorCore
from artchip.hw.sensor.pins import SensorPins
from artchip.hw.sensor.program import Program
from artchip.model.estimators.boxes import BoxEstimator
from artchip.progress import Progress, silent
from artchip.sim.costs import typical_costs

MODULE = "artchip_serial"
_ATTEMPTS = 4
# The link's constants follow the clock, so each attempt is placed afresh and may come out slower.
_RETRY_SHARE = 0.92


@dataclass(frozen=True)
class Built:
    bitstream: Path
    routed: Routed
    rates: Rates
    seed: int  # of the attempt that met timing
    attempts: int
    seconds: float  # of CPU time that the tools took, in all attempts
    flash: FlashFile | None  # the built-in model, where the plan keeps nodes in flash


def outputs(plan: Plan, folder: Path) -> dict[str, Path]:
    """The files that a build writes. A board that has no pins for the link is refused."""
    board = plan.board
    top_files(board, board.pll(board.slowest_mhz), MODULE, plan.extras)
    suffixes = {"bitstream": board.family.bitstream_suffix}
    if not board.programmer and "top.svf" in str(programming_command(board.platform())):
        suffixes["svf"] = ".svf"
    if plan.flash:
        suffixes["flash"] = ".model.bin"
    suffixes |= {"verilog": ".v"} | {log: f".{log}" for log in LOGS}
    return {kind: folder / f"{board.name}{suffix}" for kind, suffix in suffixes.items()}


def build(
    model: BoxEstimator,
    plan: Plan,
    folder: Path,
    clock_mhz: float | None = None,
    baud: int = DEFAULT_BAUD,
    seed: int = 1,
    time_limit: float = TIME_LIMIT,
    progress: Progress = silent,
) -> Built:
    """Write the bitstream of `plan`'s core, holding `model`, with its Verilog and logs.

    A `clock_mhz` that is missed is a CheckError. Without one, the plan's clock is lowered until it
    is met. Whatever goes wrong once the tools have started, the folder holds no bitstream.
    """
    board, paths, image = plan.board, outputs(plan, folder), Image.of(model, plan.spec)
    built_in = BuiltIn.of(model, plan.spec, board.flash) if plan.flash and board.flash else None
    mhz = float(board.pll(plan.clock_mhz if clock_mhz is None else clock_mhz, baud).mhz)
    costs, seconds = typical_costs(image, progress), 0.0
    for attempt in range(1 if clock_mhz else _ATTEMPTS):
        report = _at_clock(progress, mhz)
        report("Generating Verilog", 0, None)
        core = Core(plan.spec, image if plan.preloaded else None)
        design = _design(core, built_in, plan.program, mhz, baud)
        report("Generating Verilog", 1, 1)

        for path in paths.values():
            path.unlink(missing_ok=True)
        write_text(paths["verilog"], design.verilog)
        routed = place_and_route(
            design,
            board,
            mhz,
            seed=seed,
            time_limit=time_limit,
            harness=False,
            extras=plan.extras,
            progress=report,
            logs={name: paths[name] for name in LOGS},
        )
        seconds += routed.seconds
        if routed.bitstream:
            flash = FlashFile(paths["flash"], built_in.address) if built_in else None
            contents = {"flash": built_in.content if built_in else None, "svf": routed.svf}
            for kind, content in (contents | {"bitstream": routed.bitstream}).items():
                if content and kind in paths:
                    with replacing(paths[kind]) as draft:
                        draft.write_bytes(content)
            speeds = rates(plan.spec, costs, mhz, baud, plan.program)
            return Built(paths["bitstream"], routed, speeds, seed, attempt + 1, seconds, flash)
        # Another placement often closes a small gap, and keeps the speed.
        if not attempt and routed.fmax_mhz > mhz * _RETRY_SHARE:
            seed = seed % 1000 + 1
            continue
        try:
            mhz = float(board.pll(board.nearest_mhz(routed.fmax_mhz * _RETRY_SHARE), baud).mhz)
        except InputError:  # no clock that slow makes the baud rate
            break
        if mhz > routed.fmax_mhz:
            break
    raise CheckError(
        f"timing is not met, so there is no bitstream: the design reaches {routed.fmax_mhz:.2f} "
        f"MHz and its clock is {routed.clock_mhz:g} MHz. Lower --clock, or try another --seed or "
        f"fewer --lanes; the slowest path is in {paths[LOGS[1]]}"
    )


def _design(
    core: Core, built_in: BuiltIn | None, program: Program | None, mhz: float, baud: int
) -> Design:
    store = FlashStore(core, built_in.layout, clock_hz=mhz * 1e6) if built_in else None
    sensor = SensorCore(store or core, program) if program else None
    chip = SerialCore(sensor or store or core, clock_hz=mhz * 1e6, baud=baud, store=store)
    return Design.of(SensorPins(chip, sensor) if sensor else chip, MODULE)


def _at_clock(progress: Progress, mhz: float) -> Progress:
    return lambda task, done, total: progress(f"{task} for {mhz:.4g} MHz", done, total)
