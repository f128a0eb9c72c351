"""Timing and formatting that the benchmarks share."""

import time
import timeit
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

PICTURES = Path(__file__).parent.parent / "docs" / "img"


def best_time(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several runs in seconds: other load on the machine only ever adds time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def cpu_time(work: Callable[[], object], repeats: int) -> float:
    """The least of several runs. On a busy machine the clock would flatter the shorter job."""
    return min(timeit.repeat(work, timer=time.process_time, repeat=repeats, number=1))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
