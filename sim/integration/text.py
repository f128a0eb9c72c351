"""The templates of a generated folder, and the filters that keep users' names mere text in them."""

import re
from typing import Any

import jinja2

from artchip.hw.bus import register_map
from artchip.hw.commands import MEANINGS, Op, Status


def as_bytes(text: str) -> bytes:
    """UTF-8 with no zero, which would end it in C."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace")


def c_string(text: str) -> str:
    """A UTF-8 literal. Escaping "?" rules out trigraphs; an octal escape has a fixed length."""
    return '"{}"'.format(
        re.sub(rb"[^\w ,.()+:-]", lambda match: b"\\%03o" % match[0][0], as_bytes(text)).decode()
    )


def markdown(text: str) -> str:
    """One table cell that shows `text`, with no markup or link made of it."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return re.sub(r"[\\`*_\[\]<>&|~$!#:@{}]|(?<=www)\.", r"\\\g<0>", shown)


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("artchip.sim.integration"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"c_string": c_string, "markdown": markdown, "number": "{:,}".format}
    environment.tests["starts"] = str.startswith
    environment.globals |= {"Op": Op, "Status": Status, "MEANINGS": MEANINGS, "map": register_map}
    return environment.get_template(f"{template}.j2").render(values)
