"""Going as soon as cli/train.py stops using it."""

from artchip.wording import listing  # noqa: F401
