"""Run benchmarks and rewrite their sections of docs/benchmarks.md.

    python -m bench              every section
    python -m bench model chip   only these

A section is a module here whose `run()` returns Markdown that starts with a `##` heading.
"""

import argparse
import re
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from artchip.files import write_text

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "benchmarks.md"
MARKER = re.compile(r"^<!-- (\w+) -->$", re.MULTILINE)


def replace_section(name: str, text: str) -> None:
    (ROOT / "build").mkdir(exist_ok=True)
    with FileLock(ROOT / "build" / "benchmarks.lock"):
        head, *rest = MARKER.split(PAGE.read_text(encoding="utf-8"))
        sections = dict(zip(rest[::2], rest[1::2], strict=True)) | {name: f"\n{text.strip()}\n\n"}
        body = "".join(f"<!-- {key} -->{section}" for key, section in sections.items())
        write_text(PAGE, (head + body).rstrip() + "\n")


def main() -> None:
    known = MARKER.findall(PAGE.read_text(encoding="utf-8"))
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(known))
    for name in parser.parse_args().sections or known:
        text = import_module(f"bench.{name}").run()
        print(text, flush=True)
        replace_section(name, text)


if __name__ == "__main__":
    main()
