from amaranth_boards.icebreaker import ICEBreakerPlatform

from artchip.boards.board import Board
from artchip.boards.family import Resources
from artchip.boards.ice40 import Ice40

BOARD = Board(
    name="icebreaker",
    platform=ICEBreakerPlatform,
    family=Ice40(device="up5k", package="sg48"),
    resources=Resources(luts=5280, brams=30, dsps=8),
    clock_mhz=39,
    programmer=("iceprog",),
)
