"""The tables that are not bundled."""

import os
from pathlib import Path

import numpy as np

from artchip.workflows.evaluate import Split

PENDIGITS = """\
pendigits (E. Alpaydin and F. Alimoglu, UCI) is not bundled: it is read from
`$ARTCHIP_DATA/tables/pendigits.tra` and `.tes`, and left out if that variable is not set."""


def pendigits() -> dict[str, Split]:
    """The published split, whose test rows are by other writers, or nothing."""
    if not (folder := os.environ.get("ARTCHIP_DATA")):
        return {}
    train, test = (
        np.loadtxt(Path(folder, "tables", f"pendigits.{end}"), int, delimiter=",")
        for end in ("tra", "tes")
    )
    return {"pendigits": Split(train[:, :-1], train[:, -1], test[:, :-1], test[:, -1])}
