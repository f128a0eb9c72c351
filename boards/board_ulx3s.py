from amaranth_boards.ulx3s import ULX3S_85F_Platform

from artchip.boards.board import Board

BOARD = Board.of(ULX3S_85F_Platform, "ulx3s")
