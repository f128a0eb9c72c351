"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from artchip.cli.app import app
from tests.boards.conftest import ICE40_PREAMBLE, artchip, small, trees

__all__ = ["artchip", "small", "trees"]

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


def test_tutorial_commands_succeed(small, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "src/artchip/data/bundle")
    lines = "".join(blocks(ROOT / "docs/tutorial.md", "sh")).splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("artchip ")]
    assert len(commands) >= 6
    for words in commands:
        if words[0] == "build":
            # A full part takes minutes. tests/boards routes this small core too, so it is cached.
            assert (tmp_path / words[1]).is_file()
            words = ["build", "m.json", *words[2:], "--lanes", "1"]
        assert not app(words, standalone_mode=False), words
    assert ICE40_PREAMBLE in (tmp_path / "bitstream/icebreaker.bin").read_bytes()[:64]


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
