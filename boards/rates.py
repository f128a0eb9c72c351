"""Samples a second, from a core's cycle counts and its clock."""

from dataclasses import dataclass

from artchip.hw import timing
from artchip.hw.commands import Op
from artchip.hw.dispatcher import queue_depth
from artchip.hw.image import Image
from artchip.hw.link_protocol import link_rate
from artchip.hw.spec import CoreSpec


@dataclass(frozen=True)
class Rates:
    """The core's rates are for scans of every row, which a pruned core seldom needs.

    Learning is for a sample whose search takes one scan. The link's rates are the most that it
    allows, and those of learning are None for a core that cannot learn.
    """

    classify: float
    classify_when_full: float
    classify_by_link: float
    learn: float | None
    learn_by_link: float | None


def stream_cycles(spec: CoreSpec, rows: int) -> float:
    """Cycles a classification in a stream. A short queue cannot hide a short scan's latency."""
    waiting = timing.classify_latency(spec, rows) / queue_depth(spec)
    return max(timing.classify_cycles(spec, rows), waiting)


def rates(image: Image, clock_mhz: float, baud: int) -> Rates:
    spec, hertz, rows = image.spec, clock_mhz * 1e6, sum(map(bool, image.fills()))
    learn = hertz / timing.learn_cycles(spec, rows, scans=1)
    # The link runs one command at a time.
    alone = hertz / timing.classify_latency(spec, rows)
    return Rates(
        classify=hertz / stream_cycles(spec, rows),
        classify_when_full=hertz / stream_cycles(spec, spec.rows),
        classify_by_link=min(alone, link_rate(spec, baud, Op.CLASSIFY)),
        learn=learn if spec.learning else None,
        learn_by_link=min(learn, link_rate(spec, baud, Op.LEARN)) if spec.learning else None,
    )
