"""A core at the far end of a serial port, offered as a device."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from artchip.errors import CheckError, InputError
from artchip.host.errors import ChipResetError, LinkError
from artchip.host.records import pack_records, unpack_fields, unpack_records
from artchip.host.session import Request, Session
from artchip.hw import timing
from artchip.hw.commands import Op, Status
from artchip.hw.flash.spi import bit_cycles
from artchip.hw.link.identity import Identity
from artchip.hw.link_protocol import (
    BURST,
    STAMP_BYTES,
    TIMED,
    Flags,
    LinkOp,
    frame_records,
    reply_record,
    window,
)
from artchip.hw.messages import Commands, Results
from artchip.progress import Progress, silent

DEFAULT_TIMEOUT = 5.0
# Any other command leaves the same state and gives the same result if its frame runs again.
_ONCE_ONLY = (Op.LEARN, Op.WRITE)
_SAVE_PATIENCE = 10  # time-outs; a virtual board saves far more slowly than a real one
_RESETS = 3  # survived in one batch


@dataclass(frozen=True)
class Timing:
    """The core's own speed as the chip counted it, without the link. Means over the samples."""

    latency_cycles: float
    cycles_per_classify: float
    clock_hz: int


@dataclass(frozen=True)
class Hello:
    taught: bool  # whether the core has learned since it was loaded, cleared or powered up
    stamp: bytes | None  # what a host has noted since then
    identity: Identity


class SerialLink:
    """Owns `port`."""

    def __init__(self, port: Any, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._port, self.session = port, Session(port, timeout)
        self.identity = self._greet().identity
        self.spec, self.clock_hz = self.identity.spec, self.identity.clock_hz
        self.session.window = window(self.spec)
        if flash := self.identity.flash:
            self.session.timeout += flash.worst_seconds(
                (bit_cycles(self.clock_hz) + 1) / self.clock_hz
            )

    def close(self) -> None:
        self._port.close()

    def run(self, commands: Commands, progress: Progress = silent) -> Results:
        """A `LinkError` says how many of the commands took effect."""
        results = Results.blank(self.spec, commands)
        edges = np.flatnonzero(np.diff(commands.op, prepend=-1, append=-1)).tolist()
        for start, end in pairwise(edges):
            op = int(commands.op[start])
            if op in list(LinkOp):  # no core has these, and the link must not act on them
                results.status[start:end] = Status.BAD_OP
                continue
            try:
                body = self._run(op, commands[start:end], _shifted(progress, start, len(commands)))
            except LinkError as error:
                error.done += start
                raise
            unpack_records(self.spec, op, body, results[start:end])
        return results

    def measure(self, commands: Commands, progress: Progress = silent) -> Timing:
        """Time each CLASSIFY command alone, and then repeated back to back."""

        def mean_cycles(op: LinkOp) -> float:
            body = self._run(op, commands, _shifted(progress, 0, len(commands)))
            return float(unpack_fields(reply_record(self.spec, op), body)["cycles"].mean())

        alone, burst = mean_cycles(LinkOp.TIME), mean_cycles(LinkOp.BURST)
        return Timing(alone, (burst - alone) / (BURST - 1), self.clock_hz)

    def hello(self) -> Hello:
        """What the chip says of itself now. This voids any request that is still unanswered."""
        try:
            hello = self._greet()
            if hello.identity != self.identity:
                raise CheckError("the board now holds another core; connect again")
        except LinkError:
            raise
        except CheckError:
            self.session.forget()  # or the next batch would go to that core
            raise
        return hello

    def stamp(self, content: bytes) -> None:
        self.exchange([Request(LinkOp.STAMP, content.ljust(STAMP_BYTES, b"\0"), 0)])

    def exchange(self, requests: Sequence[Request], progress: Progress = silent) -> list[bytes]:
        """The bodies of the replies. The requests have one opcode."""
        if not self._port.is_open:
            raise InputError("this chip is closed; connect again")
        ends = np.cumsum([0, *(request.records for request in requests)]).tolist()
        replies: list[bytes] = []
        resets = 0
        while len(replies) < len(requests):
            first, sent = len(replies), False
            try:
                if not self.session.in_step:
                    self.hello()
                sent = True
                for reply in self.session.exchange(requests[first:]):
                    replies.append(reply)
                    progress("Talking to the chip", ends[len(replies)], None)
            except LinkError as error:
                resets += 1
                again = isinstance(error, ChipResetError) and requests[0].op not in _ONCE_ONLY
                if not again or resets > _RESETS:
                    error.done = ends[len(replies)]
                    error.unsure = ends[first + self.session.sent * sent] - error.done
                    raise
            except KeyboardInterrupt as interrupt:
                interrupt.add_note(
                    f"The chip had answered {ends[len(replies)]:,} commands, and may carry out "
                    f"up to {self.session.window * ends[1]:,} more."
                )
                raise
        return replies

    def _run(self, op: int, commands: Commands, progress: Progress) -> bytes:
        records, each = pack_records(self.spec, op, commands), frame_records(self.spec, op)
        size, seconds = reply_record(self.spec, op).size, self._most_cycles(op) / self.clock_hz
        frames = (records[first : first + each] for first in range(0, len(records), each))
        requests = [
            Request(op, x.tobytes(), len(x) * size, len(x) * seconds, len(x)) for x in frames
        ]
        return b"".join(self.exchange(requests, progress))

    def _most_cycles(self, op: int) -> int:
        if op in (Op.CLASSIFY, *TIMED):
            repeats = BURST if op == LinkOp.BURST else 1
            return repeats * timing.classify_latency(self.spec, self.spec.rows)
        if op in (Op.SAVE, Op.REVERT):
            return round(_SAVE_PATIENCE * self.session.timeout * self.clock_hz)
        long = op in (Op.LEARN, Op.FORGET)
        return (timing.worst_cycles if long else timing.access_cycles)(self.spec)

    def _greet(self) -> Hello:
        hello = self.session.greet()
        identity = Identity.from_bytes(hello[1 + STAMP_BYTES :])
        stamp = hello[1 : 1 + STAMP_BYTES] if hello[0] & Flags.STAMPED else None
        return Hello(bool(hello[0] & Flags.TAUGHT), stamp, identity)


def _shifted(progress: Progress, start: int, total: int) -> Progress:
    return lambda task, done, _: progress(task, start + done, total)
