"""The generate command, its datasheet, and what becomes of the files already in a folder."""

import errno
import html
import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from artchip import FuzzyARTMAP, SupervisedART
from artchip.boards.plan import plan
from artchip.hw import messages
from artchip.hw.image import Image
from artchip.sim.costs import SIMULATED_SAMPLES
from artchip.sim.device import SimulatedCore
from artchip.sim.integration import write_folder
from artchip.sim.integration.block import to_block
from artchip.sim.samples import near_nodes
from tests.cli.conftest import artchip  # noqa: F401
from tests.integration.folders import X, Y, compile_c, generated, run, simulate, sized, trained

HOSTILE_CLASSES = [
    '*/ "; #error \\',
    "<script>alert(1)</script> | `x` {{ 7 * 7 }}",
    "a\nendmodule ??/",
]
HOSTILE_COLUMNS = ["[link](http://example.com) &amp; \\|", "maïs 🌽 %s%n\x1b1", "$finish; *_a_*"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_command_writes_a_folder_that_works(artchip, tmp_path):  # noqa: F811
    trained(memory="stacks").save("model.json")
    options = "--lanes 2 --fold 3 --spare-nodes 0 --spare-classes 0 --no-learning --clock 80"
    folder = tmp_path / "my cores"
    found = artchip(f"generate model.json {options} --name soil --json -o", folder).json
    assert (found["lanes"], found["fold"], found["capacity"]) == (2, 3, found["nodes"])
    assert set(contents(folder)) == {
        "soil_tb.v",
        *(f"soil.{x}" for x in ["v", "h", "vlt", "sdc", "md", "core"]),
    }
    assert "-period 12.500 [get_ports clk]" in Path(found["constraints"]).read_text()
    assert "LEARN gets BAD_OP" in Path(found["datasheet"]).read_text()
    assert simulate(Path(found["testbench"]), Path(found["verilog"]))[1].startswith("PASS")


@pytest.mark.parametrize("engine", ["parallel", "frozen"])
def test_the_command_writes_cores_that_take_a_sample_every_clock(artchip, engine):  # noqa: F811
    trained(choice="difference", vigilance=0.5).save("model.json")
    assert artchip(f"generate model.json --{engine} -o . --json").json["engine"] == engine
    assert "| Classify, a sample in a stream | 1 | 1 |" in Path("artchip_core.md").read_text()
    assert simulate(Path("artchip_core_tb.v").resolve(), "artchip_core.v")[1].startswith("PASS")


def test_a_board_sizes_the_core_and_estimates_it(artchip):  # noqa: F811
    trained().save("model.json")
    planned = plan(trained(), "icebreaker", link=False)
    done = artchip("generate model.json --board icebreaker -o out")
    assert planned.summary() in done.out
    assert f"{planned.spec.lanes} lanes" in Path("out/artchip_core.md").read_text()
    assert f"# {planned.clock_mhz:g} MHz" in Path("out/artchip_core.sdc").read_text()


def test_the_command_packs_a_model(artchip):  # noqa: F811
    trained().save("model.json")
    found = artchip("pack model.json -o model.bin --json").json
    assert Path("model.bin").read_bytes() == to_block(trained())
    assert found["bytes"] == Path("model.bin").stat().st_size
    assert "overwrite" in artchip("pack model.json -o model.json", status=2).err


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ({}, "--board ulx3s --fold 2", "drop --fold"),
        ({}, "--frozen", "--choice difference"),
        ({}, "--frozen --parallel", "choose --parallel"),
        ({}, "--label-only", "needs --frozen"),
        ({}, "--name ../up", "start it with a letter"),
        ({}, "--name module", "reserved word"),
        ({}, "--clock 50e6", "in MHz"),
        ({}, "--clock nan", "in MHz"),
        ({}, "--lanes 9999", "lanes in that range"),
        ({}, "--fold 4", "fold must be"),
        ({"memory": "stacks"}, "--prune", "pruning needs"),
        ({"arithmetic": "float"}, "", "no floating point"),
        ({"kind": FuzzyARTMAP}, "", "not FuzzyARTMAP"),
    ],
)
def test_bad_requests_write_nothing(artchip, model, options, message):  # noqa: F811
    trained(**model).save("model.json")
    assert message in artchip(f"generate model.json -o out {options}", status=2).err
    assert not Path("out").exists()


def test_the_model_is_never_replaced(artchip):  # noqa: F811
    trained().save("soil.core")
    assert "overwrite" in artchip("generate soil.core --name soil -o .", status=2).err


def test_a_model_without_nodes_gives_an_empty_core(tmp_path):
    model = trained()
    files = generated(tmp_path, model.with_nodes([], [], model.code_labels_[:0]))
    assert simulate(files["testbench"], files["verilog"])[1].startswith("PASS")


@pytest.mark.filterwarnings("error::UserWarning")
def test_another_bus_leaves_nothing_stale(tmp_path):
    generated(tmp_path / "fresh")
    files = generated(tmp_path / "reused", bus="axi")
    # As a checkout on Windows would leave it.
    files["header"].write_bytes(files["header"].read_bytes().replace(b"\n", b"\r\n"))
    generated(tmp_path / "reused")
    assert contents(tmp_path / "reused") == contents(tmp_path / "fresh")


def test_the_users_files_and_edits_are_kept(tmp_path):
    files = generated(tmp_path)
    ours, theirs = contents(tmp_path), {"notes.txt": b"mine"}
    (tmp_path / "notes.txt").write_bytes(b"mine")
    for number, text in enumerate([ours["artchip_core.sdc"] + b"set_false_path\n", b"\xff"], 1):
        files["constraints"].write_bytes(text)
        theirs[f"artchip_core.sdc.kept-{number}"] = text
        with pytest.warns(UserWarning, match=f"kept as artchip_core.sdc.kept-{number}"):
            generated(tmp_path)
    assert contents(tmp_path) == ours | theirs


def test_a_full_disk_leaves_the_earlier_folder(tmp_path, monkeypatch):
    generated(tmp_path)
    before, write = contents(tmp_path), Path.write_bytes

    def fill_up(path, data):
        if path.suffix == ".md":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space"):
        generated(tmp_path, bus="axi")
    assert contents(tmp_path) == before


def test_hostile_names_stay_text(tmp_path):
    labels = np.array(HOSTILE_CLASSES)[Y // 10]
    model = SupervisedART(vigilance=0.75).fit(pd.DataFrame(X, columns=HOSTILE_COLUMNS), labels)
    files, plain = generated(tmp_path, model), generated(tmp_path / "plain")
    names = [*HOSTILE_COLUMNS, *model.code_labels_]
    for role in "verilog", "testbench", "waivers", "constraints":
        assert files[role].read_bytes() == plain[role].read_bytes()

    source = """#include <stdio.h>
        #include "artchip_core.h"
        int main(void) {
            for (int i = 0; i < 3; i++) printf("%s\\t", artchip_core_feature_names[i]);
            for (int i = 0; i < 3; i++) printf("%s\\t", artchip_core_class_names[i]);
        }\n"""
    assert run(compile_c(source, tmp_path / "main"), cwd=tmp_path)[1].split("\t")[:-1] == names

    page = MarkdownIt().enable("table").render(files["datasheet"].read_text(encoding="utf-8"))
    cells = [html.unescape(cell) for cell in re.findall(r"<td>([^<]*)</td>", page)]
    for name in names:
        assert name.replace("\n", r"\n").replace("\x1b", r"\x1b") in cells


@pytest.mark.parametrize("prune", [False, True])
def test_the_datasheets_cycles_hold_in_simulation(tmp_path, prune):
    model = trained()
    spec = sized(model, prune=prune)
    sheet = write_folder(model, spec, tmp_path, bus="native")["datasheet"].read_text()

    def figures(row):
        (line,) = re.findall(rf"^\| {row}[^|]*\|(.*)", sheet, re.MULTILINE)
        return [float(x.replace(",", "")) for x in re.findall(r"[\d,.]+", line)]

    image = Image.of(model, spec)
    samples, labels = near_nodes(image, SIMULATED_SAMPLES, seed=5)
    classify = messages.classify(spec, samples)
    with closing(SimulatedCore(spec)) as core:

        def alone(commands):
            core.run(commands, alone=True)
            return core.received - core.sent

        loading = alone(messages.sealed(image))
        core.run(classify)
        stream, latency = core.cycles / len(classify), alone(classify)
        learning = alone(messages.learn(spec, samples, labels))

    usual = learning.mean() if prune else np.median(learning)  # most searches are one scan
    assert figures("Classify, a sample")[0] == pytest.approx(stream, rel=0.1)
    assert figures("Classify, one")[0] == pytest.approx(latency.mean(), rel=0.1 * prune)
    assert figures("Learn one")[0] == pytest.approx(usual, rel=0.2)
    assert latency.max() <= figures("Classify, one")[1]
    assert learning.max() <= figures("Learn one" if prune else "Learn, the longest")[-1]
    assert loading.max() <= figures("Any other")[0]
