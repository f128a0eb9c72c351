"""Gets each request carried out once and in order, over a line that may do anything to bytes."""

import secrets
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

from artchip.host.errors import ChipResetError, ChipRestartError, LinkError
from artchip.hw.link_protocol import (
    HEADER,
    KEPT_BYTES,
    LINE_BITS,
    QUERIES,
    SEQUENCES,
    STATUS_BYTES,
    LinkOp,
    LinkStatus,
    framed,
    unframed,
)

_SLACK_SECONDS = 0.1  # for USB and the operating system
_LONGEST_FRAME = 1 << 15  # twice the widest node, so that all of it may be escaped


@dataclass(frozen=True)
class Request:
    op: int
    body: bytes = b""
    reply_bytes: int | None = None  # None if any length will do
    seconds: float = 0.0  # the longest that the core can take over it
    records: int = 1


class Session:
    """`sent` counts the requests of the last exchange that may have run. `resent` counts all the
    frames that were ever sent again.
    """

    def __init__(self, port: Any, timeout: float) -> None:
        self._port, self.timeout = port, timeout
        self._session = self._epoch = 0
        self._sequence: int | None = None
        self._partial = b""
        self.sent = self.resent = 0
        self.window = 1  # the requests that the chip has room for

    @property
    def in_step(self) -> bool:
        """False at first and after any interruption, until `greet`."""
        return self._sequence is not None

    def forget(self) -> None:
        """Make the next `greet` open a new session."""
        self._session, self._sequence = 0, None

    def greet(self) -> bytes:
        """Open a session or renew it, so that all earlier requests are void. Gives the hello."""
        op = LinkOp.SYNC if self._session else LinkOp.OPEN
        # Not from `random`, which users seed: two programs must not choose alike.
        session = self._session or 1 + secrets.randbelow(255)
        self._epoch = (self._epoch + 1) % 256 if self._session else secrets.randbelow(256)
        self._sequence = None
        (reply,) = self._converse([Request(op)], session, 0)
        self._session, self._sequence = session, reply[1]
        return reply[STATUS_BYTES:]

    def exchange(self, requests: Sequence[Request]) -> Iterator[bytes]:
        """Each request's results, in order. The session must be in step."""
        first, self._sequence = self._sequence, None
        assert first is not None
        replies = self._converse(requests, self._session, first)
        for reply, request in zip(replies, requests, strict=True):
            yield reply[STATUS_BYTES:][: request.reply_bytes]
        self._sequence = (first + len(requests)) % SEQUENCES

    def _converse(self, requests: Sequence[Request], session: int, first: int) -> Iterator[bytes]:
        def header(at: int) -> bytes:
            return HEADER.pack(requests[at].op, session, self._epoch, (first + at) % SEQUENCES)

        self.sent = 0
        replies: dict[int, bytes] = {}
        on_line: deque[int] = deque()  # in the order sent, which is the order of their replies
        for oldest, request in enumerate(requests):
            window = {header(at): at for at in range(oldest, len(requests))[: self.window]}
            crossing = 2 * (len(request.body) + (request.reply_bytes or 0) + 2 * KEPT_BYTES)
            line_seconds = self.window * crossing * LINE_BITS / self._port.baudrate
            # Sending again too soon does no harm, so only giving up allows for the core's worst.
            patience, heard = _SLACK_SECONDS + line_seconds, monotonic()
            allowed = self.timeout + line_seconds + request.seconds
            deadline = heard + allowed
            while oldest not in replies:
                for head, at in window.items():
                    if at not in replies and at not in on_line:
                        self.resent += at < self.sent
                        self.sent = max(self.sent, at + 1)
                        on_line.append(at)
                        self._write(framed(head + requests[at].body))
                contents, silent = self._read()
                for content in contents:
                    answered = window.get(content[: HEADER.size])
                    if answered is None:
                        continue
                    while answered in on_line:
                        on_line.popleft()  # any before it were lost, or their replies were
                    if _settles(content[HEADER.size :], requests[answered]):
                        replies.setdefault(answered, content[HEADER.size :])
                now = monotonic()
                if now > deadline and oldest not in replies:
                    raise LinkError(
                        f"no answer came from {self._port.name} in {allowed:.1f} s; "
                        "check the cable, the baud rate, and that the board is programmed"
                    )
                if not silent:
                    heard = now
                elif now > heard + patience:
                    on_line.clear()
                    patience, heard = 1.5 * patience, now
            yield self._accepted(replies.pop(oldest), oldest)

    def _accepted(self, reply: bytes, at: int) -> bytes:
        if reply[0] == LinkStatus.INTERRUPTED:
            self.sent = at + 1
            raise ChipResetError("the chip was reset while it worked, and kept its nodes")
        if reply[0] == LinkStatus.SESSION_MISMATCH:
            self.forget()
            raise ChipRestartError(
                "the chip lost power, was programmed again or reverted, or was taken by another "
                "program, so all that it had not saved must be taken as lost; load it again"
            )
        if reply[0] != LinkStatus.DONE:
            raise LinkError("the chip does not know this request; build its bitstream again")
        return reply

    def _write(self, line: bytes) -> None:
        try:
            self._port.write(line)
        except OSError as error:
            raise self._unplugged(error) from None

    def _read(self) -> tuple[list[bytes], bool]:
        """The frames that have arrived, and whether nothing at all did."""
        try:
            line = self._port.read(max(1, self._port.in_waiting))
        except OSError as error:
            raise self._unplugged(error) from None
        contents, rest = unframed(self._partial + line)
        self._partial = rest[:_LONGEST_FRAME]
        return contents, not line

    def _unplugged(self, error: OSError) -> LinkError:
        return LinkError(f"{self._port.name} failed ({error}); plug it in and connect again")


def _settles(reply: bytes, request: Request) -> bool:
    """Whether this is the last word on the request, so that it need not be sent again."""
    if len(reply) < STATUS_BYTES or reply[0] == LinkStatus.OUT_OF_TURN:
        return False
    length = len(reply) - STATUS_BYTES
    replayed = length == KEPT_BYTES and request.op not in QUERIES  # with the rest of its room
    return reply[0] != LinkStatus.DONE or replayed or request.reply_bytes in (None, length)
