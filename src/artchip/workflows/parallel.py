"""Work spread over this machine's cores, or over a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

import joblib

from artchip.errors import ToolError
from artchip.progress import Progress, silent

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # None: every core
    scheduler: str | None = None  # a Dask scheduler's address
    progress: Progress = silent

    def map(self, task: str, function: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        """Yield `function(item)` in order."""
        with ExitStack() as stack:
            if self.scheduler:
                stack.enter_context(_client(self.scheduler))
            # The kernels and GDAL release the GIL, so threads serve, and they start at once.
            backend = "dask" if self.scheduler else "threading"
            stack.enter_context(joblib.parallel_config(backend))
            parallel = joblib.Parallel(self.jobs or -1, return_as="generator", batch_size=1)
            self.progress(task, 0, len(items))
            for done, result in enumerate(parallel(map(joblib.delayed(function), items)), 1):
                yield result
                self.progress(task, done, len(items))


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ToolError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        return Client(address)
    except (OSError, ValueError) as error:
        raise ToolError(f"no Dask scheduler answers at {address}: {error}") from error
