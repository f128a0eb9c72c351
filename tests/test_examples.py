import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def percentages(name, capsys):
    """Those on each line that the example prints."""
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    lines = [re.findall(r"([\d.]+)%", line) for line in capsys.readouterr().out.splitlines()]
    return [[float(figure) for figure in line] for line in lines if line]


def test_the_circle_is_learned_about_as_well_as_published(capsys):
    (published,), (few, worst, best), (many, _, _) = percentages("circle_in_square.py", capsys)
    assert worst < published < best
    assert published - 3 < few < many - 5


def test_the_spirals_are_told_apart(capsys):
    training, between = percentages("two_spirals.py", capsys)[-1]
    assert training == 100
    assert between > 97


def test_video_takes_a_pixel_a_clock_and_learns_between_frames(capsys):
    runpy.run_path(str(EXAMPLES / "video.py"), run_name="__main__")
    lines = capsys.readouterr().out.replace(",", "").splitlines()
    before, lesson, *after = ([*map(float, re.findall(r"\d[\d.]*\b", line))] for line in lines)
    assert lesson[1] < lesson[2]
    assert before[3] < 97 and before[4] == 100
    for _, pixels, cycles, right, unknown in after:
        assert pixels < cycles < pixels + 50
        assert right == 100 and unknown < 5
