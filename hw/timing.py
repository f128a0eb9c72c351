"""Cycle counts, from a command's handshake to its result's, with results always taken."""

from artchip.hw.category_layer import Schedule
from artchip.hw.min_accumulator import accumulator_delay
from artchip.hw.node_memory import division_delay
from artchip.hw.pruning.row_filter import filter_lanes
from artchip.hw.spec import CoreSpec, ceil_div
from artchip.hw.updater import step_delay


def scan_cycles(spec: CoreSpec, rows: int) -> int:
    """From a scan's request to its winner reaching the controller; with pruning, at most."""
    through = max(1, rows) * spec.fold + Schedule(spec).winner + 2 + spec.stacked
    if spec.prune:
        through += ceil_div(spec.rows, filter_lanes(spec)) + accumulator_delay(spec) + 12
    return through


def classify_cycles(spec: CoreSpec, rows: int) -> int:
    """The most that a plain core spends on a sample in a stream, with `rows` rows in use.

    It assumes the default `queue`, or one long enough to cover the latency.
    """
    return max(1, rows) * spec.fold + (spec.fold <= 2)


def classify_latency(spec: CoreSpec, rows: int) -> int:
    """One classification alone. Exact for a plain core; a pruned one may scan twice."""
    return (1 + spec.prune) * scan_cycles(spec, rows) + 2


def most_scans(spec: CoreSpec) -> int:
    """The scans that learning one sample can take, whatever the data."""
    if spec.rules.dynamics == "fixed":
        scans = 1
    elif spec.pivots:
        scans = 2 * spec.capacity + 1
    else:
        # Each further scan rules out a node and raises the threshold.
        scans = min(spec.capacity, spec.format.input_norm + 1) + 1
    return scans + spec.prune


def _find_cycles(spec: CoreSpec) -> int:
    return 2 * spec.rows + 1 if spec.prune else 1 + spec.stacked + division_delay(spec)


def learn_cycles(spec: CoreSpec, rows: int, scans: int) -> int:
    """The most that learning one sample alone takes, if its search has `scans` scans."""
    update = 2 * spec.fold + Schedule(spec).fetched + step_delay(spec)
    return scans * (scan_cycles(spec, rows) + 1) + _find_cycles(spec) + update + 5


def access_cycles(spec: CoreSpec) -> int:
    """The most that any command but CLASSIFY and LEARN takes. WRITE is the longest."""
    passes = 2 * (spec.fold + step_delay(spec)) + Schedule(spec).report
    return _find_cycles(spec) + passes + 8 + 2 * spec.prune


def worst_cycles(spec: CoreSpec) -> int:
    """No command alone takes longer."""
    learn = learn_cycles(spec, spec.rows, most_scans(spec)) * spec.learning
    return max(learn, classify_latency(spec, spec.rows), access_cycles(spec))
