"""How the lifelong rule's state is packed, and the constants that the kernel and the chip share."""

from typing import NamedTuple

from artchip.model.format import Format, as_written, nearest


class Fields(NamedTuple):
    """A node's state, from the lowest bits up."""

    age: int
    worth: int
    credit: int
    trust: int

    def packed(self) -> int:
        return sum(value << sum(WIDTHS[:index]) for index, value in enumerate(self))


WIDTHS = Fields(age=11, worth=5, credit=3, trust=2)
NODE_BITS = sum(WIDTHS)
MOST = Fields(*((1 << width) - 1 for width in WIDTHS))

MATURE = 256
OLDEST = 1024  # the age then wraps round to here, and so goes on dithering
NEWBORN = Fields(age=1, worth=0, credit=4, trust=0)
REPLACEMENT_WORTH = 2
SETTLED = MOST._replace(age=OLDEST)  # a node that the rule did not make
DITHER_BITS = 8

# The learner's state, from the lowest bits up: the radius tracker's clock, and then the hand.
PHASE_BITS, TICK_BITS, HAND_BITS = 10, 6, 16
CLOCK_BITS = PHASE_BITS + TICK_BITS
LAST_TICK = (1 << TICK_BITS) - 1


def alarm_rate(fmt: Format) -> int:
    """What each sample adds to the clock: the `unfamiliar` share of one tick."""
    return max(nearest(as_written(fmt.unfamiliar) * (1 << PHASE_BITS)), int(fmt.unfamiliar > 0))
