"""Samples a second, from a core's cycle counts and its clock."""

from dataclasses import dataclass

from artchip.hw.commands import Op
from artchip.hw.link_protocol import link_rate
from artchip.hw.sensor.core import step_cycles
from artchip.hw.sensor.pins import STROBE_CYCLES, strobes_a_step
from artchip.hw.sensor.program import Program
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
    time_steps: float | None  # that a sensor front end takes from its pins


def rates(
    spec: CoreSpec, typical: Costs, clock_mhz: float, baud: int, program: Program | None = None
) -> Rates:
    hertz = clock_mhz * 1e6
    learn = hertz / typical.learn if spec.learning else None
    return Rates(
        classify=hertz / typical.stream,
        classify_when_full=hertz / worst_costs(spec).stream,
        # The link runs one command at a time.
        classify_by_link=min(hertz / typical.latency, link_rate(spec, baud, Op.CLASSIFY)),
        learn=learn,
        learn_by_link=learn and min(learn, link_rate(spec, baud, Op.LEARN)),
        time_steps=hertz / _step_cycles(program, spec) if program else None,
    )


def _step_cycles(program: Program, spec: CoreSpec) -> int:
    strobes = strobes_a_step(program.front_end.channels, program.front_end.sample_bits)
    return max(step_cycles(program, spec), STROBE_CYCLES * strobes)
