"""Opening a chip."""

from artchip.errors import InputError
from artchip.host.chip import Chip
from artchip.hw.sizing import SPARE_CLASSES, size_core
from artchip.model.base import BoxEstimator
from artchip.progress import Progress, silent
from artchip.sim.device import SimulatedCore


def connect(
    device: str,
    model: BoxEstimator,
    *,
    lanes: int | None = None,
    fold: int | None = None,
    spare_nodes: int | None = None,
    spare_classes: int = SPARE_CLASSES,
    prune: bool = False,
    progress: Progress = silent,
) -> Chip:
    """A chip loaded with `model`. "sim" generates a core for it and simulates the Verilog."""
    if device != "sim":
        raise InputError(f'there is no device {device!r}; use "sim"')
    spec = size_core(model, lanes, fold, spare_nodes, spare_classes, prune=prune)
    # Built empty, so that models of one size share a compiled simulator.
    chip = Chip(SimulatedCore(spec, progress=progress), model, progress)
    chip.load(model)
    return chip
