import pytest

from artchip import SupervisedART, load
from tests.vectors import CASES


@pytest.mark.parametrize("case", CASES)
def test_known_results(case, tmp_path):
    clf = SupervisedART(**case["params"])
    learned = clf.learn(case["samples"], case["labels"])
    assert learned.outcome.tolist() == [outcome for outcome, _ in case["learned"]]
    assert learned.node.tolist() == [-1 if node is None else node for _, node in case["learned"]]

    clf.save(tmp_path / "model.json")
    for model in clf, load(tmp_path / "model.json"):
        assert model.weights_.tolist() == case["weights"]
        assert model.node_labels_.tolist() == case["node_labels"]
        got = model.classify(case["probes"])
        rows = zip(got.label, got.node, got.overlap, got.familiar, strict=True)
        assert [list(row) for row in rows] == case["classified"]
