"""What `compare` and `sweep` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from artchip.cli.console import say
from artchip.cli.inputs import Tested
from artchip.cli.options import Jobs, OutputFolder, Scheduler, protect
from artchip.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from artchip.workflows.evaluate import Split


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

    def split(self, name: str, data: Tested, seed: int) -> "Split":
        from artchip.workflows.evaluate import STUDY_ROWS, split_rows

        protect(data.files, *self.files(name))
        samples = data.read()
        whole = split_rows(samples, data.read_test(samples.schema, samples.classes), seed)
        if whole is None:
            raise InputError("every class has one row only, so none can be held out; give --test")
        split = whole.thinned(self.max_rows or STUDY_ROWS)
        sample = len(split.y_train) < len(whole.y_train) or len(split.y_test) < len(whole.y_test)
        say(
            f"Training on {len(split.y_train):,} rows and testing on {len(split.y_test):,}"
            + (", a sample of the data; see --max-rows." if sample else ".")
        )
        return split

    def write(self, name: str, results: "pd.DataFrame", figure: "Figure") -> tuple[Path, Path]:
        from artchip.data.export import write_table
        from artchip.report.figures import save

        table, picture = self.files(name)
        save(figure, picture)
        write_table(table, results)
        return table, picture
