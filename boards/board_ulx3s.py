from amaranth_boards.ulx3s import ULX3S_85F_Platform

from artchip.boards.board import Board
from artchip.hw.flash.layout import Region

# Some have only 4 MiB of flash, and a bitstream can take 2.3.
BOARD = Board.of(ULX3S_85F_Platform, "ulx3s", flash=Region(3 << 20, 1 << 20))
