"""A core at the far end of a serial port, offered as a device."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from artchip.errors import CheckError, InputError
from artchip.host.errors import ChipResetError, LinkError
from artchip.host.records import pack_records, unpack_records
from artchip.host.session import Request, Session
from artchip.hw import timing
from artchip.hw.commands import Op
from artchip.hw.link.identity import Identity
from artchip.hw.link_protocol import BURST, CYCLE_BYTES, WINDOW, LinkOp, frame_records, reply_bytes
from artchip.hw.messages import Commands, Results
from artchip.progress import Progress, silent

DEFAULT_TIMEOUT = 5.0
_CYCLE_WRAP = 1 << 8 * CYCLE_BYTES
# Any other command leaves the same state and gives the same result if its frame runs again.
_ONCE_ONLY = (Op.LEARN, Op.WRITE)
_RESETS = 3  # survived in one batch


@dataclass(frozen=True)
class Timing:
    """The core's own speed as the chip counted it, without the link. Means over the samples."""

    latency_cycles: float
    cycles_per_classify: float
    clock_hz: int


class SerialLink:
    """Owns `port`. `taught` says whether, at the last greeting, the core had learned anything
    since it was last loaded, cleared or powered up.
    """

    def __init__(self, port: Any, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._port, self.session = port, Session(port, timeout)
        self._identity = self._greet()
        self.spec, self.clock_hz = self._identity.spec, self._identity.clock_hz

    def close(self) -> None:
        self._port.close()

    def run(self, commands: Commands, progress: Progress = silent) -> Results:
        """A `LinkError` says how many of the commands took effect."""
        if not self._port.is_open:
            raise InputError("this chip is closed; connect again")
        results = Results.blank(self.spec, commands)
        edges = np.flatnonzero(np.diff(commands.op, prepend=-1, append=-1)).tolist()
        for start, end in pairwise(edges):
            op = int(commands.op[start])
            records = pack_records(self.spec, op, commands[start:end])
            try:
                body = self._run_alike(op, records, _shifted(progress, start, len(commands)))
            except LinkError as error:
                error.done += start
                raise
            unpack_records(self.spec, op, body, results[start:end])
        return results

    def cycles(self) -> int:
        """The chip's count of cycles from each command to its result. It wraps at 2^32."""
        self._renew()
        return self._cycles

    def measure(self, commands: Commands, progress: Progress = silent) -> Timing:
        """Time each CLASSIFY command alone, and then repeated back to back."""
        batch = max(1, _CYCLE_WRAP // (self._most_cycles(LinkOp.BURST) + 1))
        spent = dict.fromkeys([Op.CLASSIFY, LinkOp.BURST], 0)
        for start in range(0, len(commands), batch):
            for op in spent:
                before = self.cycles()
                self.run(Commands.of(op, data=commands.data[start : start + batch]), progress)
                spent[op] += (self.cycles() - before) % _CYCLE_WRAP
        alone, burst = (total / len(commands) for total in spent.values())
        return Timing(alone, (burst - alone) / (BURST - 1), self.clock_hz)

    def _run_alike(self, op: int, records: np.ndarray, progress: Progress) -> bytes:
        each, size = frame_records(self.spec, op), reply_bytes(self.spec, op)
        seconds = self._most_cycles(op) / self.clock_hz
        frames = (records[first : first + each] for first in range(0, len(records), each))
        requests = [Request(op, x.tobytes(), len(x) * size, len(x) * seconds) for x in frames]
        replies: list[bytes] = []
        resets = 0
        while len(replies) < len(requests):
            first, sent = len(replies), False
            try:
                if not self.session.in_step:
                    self._renew()
                sent = True
                for reply in self.session.exchange(requests[first:]):
                    replies.append(reply)
                    progress("Talking to the chip", min(len(replies) * each, len(records)), None)
            except LinkError as error:
                resets += 1
                if not isinstance(error, ChipResetError) or op in _ONCE_ONLY or resets > _RESETS:
                    error.done = len(replies) * each
                    reached = min((first + self.session.sent * sent) * each, len(records))
                    error.unsure = reached - error.done
                    raise
            except KeyboardInterrupt as interrupt:
                interrupt.add_note(
                    f"The chip had answered {len(replies) * each:,} commands, and may carry out "
                    f"up to {WINDOW * each:,} more."
                )
                raise
        return b"".join(replies)

    def _most_cycles(self, op: int) -> int:
        if op in (Op.CLASSIFY, LinkOp.BURST):
            repeats = BURST if op == LinkOp.BURST else 1
            return repeats * timing.classify_latency(self.spec, self.spec.rows)
        return (timing.worst_cycles if op == Op.LEARN else timing.access_cycles)(self.spec)

    def _renew(self) -> None:
        try:
            if self._greet() != self._identity:
                raise CheckError("the board now holds another core; connect again")
        except LinkError:
            raise
        except CheckError:
            self.session.forget()  # or the next batch would go to that core
            raise

    def _greet(self) -> Identity:
        greeting = self.session.greet()
        identity = Identity.from_bytes(greeting[1 + CYCLE_BYTES :])
        self.taught = bool(greeting[0])
        self._cycles = int.from_bytes(greeting[1 : 1 + CYCLE_BYTES], "little")
        return identity


def _shifted(progress: Progress, start: int, total: int) -> Progress:
    return lambda task, done, _: progress(task, start + done, total)
