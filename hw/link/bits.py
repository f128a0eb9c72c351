"""Fields as rows of bits, for the formats that pack them with no gaps."""

import numpy as np


def bits_of(values: np.ndarray, width: int) -> np.ndarray:
    """The lowest `width` bits of each number, or of each row of little-endian bytes."""
    if values.ndim == 1:
        values = values.astype("<u8").view(np.uint8).reshape(-1, 8)
    # The spare byte keeps NumPy from leaving the bits of an empty row unset.
    return np.unpackbits(np.pad(values, ((0, 0), (0, 1))), axis=1, count=width, bitorder="little")
