"""Write the reference part of docs/commands.md from the program: python -m tests.cli.reference"""

from collections import defaultdict
from pathlib import Path

import typer

from artchip.cli.app import app
from bench.common import table

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
MARKER = "<!-- Below here: python -m tests.cli.reference -->\n"


def describe(option):
    choices = getattr(option, "choices", None) or option.type_descriptor.choices
    value = option.metavar or "|".join(choices or [])
    usage = " ".join([", ".join(option.opts + option.secondary_opts), value]).strip()
    default = option.default
    if option.required:
        default = "required"
    elif option.is_flag:
        default = "on" if default else None
    shown = "" if default is None else str(default)
    return tuple(cell.replace("|", r"\|") for cell in (f"`{usage}`", shown, option.help or ""))


def page():
    sections, panels = [], defaultdict(lambda: defaultdict(list))
    for name, command in typer.main.get_command(app).commands.items():
        usage, own = ["artchip", name], []
        for param in command.params:
            if param.param_type_name == "argument":
                usage.append((param.metavar or param.name.upper()) + "..." * (param.nargs == -1))
            elif param.rich_help_panel:
                panels[param.rich_help_panel][describe(param)].append(name)
            elif param.name != "as_json":
                own.append(describe(param))
        options = table(["Option", "Default", "Meaning"], own)
        sections.append(f"### `{' '.join(usage)}`\n\n{command.help}\n\n{options}\n")
    for panel, options in panels.items():
        rows = [[*option, ", ".join(names)] for option, names in options.items()]
        options = table(["Option", "Default", "Meaning", "Commands"], rows)
        sections.append(f"### {panel}\n\n{options}\n")
    return PAGE.read_text(encoding="utf-8").split(MARKER)[0] + MARKER + "\n" + "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
