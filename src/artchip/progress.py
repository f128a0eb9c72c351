"""How long work reports its progress without knowing who draws it."""

from collections.abc import Callable

# Called with the task's name, the amount done and the total (None where it is unknown).
Progress = Callable[[str, int, int | None], None]


def silent(task: str, done: int, total: int | None) -> None:
    """Report progress to nobody."""
