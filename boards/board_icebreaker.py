from amaranth_boards.icebreaker import ICEBreakerPlatform

from artchip.boards.board import Board
from artchip.hw.flash.layout import Region

BOARD = Board.of(
    ICEBreakerPlatform,
    "icebreaker",
    bridge_baud=12_000_000,  # an FT2232H
    flash=Region(1 << 20, 3 << 20),
)
