from amaranth_boards.ulx3s import ULX3S_85F_Platform

from artchip.boards.board import Board
from artchip.boards.ecp5 import Ecp5
from artchip.boards.family import Resources

BOARD = Board(
    name="ulx3s",
    platform=ULX3S_85F_Platform,
    family=Ecp5(device="85k", package="CABGA381", speed=6),
    resources=Resources(luts=83640, brams=208, dsps=156),
    clock_mhz=100,
    programmer=("openFPGALoader", "-b", "ulx3s"),
)
