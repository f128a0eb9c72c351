"""From a model to a core's sizes, and the models that a core refuses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from artchip import ART1, FuzzyART, SupervisedART, VotingART
from artchip.errors import InputError
from artchip.hw.sizing import as_cleared, as_on_core, check_suits, size_core
from artchip.limits import MAX_CHIP_CLASSES, MAX_CHIP_FEATURES, MAX_CHIP_NODES, MAX_LANES


def rows(count, features=2):
    """Distinct samples, so that each commits a node; half are class 0, the rest 1 and 2."""
    X = np.zeros((count, features), int)
    X[:, 0], X[:, -1] = np.divmod(np.arange(count), 256)
    return X, np.resize([0, 1, 0, 2], count)


def trained(nodes=12, features=2, **params):
    params = {"vigilance": 1.0, "input_range": (0, 255)} | params
    return SupervisedART(**params).partial_fit(*rows(nodes, features))


@pytest.mark.parametrize(("nodes", "capacity"), [(12, 140), (512, 640), (513, 642), (1000, 1250)])
def test_spare_nodes_are_a_quarter_more_and_at_least_128(nodes, capacity):
    spec = size_core(trained(nodes))
    assert (spec.depths, spec.classes) == ((capacity,), 3 + 4)


@settings(max_examples=30)
@given(st.integers(1, MAX_LANES), st.integers(0, 50), st.integers(0, 5))
def test_sizes_do_not_depend_on_lanes(lanes, spare_nodes, spare_classes):
    def depths(spare=None, **params):
        spec = size_core(trained(**params), lanes, None, spare, spare_classes)
        assert spec.classes == 3 + spare_classes and spec.rows * lanes >= spec.capacity
        return spec.depths

    assert depths(spare_nodes) == (12 + spare_nodes,)
    assert depths(capacity=13) == (13,)
    assert depths(memory="stacks", stack_depth=7) == (7,) * (3 + spare_classes)
    assert depths(memory="stacks", stack_depth=[9, 3, 4])[:3] == (9, 3, 4)
    room = np.array(depths(spare_nodes, memory="stacks")) - [6, 3, 3, *[0] * spare_classes]
    assert room.sum() >= spare_nodes and np.ptp(room) <= 1


@pytest.mark.parametrize(("features", "fold"), [(2, 1), (12, 1), (13, 2), (36, 3), (200, 17)])
def test_wide_samples_fold_by_default(features, fold):
    assert size_core(trained(features=features)).fold == fold


def test_a_clusterer_has_no_class_memory():
    spec = size_core(FuzzyART(vigilance=1.0).fit(rows(5)[0]))
    assert (spec.class_memory, spec.classes, spec.capacity) == ("none", 1, 133)


@pytest.mark.parametrize("memory", ["tags", "stacks"])
def test_a_model_with_the_cores_limits_fills_up_with_it(memory):
    model = trained(memory=memory)
    spec = size_core(model, spare_nodes=3, spare_classes=0)
    kept, cleared = as_on_core(model, spec), as_cleared(model, spec)
    assert kept.weights_.tolist() == model.weights_.tolist() and cleared.n_nodes_ == 0
    for twin in kept, cleared:
        assert "full" in twin.learn(*rows(40)).outcome
        assert twin.n_nodes_ == spec.capacity == 15
        with pytest.raises(InputError, match="class"):
            twin.learn([[9, 9]], [77])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lanes": 0}, "lanes, not 0"),
        ({"lanes": MAX_LANES + 1}, f"1 to {MAX_LANES} lanes"),
        ({"lanes": 2.5}, "lanes must be a whole number"),
        ({"fold": 0}, "fold must be from 1"),
        ({"fold": 3}, "fold must be from 1 to the 2 features"),
        ({"spare_nodes": -1}, "spare_nodes must be a whole number"),
        ({"spare_nodes": MAX_CHIP_NODES}, "lower spare_nodes"),
        ({"spare_nodes": 10**30}, "lower spare_nodes"),
        ({"spare_classes": MAX_CHIP_CLASSES}, "lower spare_classes"),
        ({"spare_classes": 10**12}, "lower spare_classes"),
        ({"queue": -1}, "queue must be a whole number"),
        ({"chains": 2.0}, "chains must be a whole number"),
        ({"prune": True, "fold": 2}, "leave prune off"),
    ],
)
@pytest.mark.parametrize("memory", ["tags", "stacks"])
def test_bad_options_are_refused(options, message, memory):
    with pytest.raises(InputError, match=message):
        size_core(trained(memory=memory), **options)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (SupervisedART, {}, "not trained"),
        (lambda: trained(arithmetic="float"), {}, "no floating point"),
        (lambda: ART1().fit(np.eye(3)), {}, "not ART1"),
        (lambda: VotingART(SupervisedART(vigilance=1.0), 2).fit(*rows(8)), {}, "each member"),
        (lambda: trained(features=MAX_CHIP_FEATURES + 1), {}, "fewer features"),
        (lambda: trained(memory="stacks"), {"prune": True}, "pruning needs"),
        (lambda: trained(commit="slow"), {"prune": True}, "pruning needs"),
        (lambda: trained(dynamics="free"), {"prune": True}, "pruning needs"),
    ],
)
def test_models_that_no_such_core_holds_are_refused(make, options, message):
    with pytest.raises(InputError, match=message):
        size_core(make(), **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": 3}, "feature count is 3, the core's 2"),
        ({"bits": 9}, "bits is 9, the core's 8"),
        ({"frac_bits": 1}, "frac_bits is 1"),
        ({"beta": 0.5, "frac_bits": 0}, "beta is 0.5"),
        ({"alpha": 0.1}, "alpha is 0.1"),
        ({"dynamics": "fixed"}, "dynamics is fixed"),
        ({"memory": "stacks"}, "memory is stacks"),
        ({"commit": "slow"}, "commit is slow"),
        ({"choice": "difference"}, "choice is difference"),
        ({"capacity": 13}, "capacity is 13, the core's 14"),
        ({"nodes": 15}, "15 nodes and the core room for 14"),
    ],
)
def test_a_core_refuses_a_model_that_differs(change, message):
    with pytest.raises(InputError, match=message):
        check_suits(trained(**change), size_core(trained(), spare_nodes=2))


def test_a_core_takes_any_vigilance_but_no_more_than_it_has_room_for():
    spec = size_core(trained(memory="stacks"), spare_nodes=0, spare_classes=0)
    check_suits(trained(memory="stacks", vigilance=0.2, alpha=0.0011), spec)
    with pytest.raises(InputError, match="7 nodes of class 0 and the core room for 6"):
        check_suits(trained(13, memory="stacks"), spec)
    with pytest.raises(InputError, match="4 classes and the core 3"):
        check_suits(trained(memory="stacks").partial_fit([[9, 9]], [5]), spec)


def test_a_core_too_narrow_for_the_models_norms_is_refused():
    model = trained()
    assert not size_core(model, crossed_boxes=False).crossed_boxes
    crossed = model.with_nodes(np.full((1, 4), 255), [0], model.code_labels_)
    with pytest.raises(InputError, match="leave crossed_boxes on"):
        size_core(crossed, crossed_boxes=False)


def test_spare_nodes_that_a_capacity_rules_out_are_reported():
    assert size_core(trained(capacity=20), spare_nodes=8).capacity == 20
    with pytest.warns(match="capacity of 20 leaves 8 spare nodes, not 9"):
        assert size_core(trained(capacity=20), spare_nodes=9).capacity == 20


@pytest.mark.parametrize(
    ("features", "lanes", "fold", "transfers", "chains"),
    [(64, 16, 8, 1, 0), (65, 16, 8, 8, 0), (256, 192, 128, 128, 2), (6, 32, 1, 1, 0)],
)
def test_wide_samples_come_in_parts_and_many_lanes_form_chains(
    features, lanes, fold, transfers, chains
):
    model = SupervisedART(0.9, input_range=(0, 1)).partial_fit(np.zeros((1, features)), [0])
    spec = size_core(model, lanes, fold)
    assert (spec.transfers, spec.chains) == (transfers, chains)
