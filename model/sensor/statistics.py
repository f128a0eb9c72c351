"""What the front end can measure in one channel of a window, with adders alone.

A *detail* cuts the window into blocks, adds up each block with the signs of a Walsh function, and
takes the logarithm of the total magnitude. An octave has one change of sign, as a Haar wavelet
does. The bands, which are Haar packets, part the spectrum evenly.
"""

from typing import NamedTuple

import numpy as np

from artchip.model.kernels.jit import kernel, step

LOG_BITS = 6  # of a logarithm's fraction
_BAND_BLOCK, _LONGEST_BLOCK = 16, 256
LINEAR = "sum", "magnitude", "min", "max"
_PLAIN = len(LINEAR) + 1


class Detail(NamedTuple):
    block: int
    mask: int  # a sample is subtracted if its place has an odd number of these bits


def _band(changes: int) -> Detail:
    """The Walsh function that changes sign this often: a Gray code, reversed."""
    return Detail(_BAND_BLOCK, int(f"{changes ^ changes >> 1:04b}"[::-1], 2))


_OCTAVES = [1 << n for n in range(1, _LONGEST_BLOCK.bit_length())]
DETAILS = {f"band{n}": _band(n) for n in range(1, _BAND_BLOCK)} | {
    f"octave{block}": Detail(block, block // 2) for block in _OCTAVES
}
STATISTICS = (*LINEAR, "range", *DETAILS)
_MASKS = np.array([_band(n).mask for n in range(1, _BAND_BLOCK)])


def statistics_for(window: int) -> list[str]:
    """Those that say something of their own about a window of this length."""
    if window == 1:
        return ["sum"]
    details = [name for name, own in DETAILS.items() if 2 * own.block <= window]
    return [*LINEAR, "range", *(name for name in details if name != f"octave{_BAND_BLOCK}")]


def measure(samples: np.ndarray, starts: np.ndarray, window: int) -> np.ndarray:
    """All `STATISTICS`, as (window, channel, statistic). `samples` are (step, channel)."""
    out = np.empty((len(starts), samples.shape[1], len(STATISTICS)), np.int32)
    work = np.empty(window, np.int32), np.empty((_BAND_BLOCK, window // _BAND_BLOCK), np.int32)
    planes = np.require(samples.T, np.int32, ["C", "W"])
    _measure(planes, np.require(starts, np.int64, ["C", "W"]), _MASKS, *work, out)
    return out


@step
def _log(value: int) -> int:
    """Mitchell's: the place of the leading one, and then the bits that follow it."""
    place = 0
    while value >> place > 1:
        place += 1
    return place << LOG_BITS | (value << LOG_BITS >> place) & ((1 << LOG_BITS) - 1)


@kernel
def _measure(
    planes: np.ndarray,
    starts: np.ndarray,
    masks: np.ndarray,
    sums: np.ndarray,
    bands: np.ndarray,
    out: np.ndarray,
) -> None:
    window, blocks = len(sums), bands.shape[1]
    for row in range(len(starts)):
        for channel in range(len(planes)):
            x, own = planes[channel, starts[row] : starts[row] + window], out[row, channel]
            total, magnitude, least, most = 0, 0, x[0], x[0]
            for i in range(window):
                sums[i] = x[i]
                total, magnitude = total + x[i], magnitude + abs(x[i])
                least, most = min(least, x[i]), max(most, x[i])
            own[0], own[1], own[2], own[3] = total, magnitude, least, most
            own[4] = _log(np.int64(most) - least)

            # The fast Walsh-Hadamard transform, of all blocks at once.
            for place in range(_BAND_BLOCK):
                for i in range(blocks):
                    bands[place, i] = x[i * _BAND_BLOCK + place]
            for bit in (1, 2, 4, 8):
                for place in range(_BAND_BLOCK):
                    if not place & bit:
                        a, b = bands[place], bands[place | bit]
                        for i in range(blocks):
                            a[i], b[i] = a[i] + b[i], a[i] - b[i]
            for band in range(len(masks)):
                magnitude = 0
                for i in range(blocks):
                    magnitude += abs(bands[masks[band], i])
                own[_PLAIN + band] = _log(magnitude)

            pairs = window
            for column in range(_PLAIN + len(masks), len(own)):
                pairs, magnitude = pairs // 2, 0
                for i in range(pairs):
                    magnitude += abs(sums[2 * i] - sums[2 * i + 1])
                    sums[i] = sums[2 * i] + sums[2 * i + 1]
                own[column] = _log(magnitude)
