from amaranth_boards.tang_nano_9k import TangNano9kPlatform

from artchip.boards.board import Board

BOARD = Board.of(TangNano9kPlatform, "tangnano9k")
