"""The ways in which a link fails."""

from artchip.errors import CheckError


class LinkError(CheckError):
    """Of the interrupted batch, the first `done` commands took effect and the next `unsure` may
    have. The rest did not. From `Chip.learn`, these count rows.
    """

    def __init__(self, message: str, done: int = 0, unsure: int = 0) -> None:
        super().__init__(message)
        self.done, self.unsure = done, unsure


class ChipResetError(LinkError):
    """A reset cut a request short. The chip has kept its nodes."""


class ChipRestartError(LinkError):
    """The chip no longer knows this host, so its nodes are not the ones that the host left."""
