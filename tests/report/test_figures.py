import numpy as np

from artchip.data.schema import Schema
from artchip.report import figures
from artchip.workflows.evaluate import Score


def test_names_are_not_read_as_mathematics():
    names = [r"$\nonsense{$", "_hidden"]
    legend = Schema([], [], named=False).legend(np.array(names))
    maps = figures.maps_figure({names[0]: figures.paint(np.eye(2, dtype=int), legend)}, legend)
    assert [text.get_text() for text in maps.legends[0].get_texts()] == names
    for figure in maps, figures.confusion_figure(Score.of(*[np.array(names)] * 2), names):
        assert figures.render(figure).startswith(b"\x89PNG")
