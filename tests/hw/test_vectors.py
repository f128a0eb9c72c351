"""The cases with known results, on the emitted Verilog. No result here comes from the model."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth.lib.wiring import In

from artchip import SupervisedART
from artchip.hw import messages
from artchip.hw.commands import Op, Status
from artchip.hw.core import Core
from artchip.hw.image import pack
from artchip.hw.messages import Commands, Results
from artchip.hw.sizing import size_core
from artchip.hw.verilog import FlatPorts, to_verilog
from artchip.sim.icarus import run_bench
from tests.vectors import CASES

GROUPS = 6


def spec_for(index, case):
    """The lanes and the fold change from case to case, and half of the cores that can prune do."""
    model = SupervisedART(**case["params"]).partial_fit(case["samples"], case["labels"])
    lanes, fold = (1, 2, 3, 4, 5, 2, 8)[index % 7], 1 + index % min(3, model.n_features_in_)
    spare = index % 3 if model.node_limits_ is None else None
    spec = size_core(model, lanes, fold, spare_nodes=spare, spare_classes=index % 2)
    spec = replace(spec, ports="parts" if index % 5 < 3 else "whole")
    if spec.rules.commit == "fast" and index % 4 < 2:
        pruned = replace(spec, fold=1, crossed_boxes=False)
        return replace(pruned, prune=True) if pruned.prunable else spec
    return spec


def script(spec, case):
    """Learn the samples, classify the probes and read every node: the commands and the results."""
    threshold = spec.format.threshold(case["params"]["vigilance"])
    node_labels = np.array(case["node_labels"])
    reads = messages.read_all(np.bincount(node_labels * spec.stacked))
    commands = Commands.join(
        [
            messages.set_threshold(spec, Op.SET_VIGILANCE, threshold),
            messages.set_threshold(spec, Op.SET_LEVEL, threshold),
            messages.learn(spec, np.array(case["samples"]), case["labels"]),
            messages.classify(spec, np.array(case["probes"])),
            reads,
        ]
    )
    known = Results.blank(spec, commands)
    learn, classify, read = (commands.op == op for op in (Op.LEARN, Op.CLASSIFY, Op.READ))
    known.status[learn] = [Status[outcome.upper()] for outcome, _ in case["learned"]]
    known.node[learn] = [node or 0 for _, node in case["learned"]]
    columns = (known.label, known.node, known.overlap, known.familiar)
    for column, values in zip(columns, np.transpose(case["classified"]), strict=True):
        column[classify] = values
    # The winner's norm less its overlap, from the known weights.
    norms = dict(
        zip(zip(node_labels, reads.node, strict=True), np.sum(case["weights"], axis=1), strict=True)
    )
    known.distance[classify] = [norms[c, node] - s for c, node, s, _ in case["classified"]]
    known.label[read], known.node[read] = node_labels, reads.node
    known.data[read] = pack(np.array(case["weights"]), spec.format.weight_bits)
    return commands, known


def socketed(spec, name):
    """A module that holds a core, with a variable on each of its ports for the bench to use."""
    core = FlatPorts(Core(spec))
    ports = {"clk": In(1), "rst": In(1), **core.signature.members}
    variables = [
        f"{'reg' if member.flow == In else 'wire'} [{member.shape - 1}:0] {port};"
        for port, member in ports.items()
    ]
    instance = f"{name}_core core({', '.join(f'.{port}({port})' for port in ports)});"
    socket = [f"module {name};", *variables, instance, "endmodule"]
    return "\n".join([to_verilog(core, f"{name}_core"), *socket])


@pytest.mark.parametrize("group", range(GROUPS))
def test_known_results(group, tmp_path):
    verilog, replays = [], {}
    for index in range(group, len(CASES), GROUPS):
        spec = spec_for(index, CASES[index])
        verilog.append(socketed(spec, f"case{index}"))
        replays[f"case{index}"] = spec, *script(spec, CASES[index])
    verilog += ["module cases;", *(f"{name} {name}();" for name in replays), "endmodule"]
    run_bench("\n".join(verilog), "cases", "tests.hw.bench_replay", tmp_path, context=replays)
