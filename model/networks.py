"""Which network runs a set of rules."""

from artchip.model.format import Format
from artchip.model.lifelong.network import LifelongNetwork
from artchip.model.network import Limits, Network
from artchip.model.rules import Dynamics, Rules


def network_of(fmt: Format, rules: Rules, limits: Limits = None) -> Network:
    """An empty network."""
    kind = LifelongNetwork if rules.dynamics == Dynamics.LIFELONG else Network
    return kind.of(fmt, rules, limits)
