"""The folder that an integrator takes away."""

import os
from pathlib import Path

from artchip.files import write_text
from artchip.hw.image import Image
from artchip.hw.spec import CoreSpec
from artchip.hw.verilog import CORE_MODULE, core_verilog
from artchip.model.base import BoxEstimator


def write_folder(model: BoxEstimator, spec: CoreSpec, directory: str | os.PathLike[str]) -> None:
    write_text(Path(directory) / f"{CORE_MODULE}.v", core_verilog(spec, Image.of(model, spec)))
