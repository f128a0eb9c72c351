"""The driver's behaviour, on each kind of device."""

import numpy as np
import pytest

from artchip import FuzzyART, SupervisedART, VotingART, connect, load
from artchip.errors import InputError
from artchip.host.chip import Chip
from artchip.hw.sizing import as_on_core, size_core
from artchip.sim.reference import Reference
from tests.host.rig import assert_same, rows, trained

X, Y = rows(200, classes=5, seed=3)


@pytest.fixture(scope="module")
def simulated():
    with connect("sim", model=trained(), lanes=2) as chip:
        yield chip


@pytest.fixture
def chip(simulated):
    simulated.load(trained())
    return simulated


def on_reference(model, **sizes):
    chip = Chip(Reference(size_core(model, **sizes)), model)
    chip.load(model)
    return chip


def test_the_simulated_chip_does_what_the_model_does(chip):
    model = as_on_core(trained(), chip.spec)
    assert_same(chip.classify(X), model.classify(X))
    chip.set_vigilance(0.97)
    learned = chip.learn(X, Y)
    assert_same(learned, model.set_params(vigilance=0.97).learn(X, Y))
    assert set(learned.outcome) == {"updated", "committed", "full"}
    assert (learned.node[learned.outcome == "full"] == -1).all()
    assert_same(chip.classify(X, level=0.9), model.classify(X, level=0.9))
    found = chip.read_model()
    assert_same(found, model)
    assert isinstance(found, SupervisedART) and (found.capacity, found.vigilance_) == (60, 0.97)


def test_clearing_forgets_nodes_and_classes(chip):
    chip.clear()
    assert chip.read_model().n_nodes_ == 0
    with pytest.raises(InputError, match="empty"):
        chip.classify(X)
    chip.learn(X[::-1], Y[::-1])
    assert chip.read_model().code_labels_.tolist() == Y[::-1][:5].tolist()


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda chip: chip.load(trained(bits=7)), "bits is 7"),
        (lambda chip: chip.load(trained(capacity=61)), "capacity is 61"),
        (lambda chip: chip.load(trained("stacks")), "memory is stacks"),
        (lambda chip: chip.learn(*rows(16, classes=8)), "beyond the 7 classes"),
        (lambda chip: chip.learn(X, Y[1:]), "one target a row"),
        (lambda chip: chip.learn(X), "y is None"),
        (lambda chip: chip.learn(X[:, :2], Y), "features"),
        (lambda chip: chip.classify(X, level=2), "level"),
        (lambda chip: chip.set_vigilance(-1), "level"),
        (lambda chip: chip.measure(X), "only a board"),
    ],
)
def test_a_mistake_changes_nothing(chip, mistake, complaint):
    with pytest.raises(InputError, match=complaint):
        mistake(chip)
    assert_same(chip.read_model(), trained())


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (SupervisedART, "not trained"),
        (lambda: trained(arithmetic="float"), "floating point"),
        (lambda: VotingART(trained(), 2).fit(X, Y), "a core for each member"),
    ],
)
@pytest.mark.parametrize("device", ["sim", "no-such-port"])
def test_a_model_that_no_core_holds(model, complaint, device):
    with pytest.raises(InputError, match=complaint):
        connect(device, model=model())


@pytest.mark.parametrize("device", ["sim", "line"])
def test_a_closed_chip_says_so(device, line_to):
    with connect(line_to("tags") if device == "line" else device, trained(), lanes=2) as chip:
        pass
    with pytest.raises(InputError, match="closed"):
        chip.classify(X)


def test_a_new_simulation_has_nothing_to_attach_to():
    with pytest.raises(InputError, match="holds nothing"):
        connect("sim", trained(), load=False)


def test_spare_nodes_and_classes():
    model = trained(capacity=None)
    spec = on_reference(model).spec
    assert (spec.capacity, spec.classes) == (model.n_nodes_ + 128, 3 + 4)
    chip = on_reference(model, spare_nodes=0, spare_classes=1)
    assert chip.learn(X[3:4], ["new"]).outcome.tolist() == ["full"]


def test_a_clusterer_takes_no_labels():
    model = FuzzyART(vigilance=0.8, input_range=(0, 255)).fit(X[:50])
    chip = on_reference(model)
    assert_same(chip.learn(X), model.learn(X))
    assert_same(chip.classify(X), model.classify(X))
    chip.clear()
    chip.learn(X[:1])
    assert chip.read_model().n_nodes_ == chip.attach(model).n_nodes_ == 1


@pytest.mark.parametrize("memory", ["tags", "stacks"])
def test_read_out_power_cycle_and_load_is_as_if_never_stopped(line_to, memory, tmp_path):
    line = line_to(memory)
    chip = connect(line, trained(memory))
    unstopped = as_on_core(trained(memory), chip.spec).partial_fit(X[:4], Y[:4])
    chip.learn(X[:4], Y[:4])
    chip.read_model().save(tmp_path / "field.json")
    line.pins.power_cycle()
    chip = connect(line, load(tmp_path / "field.json"))
    assert_same(chip.learn(X[4:], Y[4:]), unstopped.learn(X[4:], Y[4:]))
    assert_same(chip.read_model(), unstopped)


@pytest.mark.parametrize("memory", ["tags", "stacks"])
def test_attaching_finds_what_was_learned(line_to, memory):
    line, model = line_to(memory), trained(memory)
    first = connect(line, model)
    first.set_vigilance(0.8123)
    first.learn(X[:4], Y[:4])
    left = first.read_model()
    with pytest.warns(UserWarning, match=r"no label for.*unnamed-3"):
        chip = connect(line, model, load=False)
    found = chip.read_model()
    assert np.array_equal(found.weights_, left.weights_)
    assert found.format_.threshold(found.vigilance_) == left.format_.threshold(0.8123)
    # A further class must not be given the code of the unnamed one.
    chip.learn(X[4:5], Y[4:5])
    assert chip.read_model().code_labels_[3:].tolist() == ["unnamed-3", "fir"]


def test_attaching_does_not_borrow_the_labels_of_another_model(line_to):
    line = line_to("tags")
    connect(line, trained().fit(X[::-1], Y[::-1]))
    with pytest.warns(UserWarning, match="did not grow from this model"):
        chip = connect(line, trained(), load=False)
    assert all(label.startswith("unnamed") for label in chip.classify(X).label)


def test_connecting_saves_what_it_would_wipe(line_to, data_folder):
    line, model = line_to("tags"), trained()
    chip = connect(line, model)
    chip.learn(*rows(100, seed=4))
    field = chip.read_model()
    with pytest.warns(UserWarning, match="were saved to") as caught:
        chip = connect(line, model)
    (path,) = data_folder.rglob("*.json")
    assert str(path) in str(caught[0].message)
    assert_same(load(path), field)
    assert_same(chip.read_model(), model)


def test_nothing_is_saved_when_nothing_would_be_lost(line_to, data_folder):
    line = line_to("tags")
    chip = connect(line, trained())
    chip.learn(X, Y)
    connect(line, chip.read_model())
    connect(line, trained())
    assert not data_folder.exists()


def test_nothing_is_wiped_if_it_cannot_be_saved(line_to, data_folder):
    line = line_to("tags")
    chip = connect(line, trained())
    chip.learn(*rows(100, seed=4))
    field = chip.read_model()
    data_folder.touch()
    with pytest.raises(OSError, match="rescued"):
        connect(line, trained())
    assert not line.is_open
    assert_same(connect(line.reopened(), trained(), load=False).read_model(), field)


def test_a_rescue_never_borrows_the_name_of_a_like_class(line_to, data_folder):
    line, other = line_to("tags"), trained().partial_fit(X[3:4], ["swamp"])
    connect(line, trained()).learn(X[3:4] + 1, ["marsh"])
    with pytest.warns(UserWarning, match=r"were saved to.*unnamed-3"):
        connect(line, other)
    (path,) = data_folder.rglob("*.json")
    assert load(path).code_labels_.tolist() == [*trained().code_labels_, "unnamed-3"]


def test_a_tag_that_was_freed_does_not_keep_its_name(line_to):
    line, model = line_to("tags"), trained()
    chip = connect(line, model)
    chip.forget("elm")
    chip.learn(X[3:4], ["marsh"])
    found = chip.read_model()
    assert "marsh" in connect(line, found, load=False).classify(X[3:4]).label
    with pytest.warns(UserWarning, match="unnamed"):
        assert "elm" not in connect(line, model, load=False).classify(X).label


@pytest.mark.parametrize("sizes", [{}, {"prune": True}, {"learning": False}])
def test_forgetting_frees_the_nodes_and_the_tag(sizes):
    chip, model = on_reference(trained(), **sizes), trained().forget("oak")
    chip.forget("oak")
    assert_same(chip.classify(X), model.classify(X))
    if chip.spec.learning:
        assert_same(chip.learn(X[3:4], Y[3:4]), model.learn(X[3:4], Y[3:4]))
        assert len(chip.read_model().code_labels_) == 3
    with pytest.raises(InputError, match="no class 'oak'"):
        chip.forget("oak")


def test_a_class_with_no_room_is_not_entered():
    chip = on_reference(trained(capacity=None), spare_nodes=0)
    chip.learn(X[3:4], ["new"])
    assert "new" not in chip.read_model().classes_


def test_familiar_follows_the_radius_and_the_range(line_to):
    line, model = line_to("tags"), trained().calibrate(rows(60, seed=8)[0])
    chip, some = connect(line, model), np.vstack([X[:60], [[150, 150, 900]]])
    with pytest.warns(UserWarning, match="saturated"):
        for level in None, 0.1, None:
            found = chip.classify(some, level)
            assert_same(found, model.classify(some, level))
            assert found.familiar.any() and not found.familiar[-1]
    assert connect(line, trained(), load=False).read_model().radius_ == model.radius_


def test_settings_changed_after_fitting_reach_the_chip(chip):
    model = trained().set_params(vigilance=0.97)
    chip.load(model)
    assert_same(chip.learn(X, Y), as_on_core(model, chip.spec).learn(X, Y))


def test_a_parallel_core():
    model = trained(capacity=6, vigilance=0.6, bits=4, choice="difference")
    with connect("sim", model, parallel=True) as chip:
        assert chip.spec.lanes == 6
        assert_same(chip.learn(X, Y), model.learn(X, Y))
        assert_same(chip.read_model(), model)


def test_lifelong_nodes_keep_their_states_through_the_driver():
    model = trained("lifelong")
    chip, noisy = on_reference(model), np.random.default_rng(0).permutation(Y)
    learned = chip.learn(X, noisy)
    assert_same(learned, model.learn(X, noisy))
    assert "replaced" in learned.outcome
    chip.forget("elm")
    chip.load(chip.attach(chip.read_model()))
    assert_same(chip.learn(X[::-1], Y[::-1]), model.forget("elm").learn(X[::-1], Y[::-1]))
    found = chip.read_model()
    assert_same(found, model)
    assert found.radius_ == model.radius_


def test_a_frozen_core_classifies_and_refuses_the_rest():
    model = trained(capacity=None, vigilance=0.6, bits=4, choice="difference")
    with connect("sim", model, frozen=True) as chip:
        for work in chip.clear, lambda: chip.forget("oak"), lambda: chip.learn(X, Y):
            with pytest.raises(InputError, match="frozen core only classifies"):
                work()
        assert_same(chip.classify(X), model.classify(X))
