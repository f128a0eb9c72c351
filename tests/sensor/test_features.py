import json
import tracemalloc

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from artchip import SupervisedART, WindowFeatures, load
from artchip.errors import InputError
from artchip.model.scaling import on_grid
from artchip.model.sensor.front_end import FrontEnd
from tests.sensor.recordings import machines, statistic


@pytest.mark.parametrize(("window", "hop"), [(1, 1), (2, 5), (37, 11), (600, 300)])
@pytest.mark.parametrize("size", [2, 1 << 15, 1 << 20])
def test_every_feature_is_as_defined(window, hop, size):
    values = np.random.default_rng(size).integers(-size, size, (window + 3 * hop, 2))
    values[:window, 0] = -size
    front_end = FrontEnd.suiting(values, window, hop)
    expected = [
        [statistic(name, values[at : at + window, x].tolist()) for x, name in front_end.features]
        for at in range(0, 4 * hop, hop)
    ]
    assert front_end.transform(values).tolist() == expected


def test_fractions_get_a_scale_and_whole_numbers_do_not():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(0, 1, 99), rng.integers(-9, 9, 99)])
    front_end = FrontEnd.suiting(values, 8, 8)
    assert (front_end.sample_bits, front_end.scales) == (16, (4096, 1))
    assert front_end.samples(np.array([[1e9, -1e9]])).tolist() == [[32767, -32768]]
    pressure = FrontEnd.suiting(1013 + values[:, :1] / 100, 8, 8)
    assert np.ptp(pressure.samples(1013 + values[:, :1] / 100)) > 100


def test_a_long_recording_takes_no_more_memory_than_its_features():
    values = np.random.default_rng(0).integers(-99, 99, (3_000_000, 2), np.int16)
    front_end = FrontEnd.suiting(values, 1000, 700).keeping([0, 9, 40])
    front_end.transform(values[:1000])
    tracemalloc.start()
    features = front_end.transform(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 2
    assert (features[-1] == front_end.transform(values[700 * (len(features) - 1) :])).all()


def test_it_is_a_scikit_learn_transformer():
    check_estimator(WindowFeatures(), on_skip=None)


def test_windows_in_a_pipeline_are_told_apart():
    def windows(seed):
        frame = machines(steps=640, seed=seed)
        return frame[["x", "y"]].to_numpy().reshape(-1, 64, 2), frame.state.to_numpy()[::64]

    pipeline = make_pipeline(WindowFeatures(max_features=4), SupervisedART()).fit(*windows(0))
    assert len(pipeline[0].get_feature_names_out()) == 4
    assert pipeline.score(*windows(1)) == 1


def test_an_offset_that_only_marks_the_recording_is_not_picked():
    frame = machines(units=1, steps=4000)
    frame.x += frame.state.map({"hum": 0, "whine": 30, "rattle": 60})
    features = WindowFeatures(128, max_features=8).fit(frame[["x", "y"]], frame.state)
    assert "x_sum" not in features.get_feature_names_out()


@pytest.mark.parametrize(
    ("X", "message"),
    [(np.zeros((7, 2)), "has 7 time steps"), (np.full((9, 2), np.nan), "NaN"), (np.zeros(9), "2")],
)
def test_a_bad_recording_is_refused(X, message):
    with pytest.raises(InputError, match=message):
        WindowFeatures(8).fit(np.ones((9, 2))).transform(X)


def test_the_front_end_is_saved_and_its_range_widens_on_the_grid(tmp_path):
    frame, path = machines(), tmp_path / "model.json"
    features = WindowFeatures(40, 40).fit(frame[["x", "y"]], frame.state, frame.unit)
    X, y = features.transform(frame[["x", "y"]]), frame.state[::40]
    model = SupervisedART(input_range=features.input_range_).fit(X, y)
    model.front_end_ = features.front_end_
    assert model.widen(features.transform(frame[["x", "y"]][:400] * 30), ["loud"] * 10)
    assert np.array_equal(on_grid(model.input_range_, 8), model.input_range_)
    model.save(path)
    assert load(path).front_end_ == features.front_end_

    keys = json.loads(path.read_text())
    keys["front_end"]["features"][0][0] = 2
    path.write_text(json.dumps(keys))
    with pytest.raises(InputError, match=r"damaged.*channel 2"):
        load(path)
