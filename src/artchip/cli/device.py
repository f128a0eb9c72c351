"""The options that choose and size a chip."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from artchip.cli.options import Device, Lanes, SpareClasses, SpareNodes
from artchip.progress import Progress

Baud = Annotated[
    int | None, typer.Option(metavar="RATE", min=1, help="The port's rate, if `build` set one.")
]


@dataclass(frozen=True)
class DeviceOptions:
    device: Device = None
    baud: Baud = None
    lanes: Lanes = None
    spare_nodes: SpareNodes = None
    spare_classes: SpareClasses = 4

    def connected(self, model: Any, progress: Progress) -> AbstractContextManager[Any]:
        """A chip loaded with `model`, or None if no device was named."""
        if self.device is None:
            return nullcontext()
        from artchip import connect
        from artchip.hw.link_protocol import DEFAULT_BAUD

        return connect(
            self.device,
            model=model,
            baud=self.baud or DEFAULT_BAUD,
            lanes=self.lanes,
            spare_nodes=self.spare_nodes,
            spare_classes=self.spare_classes,
            progress=progress,
        )
