"""Teaching a chip: what is kept when it goes well, and when it does not."""

import numpy as np
import pytest

from artchip import connect
from artchip.host.errors import LinkError
from artchip.workflows.teaching import Lesson, teach
from tests.host.rig import assert_same, rows, trained

X, Y = rows(400, classes=5, seed=6)


def on(line):
    return lambda model: connect(line.reopened(), model)


def interrupt():
    raise KeyboardInterrupt


def test_the_result_takes_no_limits_from_the_chip(line_to):
    model = trained(capacity=None, vigilance=0.7)
    lesson = Lesson(X[:40], Y[:40], ["elm"])
    taught = teach(model, lesson, lambda *_: None, on(line_to("tags"))).model
    assert_same(taught, model.forget("elm").partial_fit(X[:40], Y[:40]))
    assert (taught.capacity, taught.max_classes_) == (None, None)


def test_a_chip_is_given_the_wider_range(line_to):
    model, far = trained(), np.array([[400.0, 100, 100], [600, 100, 100]])
    taught = teach(model, Lesson(far, ["yew", "fir"]), lambda *_: None, on(line_to("tags")))
    assert taught.widened and taught.model.predict(far).tolist() == ["yew", "fir"]
    assert model.widen(far, ["yew", "fir"])
    assert_same(taught.model, model.partial_fit(far, ["yew", "fir"]))


@pytest.mark.parametrize("fault", ["resets", "cut", "interrupt"])
def test_going_on_after_a_failure_is_as_if_there_was_none(line_to, fault):
    line, model, kept = line_to("stacks"), trained("stacks"), []
    whole = teach(model, Lesson(X, Y), lambda *_: None, on(line)).model
    line = line_to("stacks")
    event = {"resets": line.pins.reset, "cut": line.cut, "interrupt": interrupt}[fault]
    for moment in range(60_000, 80_000, 7001) if fault == "resets" else [70_000]:
        line.at(moment, event)
    with pytest.raises((LinkError, KeyboardInterrupt)):
        teach(model, Lesson(X, Y), lambda *args: kept.append(args), on(line))
    ((partly, done),) = kept
    assert 0 < done < len(X) and "fir" in partly.classes_
    rest = teach(partly, Lesson(X[done:], Y[done:]), lambda *_: None, on(line_to("stacks")))
    assert_same(rest.model, whole)
