from amaranth_boards.icebreaker import ICEBreakerPlatform

from artchip.boards.board import Board

BOARD = Board.of(ICEBreakerPlatform, "icebreaker", bridge_baud=12_000_000)  # an FT2232H
