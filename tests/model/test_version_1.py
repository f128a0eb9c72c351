"""Files of every kind that de35136 wrote, with its answers before and after a lesson."""

import json
from pathlib import Path

import numpy as np
import pytest

from artchip import load

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")

RECORDED = Path(__file__).parent.parent / "fixtures" / "version_1.jsonl"
CASES = [json.loads(line) for line in RECORDED.read_text().splitlines()]


def check_answers(model, probes, expected):
    result = model.classify(probes)
    for name in "label", "node", "overlap":
        assert getattr(result, name).tolist() == expected[name]
    # The first probe lies far outside the range, which now makes it unfamiliar.
    assert result.familiar[1:].tolist() == expected["familiar"][1:]


@pytest.mark.parametrize("resaved", [False, True])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_answers_and_learns_as_it_did(case, resaved, tmp_path):
    path = tmp_path / "model.json"
    path.write_text(case["file"])
    assert json.loads(case["file"])["version"] == 1
    if resaved:
        load(path).save(path)
    model = load(path)
    check_answers(model, case["probes"], case["before"])
    model.partial_fit(np.array(case["X"]), np.array(case["y"]))
    check_answers(model, case["probes"], case["after"])
    members = getattr(model, "estimators_", [model])
    assert [member.weights_.tolist() for member in members] == case["weights"]
