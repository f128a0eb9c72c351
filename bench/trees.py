"""conifer's boosted trees, from its VHDL through GHDL, for the tools that route our cores."""

import os
import subprocess
import tempfile
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path

import conifer
import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

from artchip.boards.flow.harness import Design
from artchip.data.bundled import Workload
from artchip.sim.jit.simulator import Simulator

# conifer has one format for inputs, thresholds and scores.
WIDTH, FRACTION = 8, 3
LATENCY = 32  # cycles, at most
SOURCES = "Constants", "Split", "Types", "Tree", "AddReduce", "Arrays*", "BDT", "BDTTop"


def boosted(
    data: Workload, bits: int, rounds: int, depth: int, rate: float
) -> tuple[Design, float]:
    """The design, and its test accuracy in simulation."""
    low, span = data.X_train.min(axis=0).astype(float), np.ptp(data.X_train, axis=0)
    top, step = (1 << bits) - 1, 0.5**FRACTION
    X, X_test = (
        np.rint((rows - low) / span * top).clip(0, top) * step
        for rows in (data.X_train, data.X_test)
    )
    model = GradientBoostingClassifier(
        n_estimators=rounds, max_depth=depth, learning_rate=rate, min_samples_leaf=10, init="zero"
    ).set_params(random_state=0)
    for tree in model.fit(X, data.y_train).estimators_.ravel():
        # conifer would round the leaves down, which costs it accuracy.
        values = tree.tree_.value
        values[:] = (np.rint(values * rate / step) + 0.5) * step / rate

    # Its wheel lacks the fixed-point headers, which hls4ml's has.
    headers = Path(find_spec("hls4ml").origin).parent / "templates" / "vivado" / "ap_types"
    os.environ["XILINX_AP_INCLUDE"] = str(headers)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        config = conifer.backends.vhdl.auto_config()
        config |= {"OutputDir": "trees", "Precision": f"ap_fixed<{WIDTH},{WIDTH - FRACTION}>"}
        conifer.converters.convert_from_sklearn(model, config).write()
        files = [x for name in SOURCES for x in sorted(Path("trees/firmware").glob(f"{name}.vhd"))]
        command = ["ghdl", "--synth", "--std=08", "--out=verilog", *files, "-e", "BDTTop"]
        verilog = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    design = Design(verilog + _wrapper(X.shape[1], bits, len(model.classes_)), "trees")
    scores = _simulated(design, np.rint(X_test / step).astype(int), bits)[:, : len(model.classes_)]
    # GHDL packs an array's first element highest.
    answers = model.classes_[scores[:, ::-1].argmax(axis=1)]
    return design, float(np.mean(answers == data.y_test))


def _simulated(design: Design, codes: np.ndarray, bits: int) -> np.ndarray:
    simulator, scores = Simulator(design.verilog), []
    x, y = simulator.port("x"), simulator.port("y")
    for row in codes.tolist():
        word = sum(code << at * bits for at, code in enumerate(row))
        x[:] = np.frombuffer(word.to_bytes(x.nbytes, "little"), np.uint32)
        simulator.play("rst", np.zeros(LATENCY), "rst")
        scores.append(y.view(np.int8).copy())
    return np.array(scores)


def _wrapper(features: int, bits: int, classes: int) -> str:
    """Ties the inputs' unused bits to zero, so that synthesis narrows the comparators."""
    padded = ", ".join(f"{WIDTH - bits}'d0, x[{at * bits} +: {bits}]" for at in range(features))
    return f"""
module trees(input clk, rst, input [{features * bits - 1}:0] x, output [{classes * WIDTH - 1}:0] y);
  BDTTop top(.clk(clk), .X({{{padded}}}), .X_vld(1'b1), .y(y), .y_vld());
endmodule
"""
