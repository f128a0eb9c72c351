"""What `compare` and `sweep` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from artchip.cli.console import say
from artchip.cli.inputs import Grouped
from artchip.cli.options import Jobs, OutputFolder, Scheduler, protect

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from artchip.workflows.holdout import HoldOut


@dataclass(frozen=True)
class Study:
    output: OutputFolder = Path("out")
    max_rows: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Use a sample of larger data. By default 20,000."),
    ] = None
    jobs: Jobs = None
    scheduler: Scheduler = None

    def files(self, name: str) -> tuple[Path, Path]:
        return self.output / f"{name}.csv", self.output / f"{name}.png"

    def hold_out(self, name: str, data: Grouped, seed: int) -> "HoldOut":
        from artchip.workflows.study import STUDY_ROWS, study_hold_out

        protect(data.files, *self.files(name))
        samples, most = data.read(), self.max_rows or STUDY_ROWS
        found = study_hold_out(samples, data.read_test(samples.schema, samples.classes), seed, most)
        for note in found.notes:
            say(note)
        if found.sampled:
            say(f"Using a sample of at most {most:,} {samples.unit}s a side; see --max-rows.")
        return found

    def write(self, name: str, results: "pd.DataFrame", figure: "Figure") -> tuple[Path, Path]:
        from artchip.data.export import write_table
        from artchip.report.figures import save

        table, picture = self.files(name)
        save(figure, picture)
        write_table(table, results)
        return table, picture
