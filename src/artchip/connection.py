"""Opening a chip."""

from contextlib import ExitStack, closing
from typing import Any

from artchip.errors import InputError
from artchip.host.chip import Chip
from artchip.host.notes import names_on
from artchip.host.port import open_port
from artchip.host.rescue import rescue
from artchip.host.serial_link import DEFAULT_TIMEOUT, SerialLink
from artchip.hw.image import Image
from artchip.hw.link_protocol import DEFAULT_BAUD
from artchip.hw.sizing import SPARE_CLASSES, class_memory, size_core
from artchip.hw.spec import Engine
from artchip.model.estimators.boxes import BoxEstimator
from artchip.progress import Progress, silent
from artchip.sim.device import SimulatedCore


def connect(
    device: Any,
    model: BoxEstimator | None = None,
    *,
    load: bool = True,
    lanes: int | None = None,
    fold: int | None = None,
    spare_nodes: int | None = None,
    spare_classes: int = SPARE_CLASSES,
    prune: bool = False,
    parallel: bool = False,
    frozen: bool = False,
    baud: int = DEFAULT_BAUD,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = silent,
) -> Chip:
    """A chip loaded with `model`, or without `load` a chip left holding what it has.

    A board with a flash store knows its own names and scaling, and so needs no `model`.

    `device` is a serial port, or "sim" to generate a core and simulate its Verilog. `lanes` to
    `frozen` size that core; a board reports its own sizes. docs/teaching.md has the rest.
    """
    if model is None:
        load = False
    else:
        class_memory(model)  # refuses a model that no core can hold, before anything is opened
    if not (baud > 0 and timeout > 0):
        raise InputError(f"baud and timeout must be above zero, not {baud!r} and {timeout!r}")
    if parallel and frozen:
        raise InputError("choose parallel, which learns, or frozen, which is smaller")
    if device == "sim" and not load:
        raise InputError(
            "a new simulated core holds nothing to attach to; give a model, and leave load on"
        )
    with ExitStack() as on_failure:
        core: SimulatedCore | SerialLink
        if device == "sim" and model is not None:
            engine = Engine.FROZEN if frozen else Engine.PARALLEL if parallel else Engine.SCANNING
            sizes = lanes, fold, spare_nodes, spare_classes
            spec = size_core(model, *sizes, prune=prune, engine=engine)
            # Any other is built empty, so that models of one size share a compiled simulator.
            image = Image.of(model, spec) if frozen else None
            core = on_failure.enter_context(closing(SimulatedCore(spec, image, progress=progress)))
        else:
            port = on_failure.enter_context(closing(open_port(device, baud, timeout)))
            core = SerialLink(port, timeout)
        model = names_on(core).described() if model is None else model
        if model is None:
            raise InputError(
                "the board does not hold the names and scaling of its nodes; program it with "
                "`artchip build --program`, or in Python give connect their model and load=False"
            )
        chip = Chip(core, model, progress)
        if chip.spec.frozen:
            pass  # it can be neither loaded nor read
        elif load:
            rescue(chip, model)
            chip.load(model)
        else:
            chip.attach(model)
        on_failure.pop_all()
    return chip
