"""What all commands share: option groups, `--json`, plain warnings and the exit status.

A command is a function that returns a `Result`. A parameter whose type is a dataclass stands for
all of that dataclass's fields, so a group of options is declared once.
"""

import dataclasses
import functools
import inspect
import json
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from artchip.cli.console import printable, say
from artchip.errors import CheckError, InputError, ToolError

_JSON = inspect.Parameter(
    "as_json",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")],
)


@dataclasses.dataclass(frozen=True)
class Result:
    text: str  # printed for people
    data: dict[str, Any]  # printed under --json; may hold paths and NumPy values
    passed: bool = True  # False exits with status 1


def wrote(*paths: Path | None) -> str:
    return f"Wrote {', '.join(str(path) for path in paths if path)}"


def columns(rows: list[list[str]]) -> str:
    """A plain table, with its first column to the left and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows
    )


def command(function: Callable[..., Result]) -> Callable[..., None]:
    """Make `function` into what Typer calls."""
    declared = inspect.signature(function).parameters.values()
    groups = {p.name: p.annotation for p in declared if dataclasses.is_dataclass(p.annotation)}

    @functools.wraps(function)
    def run(as_json: bool, **values: Any) -> None:
        with _plain_messages():
            for name, group in groups.items():
                values[name] = _gather(group, values)
            result = function(**values)
        print(json.dumps(result.data, default=_jsonable) if as_json else printable(result.text))
        if not result.passed:
            raise typer.Exit(1)

    flat = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for p in declared
        for member in (_fields(groups[p.name]) if p.name in groups else [p])
    ]
    run.__signature__ = inspect.Signature([*flat, _JSON])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in [*flat, _JSON]}
    return run


def _fields(group: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(group).parameters.values())


def _gather(group: Any, values: dict[str, Any]) -> Any:
    return group(**{field.name: values.pop(field.name) for field in _fields(group)})


def _jsonable(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


@contextmanager
def _plain_messages() -> Iterator[None]:
    """Show warnings, and the errors that users can act on, without a traceback."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            yield
    except (CheckError, InputError, ToolError, OSError, MemoryError) as error:
        say(f"error: {str(error) or 'out of memory'}")
        raise typer.Exit(1 if isinstance(error, CheckError) else 2) from error
