"""Which kind of each block a core is made of."""

from typing import Any

from artchip.hw.baseline.map_field import MapFieldLayer
from artchip.hw.category_layer import CategoryLayer
from artchip.hw.chain.layer import ChainLayer
from artchip.hw.lifelong.layer import LifelongLayer, ShallowLayer
from artchip.hw.parallel.dispatcher import CREDIT_DELAY, QUEUE_DELAY
from artchip.hw.parallel.layer import RegisterLayer
from artchip.hw.pruning.grouped_memory import GroupedMemory
from artchip.hw.pruning.layer import PrunedLayer
from artchip.hw.pruning.speculation import MOST_IN_FLIGHT
from artchip.hw.spec import ClassMemory, CoreSpec, Engine
from artchip.hw.stack_memory import StackMemory
from artchip.hw.tag_memory import TagMemory


def layer_type(spec: CoreSpec) -> Any:
    if spec.engine == Engine.PARALLEL:
        return RegisterLayer
    if spec.lifelong:
        return ShallowLayer if spec.lut_ram else LifelongLayer
    if spec.class_memory == ClassMemory.MAP:
        return MapFieldLayer
    return PrunedLayer if spec.prune else ChainLayer if spec.chains else CategoryLayer


def memory_type(spec: CoreSpec) -> Any:
    return GroupedMemory if spec.prune else StackMemory if spec.stacked else TagMemory


def queue_depth(spec: CoreSpec) -> int:
    """Scans in flight. By default, enough to keep the layer full when they are one row long."""
    if spec.engine == Engine.PARALLEL:
        # From a command to its result, its place is in use. One more is kept for the next.
        return RegisterLayer.delays(spec).winner + QUEUE_DELAY + CREDIT_DELAY + 3
    if spec.prune:
        return MOST_IN_FLIGHT
    return spec.queue or layer_type(spec).delays(spec).winner // max(2, spec.fold) + 5
