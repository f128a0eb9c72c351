"""Run a cocotb bench on Verilog under Icarus."""

import os
import pickle
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from artchip.errors import CheckError, ToolError

_CONTEXT = "ARTCHIP_BENCH_CONTEXT"
_LOG_LINES = 80


def run_bench(
    verilog: str,
    toplevel: str,
    bench_module: str,
    folder: str | os.PathLike[str],
    *,
    context: Any = None,
    sources: Sequence[str | os.PathLike[str]] = (),
    defines: Mapping[str, object] | None = None,
    tests: Sequence[str] = (),
) -> int:
    """Run the cocotb tests of an importable module, or those named in `tests`. Returns how many.

    The bench gets a copy of `context` from `bench_context`, and runs in `folder`, where the logs
    stay. A failed test, or none at all, is a CheckError.
    """
    if not (shutil.which("iverilog") and shutil.which("vvp")):
        raise ToolError("the benches need Icarus Verilog; install it, or run: make test")
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    design, parcel, results = (folder / name for name in ("design.v", "context.pkl", "results.xml"))
    design.write_text(verilog, encoding="utf-8")
    parcel.write_bytes(pickle.dumps(context))

    runner = get_runner("icarus")
    with _reported(ToolError, f"Icarus could not compile {toplevel}", folder / "build.log") as log:
        runner.build(
            sources=[*sources, design],
            hdl_toplevel=toplevel,
            defines=defines or {},
            build_args=["-g2005"],
            build_dir=folder,
            always=True,
            timescale=("1ns", "1ps"),
            log_file=log,
        )
    with _reported(CheckError, f"the bench {bench_module} failed", folder / "bench.log") as log:
        runner.test(
            test_module=bench_module,
            hdl_toplevel=toplevel,
            test_filter=rf"\.({'|'.join(map(re.escape, tests))})(/|$)" if tests else None,
            seed=0,
            # By default cocotb rewrites the assertions of every library, which takes seconds.
            extra_env={_CONTEXT: str(parcel), "COCOTB_REWRITE_ASSERTION_FILES": "bench_*.py"},
            results_xml=str(results),
            log_file=log,
        )
        ran, failed = get_results(results)
        if failed or ran < max(1, len(tests)):
            raise RuntimeError(f"{ran} tests ran and {failed} failed")
    return ran


def bench_context() -> Any:
    """Inside a bench, the object that `run_bench` was given."""
    return pickle.loads(Path(os.environ[_CONTEXT]).read_bytes())


@contextmanager
def _reported(kind: type[Exception], summary: str, log: Path) -> Iterator[Path]:
    """Turn the runner's ways of failing into one error that shows the end of the log."""
    try:
        yield log
    except (RuntimeError, SystemExit) as error:
        cause = "" if isinstance(error, SystemExit) else f" ({error})"
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines()[-_LOG_LINES:]
        raise kind("\n".join([f"{summary}{cause}; the end of {log}:", *lines])) from None
