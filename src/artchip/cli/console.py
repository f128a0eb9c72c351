"""Messages and progress bars. All go to standard error, so standard output holds the result."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from artchip.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Keep names from users' files from steering the terminal."""
    return _CONTROL.sub("?", text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Yield a progress hook that draws a bar a task, or in a log names each task once."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    tasks: dict[str, bars.TaskID] = {}

    def report(task: str, done: int, total: int | None) -> None:
        if task not in tasks:
            tasks[task] = display.add_task(task, total=total)
            if display.disable:
                say(f"{task}...")
        display.update(tasks[task], completed=done, total=total)

    with display:
        yield report
