"""The loops that clock a compiled design. Ports are places in its state, seen as 32-bit words."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

TRANSFERS, MESSAGES, OFFERED = range(3)


class Design(NamedTuple):
    step: int
    state: np.ndarray  # the cycle count comes first
    trace: np.ndarray  # the start of the state, for each cycle from `traced_from`
    traced_from: int


class Stream(NamedTuple):
    valid: int
    ready: int
    last: int  # the column that ends a message, or -1 if every transfer is one
    ports: np.ndarray  # the place of each column
    transfers: np.ndarray
    cycles: np.ndarray  # when each transfer crossed
    pauses: np.ndarray  # a repeating pattern of the cycles in which our end holds back
    done: np.ndarray  # TRANSFERS and MESSAGES so far, and whether a transfer is OFFERED


@intrinsic
def _call(typing_context: Any, function: Any, argument: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [values[1].type])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])
        return context.get_dummy_value()

    return types.void(function, argument), lower


@njit(_nrt=False)
def tick(design: Design) -> None:
    """One rising edge. Afterwards the ports show what they held just before it."""
    row = np.int64(design.state[0]) - design.traced_from
    _call(design.step, design.state.ctypes.data)
    if 0 <= row < len(design.trace):
        for word in range(design.trace.shape[1]):
            design.trace[row, word] = design.state[word]


@njit(_nrt=False)
def _cross(stream: Stream, cycle: int) -> None:
    at = stream.done[TRANSFERS]
    stream.cycles[at] = cycle
    stream.done[TRANSFERS], stream.done[OFFERED] = at + 1, 0
    if stream.last < 0 or stream.transfers[at, stream.last]:
        stream.done[MESSAGES] += 1


@njit(cache=True, nogil=True, _nrt=False)
def play(design: Design, words: Any, pin: int, levels: Any, watched: int, seen: Any) -> None:
    for at in range(len(levels)):
        words[pin] = levels[at]
        tick(design)
        seen[at] = words[watched]


@njit(cache=True, nogil=True, _nrt=False, error_model="numpy")
def pump(
    design: Design, words: Any, source: Stream, sink: Stream, window: int, cycles: int
) -> bool:
    """Feed `source` and drain `sink`, at most `window` messages apart, for up to `cycles` cycles.

    Returns whether every message has been sent and has had an answer.
    """
    length = len(source.transfers)
    start = np.int64(design.state[0])
    finished = False
    for cycle in range(start, start + cycles + 1):
        sent, waiting = source.done[TRANSFERS], source.done[MESSAGES] - sink.done[MESSAGES]
        finished = sent == length and waiting <= 0
        if finished or cycle == start + cycles:
            break
        if sent < length and waiting < window:
            if not source.pauses[cycle % len(source.pauses)]:
                source.done[OFFERED] = 1
            # A gap shows some other transfer, which the design must ignore.
            shown = sent if source.done[OFFERED] else cycle % length
            for column in range(len(source.ports)):
                words[source.ports[column]] = source.transfers[shown, column]
        room = sink.done[TRANSFERS] < len(sink.transfers)
        words[source.valid] = source.done[OFFERED]
        words[sink.ready] = room and not sink.pauses[cycle % len(sink.pauses)]
        tick(design)
        if words[source.valid] and words[source.ready]:
            _cross(source, cycle)
        if words[sink.valid] and words[sink.ready]:
            for column in range(len(sink.ports)):
                sink.transfers[sink.done[TRANSFERS], column] = words[sink.ports[column]]
            _cross(sink, cycle)
    words[source.valid] = words[sink.ready] = 0
    return finished
