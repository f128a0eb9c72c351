"""The bench runner fails whenever the bench did not run and pass."""

import pytest

from artchip.errors import CheckError, ToolError
from artchip.sim.icarus import run_bench

TOP = "module top(output [7:0] value_out); inner inner(value_out); endmodule"


@pytest.fixture
def run(tmp_path):
    inner = tmp_path / "inner part.v"
    inner.write_text("module inner(output [7:0] o); assign o = `VALUE; endmodule")

    def run(value=7, verilog=TOP, bench="tests.sim.bench_wire", **options):
        options |= {"context": {"value": value}, "sources": [inner], "defines": {"VALUE": 7}}
        return run_bench(verilog, "top", bench, tmp_path / "a folder", **options)

    return run


def test_context_sources_and_defines_reach_the_bench(run):
    assert run() == 1


@pytest.mark.parametrize("under_pytest", [True, False])
def test_a_failed_test_is_shown(run, monkeypatch, under_pytest):
    if not under_pytest:
        monkeypatch.delenv("PYTEST_CURRENT_TEST")
    with pytest.raises(CheckError, match="assert 7 == 8"):
        run(8)


@pytest.mark.parametrize("options", [{"tests": ["absent"]}, {"bench": "tests.sim.absent"}])
def test_running_no_test_is_a_failure(run, options):
    with pytest.raises(CheckError):
        run(**options)


def test_bad_verilog_and_a_missing_icarus_are_tool_errors(run, monkeypatch):
    with pytest.raises(ToolError, match="syntax error"):
        run(verilog="module top(")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ToolError, match="need Icarus Verilog"):
        run()
