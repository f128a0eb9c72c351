"""Cycle counts, from a command's last transfer to its result's, with results always taken."""

from artchip.hw.blocks import layer_type, memory_type, queue_depth
from artchip.hw.commands import Op
from artchip.hw.frozen.core import FrozenCore
from artchip.hw.lifelong.judge import JUDGE_DELAY
from artchip.hw.lifelong.learner import STEPS, Learner
from artchip.hw.lifelong.mover import MOVE_DELAY
from artchip.hw.parallel.dispatcher import QUEUE_DELAY
from artchip.hw.parallel.updater import TASK_DELAY
from artchip.hw.pruning.speculation import CHECK_DELAY
from artchip.hw.spec import CoreSpec, Engine, ceil_div
from artchip.hw.updater import Updater
from artchip.model.rules import Dynamics

# Each of these is one register, or one state of the controller.
_HELD = _FEEDER = _QUEUE = _RESULT = _VERDICT = _DONE = _REPORTED = 1
_DECODE = 2  # IDLE and DECODE


def in_flight(spec: CoreSpec) -> int:
    """The most commands that a core holds: its scans, one waiting to start, and one result."""
    return FrozenCore.in_flight(spec) if spec.frozen else queue_depth(spec) + 2


def scan_cycles(spec: CoreSpec, rows: int) -> int:
    """From a scan's request to its winner reaching the controller; with pruning, at most."""
    if spec.engine == Engine.PARALLEL:
        return _FEEDER + layer_type(spec).delays(spec).winner + QUEUE_DELAY
    last_beat = memory_type(spec).row_delay(spec) + _FEEDER + max(1, rows) * spec.fold - 1
    return last_beat + layer_type(spec).delays(spec).winner + _QUEUE + CHECK_DELAY * spec.prune


def classify_latency(spec: CoreSpec, rows: int) -> int:
    """One classification alone. Exact for a plain core; a pruned one may scan twice."""
    if spec.frozen:
        return FrozenCore.latency(spec)
    return _HELD + (1 + spec.prune) * scan_cycles(spec, rows) + _RESULT


def classify_cycles(spec: CoreSpec, rows: int) -> int:
    """The most that a plain core spends on a sample in a stream, with `rows` rows in use."""
    if spec.engine != Engine.SCANNING:
        return 1
    scan = max(1, rows) * spec.fold + (spec.fold <= 2)  # the argmax tree's spare cycle
    arrival = spec.fold + _HELD
    return max(scan, arrival, ceil_div(classify_latency(spec, rows), queue_depth(spec)))


def most_scans(spec: CoreSpec) -> int:
    """The scans that learning one sample can take, whatever the data."""
    if spec.lifelong:
        scans = 1 + min(spec.classes, spec.capacity)  # a new class tries one donor after another
    elif spec.rules.dynamics == Dynamics.FIXED:
        scans = 1
    elif spec.pivots:
        scans = 2 * spec.capacity + 1
    else:
        # Each further scan rules out a node and raises the threshold.
        scans = min(spec.capacity, spec.format.input_norm + 1) + 1
    return scans + spec.prune


def _offer(spec: CoreSpec) -> int:
    """What a dispatcher adds to the plain one's cycles before the controller has a job."""
    return 2 * (spec.prune or spec.engine == Engine.PARALLEL)


def _task(spec: CoreSpec) -> int:
    """What registers around the updater add to each task."""
    return TASK_DELAY * (spec.engine == Engine.PARALLEL)


def _find(spec: CoreSpec) -> int:
    return 1 + memory_type(spec).find_delay(spec)


def _send(spec: CoreSpec) -> int:
    """A task that reads nothing, to its last part."""
    return _rewrite(spec) if spec.lifelong else spec.fold - 1 + Updater.delay(spec) + _task(spec)


def _rewrite(spec: CoreSpec) -> int:
    """A task that reads a node and writes it back. Reads and writes take turns, a loop's worth."""
    move = MOVE_DELAY if spec.lifelong else Updater.delay(spec)
    loop = _FEEDER + layer_type(spec).delays(spec).fetched + move
    if spec.chains:  # the loop depends on the lane
        return 2 * spec.fold + loop
    return spec.fold + loop * ceil_div(spec.fold, loop) + _task(spec)


def _peek(spec: CoreSpec) -> int:
    """A task that reads one part."""
    delays = layer_type(spec).delays(spec)
    return 1 + _FEEDER + max(delays.fetched, delays.report) + _REPORTED + _task(spec)


def _lifelong_cycles(spec: CoreSpec, rows: int, scans: int) -> int:
    """From the first scan's request to the verdict.

    One scan is the rule. The bound for more also covers the recount that follows an edit.
    """
    finds = scan_cycles(spec, rows) - _QUEUE - spec.ram_registers
    steps = STEPS * _rewrite(spec) if spec.fold > 1 else STEPS - 2 + _rewrite(spec) - MOVE_DELAY
    return scans * (finds + JUDGE_DELAY + 1) + steps + (scans > 1) * Learner.recount_cycles(spec)


def learn_cycles(spec: CoreSpec, rows: int, scans: int) -> int:
    """The most that learning one sample alone takes, if its search has `scans` scans."""
    if spec.lifelong:
        return _HELD + _lifelong_cycles(spec, rows, scans) + _DONE + _RESULT
    search = scans * (scan_cycles(spec, rows) + _VERDICT)
    return _HELD + _offer(spec) + search + _find(spec) + _rewrite(spec) + _DONE + _RESULT


def read_cycles(spec: CoreSpec) -> int:
    return _offer(spec) + _DECODE + spec.fold * (_find(spec) + _peek(spec) + _DONE) + _RESULT


def write_cycles(spec: CoreSpec) -> int:
    """A node is measured, and then written."""
    measure = _send(spec) + _FEEDER + layer_type(spec).delays(spec).report + _REPORTED
    passes = 2 * _find(spec) + measure + _send(spec)
    return _offer(spec) + _DECODE + passes + _DONE + _RESULT


def access_cycles(spec: CoreSpec) -> int:
    """The most that any command but CLASSIFY, LEARN and FORGET takes."""
    return FrozenCore.latency(spec) if spec.frozen else max(read_cycles(spec), write_cycles(spec))


def forget_cycles(spec: CoreSpec) -> int:
    """The most that FORGET takes: under tags, every node may move."""
    moves = Op.FORGET in spec.ops and not spec.stacked
    return access_cycles(spec) + moves * spec.capacity * (_peek(spec) + _rewrite(spec) + 4)


def worst_cycles(spec: CoreSpec) -> int:
    """No command alone takes longer."""
    learn = learn_cycles(spec, spec.rows, most_scans(spec)) * spec.learning
    return max(learn, classify_latency(spec, spec.rows), forget_cycles(spec))
