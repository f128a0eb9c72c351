"""Run benchmarks and rewrite their pages in docs/benchmarks/.

    python -m bench              every page
    python -m bench model chip   only these

A page comes from the module here of the same name, whose `run()` returns its Markdown.
"""

import argparse
from importlib import import_module
from pathlib import Path

from artchip.files import write_text

PAGES = Path(__file__).parent.parent / "docs" / "benchmarks"


def main() -> None:
    known = sorted(page.stem for page in PAGES.glob("*.md"))
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("pages", nargs="*", metavar="PAGE", help=", ".join(known))
    for name in parser.parse_args().pages or known:
        text = import_module(f"bench.{name}").run().strip()
        print(text, flush=True)
        write_text(PAGES / f"{name}.md", text + "\n")


if __name__ == "__main__":
    main()
