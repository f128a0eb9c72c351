"""The generated Verilog under Verilator's lint and Icarus, as its datasheet says to run them."""

import re
import sys

import pytest

from artchip import FuzzyART, tools
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.sizing import size_core
from artchip.hw.verilog import CORE_MODULE, to_verilog
from artchip.sim.integration import BUSES, render_testbench, write_folder
from artchip.sim.stimulus import Stimulus
from tests.integration.folders import LIFELONG, generated, run, simulate, sized, trained

CORES = {
    "stacked": ({"memory": "stacks", "dynamics": "floating", "beta": 0.5}, {}, "native"),
    "folded": ({"commit": "slow", "beta": 0.3, "choice": "difference"}, {"fold": 2}, "wishbone"),
    "parts": ({}, {"fold": 2, "ports": "parts"}, "native"),
    "pruned": ({}, {"prune": True}, "native"),
    "parallel": ({"vigilance": 0.5}, {"engine": "parallel", "lanes": None}, "wishbone"),
    "lifelong": (LIFELONG, {"lanes": 2, "fold": 2, "ports": "parts", "spare_nodes": None}, "axi"),
    "frozen": ({"choice": "difference"}, {"engine": "frozen", "lanes": None}, "axi"),
    "frozen label": (
        {"choice": "difference"},
        {"engine": "frozen-label", "lanes": None},
        "wishbone",
    ),
    "clusterer": ({"kind": FuzzyART, "bits": 1}, {"lanes": 1}, "native"),
    "wishbone, parts": ({"bits": 12}, {"fold": 2, "ports": "parts"}, "wishbone"),
    "axi, no learning": ({"memory": "stacks"}, {"learning": False, "lanes": 5}, "axi"),
}


@pytest.fixture(scope="module", params=CORES)
def core(request, tmp_path_factory):
    settings, options, bus = CORES[request.param]
    model = trained(**settings)
    spec = sized(model, **options)
    files = write_folder(model, spec, tmp_path_factory.mktemp("a core"), bus=bus)
    return Image.of(model, spec), bus, files


def lint(*files):
    names = [file.name for file in files]
    return run("verilator", "--lint-only", "-Wall", *names, cwd=files[0].parent)


def test_the_testbench_passes(core):
    *_, files = core
    status, log = simulate(files["testbench"], files["verilog"])
    assert (status, log[:5]) == (0, "PASS:"), log


def test_no_output_is_unknown_even_after_bad_commands(core, tmp_path):
    image, bus, _ = core
    spec = image.spec
    inner = Core(spec, image)
    top = BUSES[bus](inner, 0)
    (tmp_path / "top.v").write_text(to_verilog(top, CORE_MODULE))
    commands = Stimulus(spec).commands(80)
    (tmp_path / "tb.v").write_text(render_testbench(top, inner, bus, commands, CORE_MODULE))
    status, log = simulate(tmp_path / "tb.v", tmp_path / "top.v")
    assert (status, log[:5]) == (0, "PASS:"), log


def test_lint_is_clean_with_the_waivers(core):
    *_, files = core
    status, log = lint(files["waivers"], files["verilog"])
    assert status == 0 and "%Warning" not in log, log


def test_no_output_depends_on_an_input_within_a_cycle(core):
    *_, files = core
    cone = "select -assert-none o:* o:wb_ack_o %d o:wb_err_o %d %ci*:-$dff i:* %i"
    script = f"read_verilog {CORE_MODULE}.v; hierarchy -auto-top; proc; flatten; splitnets; {cone}"
    tools.run("Yosys", [*tools.yowasp("yosys"), "-q", "-p", script], files["verilog"].parent)


def test_a_reviewer_finds_descriptions_and_plain_names(core):
    text = core[-1]["verilog"].read_text()
    assert "\n`timescale 1ns / 1ps\n" in text
    assert len(re.findall(r"^//.*\nmodule ", text, re.MULTILINE)) == text.count("endmodule") > 5
    source = re.sub(r"//.*", "", text)
    assert not re.findall(
        r"\\\S+|\w*\$(?!signed)\w*|\b_\d+_\b|casez|\(\* (?!ram_style|no_rw_check)", source
    )


@pytest.mark.parametrize(
    ("flow", "ram", "multiplier"),
    [
        ("synth_xilinx -flatten -run :map_ffram", "RAMB*", "DSP48E1"),
        ("synth_intel_alm -run :map_lutram", "MISTRAL_M10K", "MISTRAL_MUL*"),
    ],
)
def test_yosys_infers_other_vendors_rams_and_multipliers(tmp_path, flow, ram, multiplier):
    model = trained()
    write_folder(model, size_core(model, lanes=1, spare_nodes=500), tmp_path)
    wanted = [f"-assert-min 2 t:{ram}", f"-assert-min 2 t:{multiplier}"]
    left_over = "-assert-none t:$mul t:$macc* a:ram_style=block t:$mem_v2 %i"
    checks = "; ".join(f"select {check}" for check in [*wanted, left_over])
    script = f"read_verilog {CORE_MODULE}.v; {flow} -top {CORE_MODULE}; {checks}"
    tools.run("Yosys", [*tools.yowasp("yosys"), "-q", "-p", script], tmp_path)


@pytest.mark.parametrize(("target", "printed"), [("sim", "PASS:"), ("lint", "verilator")])
def test_fusesoc_runs_the_core_file(tmp_path, monkeypatch, target, printed):
    for kind in "CACHE", "CONFIG", "DATA":
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / "home"))
    generated(tmp_path / "rtl", name="soil")
    fusesoc = [sys.executable, "-m", "fusesoc.main", "--cores-root", "rtl"]
    status, log = run(*fusesoc, "run", f"--target={target}", "soil", cwd=tmp_path)
    assert status == 0 and printed in log and "%Warning" not in log, log


def test_waivers_have_reasons_and_leave_real_faults_showing(tmp_path):
    files = generated(tmp_path)
    _, *waivers = files["waivers"].read_text().split("\n\n")
    assert waivers and all(re.match(r"(// .{20,}\n)+lint_off", waiver) for waiver in waivers)

    theirs = tmp_path / f"my_{CORE_MODULE}.v"
    theirs.write_text("module mine(input unread); endmodule\n")
    assert "%Warning-DECLFILENAME" in lint(files["waivers"], theirs)[1]

    faults = "wire [3:0] floating; wire [1:0] cut = floating; endmodule"
    files["verilog"].write_text(files["verilog"].read_text().replace("endmodule", faults, 1))
    _, log = lint(files["waivers"], files["verilog"])
    assert "%Warning-UNDRIVEN" in log and "%Warning-WIDTH" in log


WEIGHTS = r"(weight_ram\[1\] = \d+'h)(\w+);"
THRESHOLD = r"(reg +\[9:0\] \w+) = 10'd574;"  # three quarters of 3 · 255


def flip_bit(match):
    return f"{match[1]}{int(match[2], 16) ^ 1:x};"


@pytest.mark.parametrize(
    ("bus", "pattern", "fault", "reason"),
    [
        ("native", WEIGHTS, flip_bit, "a wrong result"),
        ("axi", WEIGHTS, flip_bit, "a wrong result"),
        ("wishbone", WEIGHTS, flip_bit, "a wrong result"),
        ("wishbone", r"assign irq = .*;", "assign irq = 1'b0;", "a wrong interrupt"),
        ("native", THRESHOLD, r"\1;", "unknown res_"),
        ("native", THRESHOLD, r"\1 = 0;", "a wrong result"),
        ("native", r"\.result_ready\(\w+\)", ".result_ready(1'b0)", "FAIL"),
        ("native", r"\.command_valid\(\w+\)", ".command_valid(1'b0)", "no result"),
        ("axi", r"assign m_axis_tlast = .*;", "assign m_axis_tlast = 1'b1;", "a wrong TLAST"),
    ],
)
def test_the_testbench_fails_a_wrong_core(tmp_path, bus, pattern, fault, reason):
    files = generated(tmp_path, bus=bus)
    verilog, planted = re.subn(pattern, fault, files["verilog"].read_text(), count=1)
    assert planted
    files["verilog"].write_text(verilog)
    status, log = simulate(files["testbench"], files["verilog"])
    assert status and "FAIL" in log and reason in log and "PASS" not in log


def test_two_cores_live_in_one_design(tmp_path):
    first = generated(tmp_path, name="soil")
    second = generated(tmp_path, trained(bits=10), name="crop", bus="axi")
    sources = [first["verilog"], second["verilog"]]
    for files in first, second:
        status, log = simulate(files["testbench"], *sources)
        assert (status, log[:5]) == (0, "PASS:"), log
