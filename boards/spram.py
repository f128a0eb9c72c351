"""An iCE40 UltraPlus with its lanes' weights in SPRAM, which holds eight times the block RAM.

A bitstream cannot fill SPRAM, so such a core powers up empty and is loaded from the flash.
"""

from dataclasses import dataclass, replace

from artchip.boards.board import Board
from artchip.boards.ice40 import Ice40
from artchip.hw.spec import CoreSpec, ceil_div

SPRAMS, _DEPTH, _WIDTH = 4, 16384, 16


@dataclass(frozen=True)
class Spram(Ice40):
    def synthesis(self, top: str) -> str:
        # Amaranth gives every memory contents, and Yosys keeps one that has any out of SPRAM.
        return (
            f"hierarchy -top {top}; proc; memory_collect; setparam -set INIT 1'bx c:weight_ram; "
            f'setattr -set ram_style "huge" c:weight_ram; {super().synthesis(top)}'
        )


def with_spram(board: Board) -> Board | None:
    part = board.family
    if isinstance(part, Ice40) and part.device.startswith("up"):
        return replace(board, family=Spram(part.device, part.package))
    return None


def sprams(spec: CoreSpec) -> int:
    return spec.lanes * ceil_div(spec.part_bits, _WIDTH) * ceil_div(spec.rows * spec.fold, _DEPTH)
