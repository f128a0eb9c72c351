from amaranth_boards.tang_nano_9k import TangNano9kPlatform

from artchip.boards.board import Board
from artchip.boards.family import Resources
from artchip.boards.gowin import Gowin

BOARD = Board(
    name="tangnano9k",
    platform=TangNano9kPlatform,
    family=Gowin(device="GW1NR-LV9QN88PC6/I5", die="GW1N-9C"),
    resources=Resources(luts=8640, brams=26, dsps=20),
    clock_mhz=54,
    programmer=("openFPGALoader", "-b", "tangnano9k"),
)
