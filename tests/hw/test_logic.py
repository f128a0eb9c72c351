"""A core carries only the logic that its model needs: counts of cells in the emitted Verilog."""

import json
from collections import Counter
from functools import cache

import pytest

from artchip import tools
from artchip.hw.verilog import core_verilog
from tests.hw.cores import core

LANES = 4


@cache
def cells(memory="tags", classes=4, features=2, **options):
    """Cells by type after coarse optimisation, with the bits of memories and registers."""
    depths = (16,) * classes if memory == "stacks" else (64,)
    verilog = core_verilog(core(features, 8, depths, classes, LANES, memory, **options))
    script = "read_verilog core.v; prep -auto-top -flatten; opt -full; write_json cells.json"

    def count(folder):
        (folder / "core.v").write_text(verilog)
        tools.run("Yosys", [*tools.yowasp("yosys"), "-q", "-p", script], folder)

    (top,) = json.loads(tools.cached("cells.json", [verilog, script], count).read_text())[
        "modules"
    ].values()
    found = Counter()
    for name, cell in top["cells"].items():
        found[cell["type"]] += 1
        found["flip-flops"] += len(cell["connections"].get("Q", []))
        if "header_ram" in name and cell["type"].startswith("$mem"):
            found["header bits"] += int(cell["parameters"]["WIDTH"], 2)
    return found


@pytest.mark.parametrize(
    "options", [{"dynamics": "floating", "beta": 0.3, "fold": 2}, {"prune": True}]
)
def test_difference_has_no_multiplier_or_divider(options):
    found = cells(choice="difference", **options)
    assert found["$sub"] and not {"$mul", "$macc", "$macc_v2", "$div", "$mod"} & set(found)


def test_weber_has_two_multipliers_a_lane_and_only_pivots_add_more():
    assert cells()["$mul"] == cells(beta=0.3)["$mul"] == 2 * LANES
    assert cells(dynamics="free")["$mul"] == 4 * LANES
    assert cells(dynamics="free", learning=False)["$mul"] == 2 * LANES


def test_only_tags_store_a_class_with_each_node():
    untagged = cells("stacks")["header bits"]
    assert cells("none", 1, dynamics="fixed")["header bits"] == untagged > 0
    assert cells()["header bits"] == untagged + 2 * LANES


def test_each_feature_left_out_saves_registers():
    richest_first = [cells(beta=0.3), cells(), cells(dynamics="free", learning=False)]
    registers = [found["flip-flops"] for found in richest_first]
    assert registers[0] > registers[1] > registers[2]


def test_with_part_ports_only_counters_grow_with_the_features():
    few, many = (cells(features=n, fold=n // 2, ports="parts")["flip-flops"] for n in (16, 512))
    assert few < many < 1.5 * few


def test_chains_need_multipliers_for_each_chain_and_not_for_each_lane():
    assert cells(features=16, fold=8, ports="parts", chains=1)["$mul"] == 2
