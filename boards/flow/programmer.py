"""Loading a board with its usual programmer, and knowing whether that worked."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from artchip.boards.board import Board
from artchip.boards.flow.toolchain import native_tool
from artchip.boards.flow.top import packing, top_files
from artchip.boards.gowin import Gowin
from artchip.boards.platforms import programming_command
from artchip.errors import InputError, ToolError

_TIME_LIMIT = 900  # seconds
# What a programmer prints when it has failed and will exit with status 0 all the same.
_SILENT_FAILURES = {
    "openFPGALoader": r"FAIL|aborting|\btimeout\b|Verification failed",
    "iceprog": r"cdone: low\s+Bye",
}
# A board that starts its new design leaves the bus before dfu-util has asked how it is.
_FALSE_ALARMS = {"dfu-util": r"Download done[\s\S]*(get_status|read DFU status)"}
# The options that make a programmer write to flash, and those that make it write to SRAM.
_TO_FLASH = {"openFPGALoader": (["--write-flash"], ["-m"]), "iceprog": ([], ["-S"])}
_ALWAYS_FLASH = "dfu-util", "icesprog", "iCEburn", "tinyprog"
_MODEL, _ADDRESS = "MODEL", "ADDRESS"


@dataclass(frozen=True)
class FlashFile:
    path: Path
    address: int


class Programmer:
    """Make it before a build, to learn early that it is missing or cannot reach the flash."""

    def __init__(self, board: Board, to_flash: bool = False, model: bool = False) -> None:
        """With `model` it also writes a built-in model, which always goes to the flash."""
        self._board, self._bitstream = board, f"top{board.family.bitstream_suffix}"
        self._files = top_files(board, board.pll(board.slowest_mhz), "chip")
        if board.programmer:
            command = [*board.programmer, self._bitstream]
        else:
            command = programming_command(board.platform())
        if not command:
            raise InputError(f"the {board.name} names no programmer; build without --program")
        # Some platforms mark the bitstream first, so that it goes to no other USB device.
        commands = [*packing(self._files)[1:], _to_flash(command) if to_flash else command]
        if model:
            commands.insert(0, self._model_command(command))
        self._steps = [(native_tool(name), arguments) for name, *arguments in commands]

    def _model_command(self, command: list[str]) -> list[str]:
        name, *arguments = command
        if name not in _TO_FLASH:
            raise InputError(f"{name} cannot write the model to the flash; build with --no-flash")
        # A Gowin part has a flash inside it too, for the bitstream.
        outside = ["--external-flash"] * isinstance(self._board.family, Gowin)
        arguments = [_MODEL if word == self._bitstream else word for word in arguments]
        return _to_flash([name, *outside, "-o", _ADDRESS, *arguments])

    def program(self, bitstream: Path, model: FlashFile | None = None) -> None:
        """The build's other forms of the bitstream, such as SVF, must lie beside it."""
        path = str(bitstream.resolve())
        stem, words = path.removesuffix(bitstream.suffix), {self._bitstream: path}
        if model:
            words |= {_MODEL: str(model.path.resolve()), _ADDRESS: str(model.address)}
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for name, text in self._files.items():
                (folder / name).write_text(text, encoding="utf-8")
            if bitstream.with_suffix(".svf").exists():
                shutil.copy(bitstream.with_suffix(".svf"), folder / "top.svf")
            for tool, arguments in self._steps:
                arguments = [words.get(word, word) for word in arguments]
                try:
                    printed = tool.run(arguments, folder, _TIME_LIMIT).replace(stem, "")
                except ToolError as error:
                    if not _says(_FALSE_ALARMS, tool.name, str(error)):
                        raise
                else:
                    if said := _says(_SILENT_FAILURES, tool.name, printed):
                        raise ToolError(
                            f"the {self._board.name} is not programmed: {tool.name} says {said!r}. "
                            f"Check the cable, power the board off and on, and load {path} again"
                        )


def _says(patterns: dict[str, str], tool: str, printed: str) -> str | None:
    """The line, if there is one, on which the tool's pattern begins."""
    plain = re.sub(r"\x1b\[\d*m", "", printed)  # colours
    found = re.search(f".*({patterns[tool]}).*", plain) if tool in patterns else None
    return found[0].splitlines()[0].strip() if found else None


def _to_flash(command: list[str]) -> list[str]:
    name, *arguments = command
    if name in _ALWAYS_FLASH:
        return command
    if name not in _TO_FLASH:
        raise InputError(f"{name} loads this board's SRAM only; use --program without --to-flash")
    added, dropped = _TO_FLASH[name]
    return [name, *added, *(word for word in arguments if word not in added + dropped)]
