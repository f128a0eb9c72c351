"""Samples a second, from a core's cycle counts and its clock."""

from dataclasses import dataclass

from artchip.hw.commands import Op
from artchip.hw.link_protocol import link_rate
from artchip.hw.spec import CoreSpec
from artchip.sim.costs import Costs, worst_costs


@dataclass(frozen=True)
class Rates:
    """The link's rates are the most that it allows. A core that cannot learn has None for that.

    `classify_when_full` holds whatever the data, with every node committed.
    """

    classify: float
    classify_when_full: float
    classify_by_link: float
    learn: float | None
    learn_by_link: float | None


def rates(spec: CoreSpec, typical: Costs, clock_mhz: float, baud: int) -> Rates:
    hertz = clock_mhz * 1e6
    learn = hertz / typical.learn if spec.learning else None
    return Rates(
        classify=hertz / typical.stream,
        classify_when_full=hertz / worst_costs(spec).stream,
        # The link runs one command at a time.
        classify_by_link=min(hertz / typical.latency, link_rate(spec, baud, Op.CLASSIFY)),
        learn=learn,
        learn_by_link=learn and min(learn, link_rate(spec, baud, Op.LEARN)),
    )
