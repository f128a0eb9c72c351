from amaranth_boards.tang_nano_9k import TangNano9kPlatform

from artchip.boards.board import Board
from artchip.hw.flash.layout import Region

BOARD = Board.of(TangNano9kPlatform, "tangnano9k", flash=Region(1 << 20, 3 << 20))
