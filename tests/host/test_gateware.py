"""The chip's end of the link, spoken to in raw frames."""

import re
from dataclasses import replace

import numpy as np
import pytest
from amaranth.back import rtlil

from artchip.errors import InputError
from artchip.host.records import pack_records
from artchip.host.serial_link import SerialLink
from artchip.host.session import Request
from artchip.hw import messages
from artchip.hw.commands import Op, Status
from artchip.hw.link.identity import Identity
from artchip.hw.link.serial_core import Link
from artchip.hw.link.uart import bit_cycles
from artchip.hw.link_protocol import (
    FLAG,
    HEADER,
    KEPT_BYTES,
    STAMP_BYTES,
    WINDOW,
    LinkOp,
    LinkStatus,
    framed,
    slot_bytes,
    unframed,
)
from artchip.hw.spec import CoreSpec
from artchip.model.format import Format
from artchip.model.rules import Rules
from artchip.sim.reference import Reference, differing
from artchip.sim.stimulus import Stimulus

SESSION, EPOCH = 9, 200
WIDE = CoreSpec(Format(784, 4, 0, 0.001, 1.0), Rules(), "tags", (6,), 4, 1, fold=262, ports="parts")


def frame(op, sequence=0, body=b"", session=SESSION, epoch=EPOCH):
    return framed(HEADER.pack(op, session, epoch, sequence) + body)


def replies(line, sent):
    """Each reply's status, expected sequence number and body."""
    return [(x[4], x[5], x[6:]) for x in unframed(line.ask(sent))[0]]


def contents(line):
    link = SerialLink(line)
    counts = link.run(messages.count(line.spec)).node
    return counts.tolist(), link.run(messages.read_all(counts)).data.tolist()


def learning(spec, count, seed=0):
    stimulus = Stimulus(spec, seed)
    commands = messages.learn(spec, stimulus.samples(count), np.arange(count) % 3)
    return pack_records(spec, Op.LEARN, commands).tobytes()


@pytest.fixture
def line(line_to):
    line = line_to("stacks")
    assert replies(line, frame(LinkOp.OPEN))[0][:2] == (LinkStatus.DONE, 0)
    return line


@pytest.mark.parametrize("design", ["tags", "stacks", "wide"])
def test_any_commands_get_the_models_results(line_to, design):
    if design == "wide":
        design = WIDE
    line = line_to(design)
    link, commands = SerialLink(line), Stimulus(line.spec).commands(600 // line.spec.fold + 40)
    assert link.spec == line.spec
    assert not len(differing(commands, Reference(line.spec).run(commands), link.run(commands)))
    assert link.session.resent == 0


def test_a_repeat_replays_its_reply_and_learns_nothing(line, line_to):
    sent = [frame(Op.LEARN, n, learning(line.spec, 7, n)) for n in range(WINDOW + 1)]
    first = [replies(line, one)[0][2] for one in sent]
    again = [replies(line, one)[0] for one in sent]
    assert again[0][0] == LinkStatus.OUT_OF_TURN
    for (status, expected, body), original in zip(again[1:], first[1:], strict=True):
        assert (status, expected) == (LinkStatus.DONE, WINDOW + 1) and body.startswith(original)
    repeated = contents(line)
    line = line_to("stacks")
    for one in frame(LinkOp.OPEN), *sent:
        line.ask(one)
    assert contents(line) == repeated and any(repeated[0])


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ({"sequence": 1}, LinkStatus.OUT_OF_TURN),
        ({"session": SESSION + 1}, LinkStatus.SESSION_MISMATCH),
        ({"epoch": EPOCH + 1}, LinkStatus.SESSION_MISMATCH),
        ({"op": LinkOp.SYNC, "session": SESSION + 1}, LinkStatus.SESSION_MISMATCH),
        ({"op": max(LinkOp) + 1}, LinkStatus.UNKNOWN),
        ({"op": 128 + Op.LEARN}, LinkStatus.UNKNOWN),
        ({"op": 64 + LinkOp.OPEN, "session": SESSION + 1}, LinkStatus.UNKNOWN),
    ],
)
def test_a_refused_request_changes_nothing(line, header, status):
    sent = frame(**{"op": Op.LEARN, "body": learning(line.spec, 3)} | header)
    assert replies(line, sent) == [(status, 0, b"")]
    assert replies(line, frame(Op.SEAL))[0][:2] == (LinkStatus.DONE, 0)
    assert not any(contents(line)[0])


def test_no_damaged_frame_is_run(line):
    sent = frame(Op.LEARN, 0, learning(line.spec, 2))
    for at in range(1, len(sent) - 1):
        flips = [sent[:at] + bytes([sent[at] ^ 1 << bit]) + sent[at + 1 :] for bit in range(8)]
        lost, doubled = sent[:at] + sent[at + 1 :], sent[: at + 1] + sent[at:]
        assert line.ask(b"".join([*flips, lost, doubled])) == b""
    assert not any(contents(line)[0])


def test_frames_of_the_wrong_length(line):
    room = slot_bytes(line.spec) - HEADER.size - 4
    assert line.ask(framed(bytes([Op.CLEAR, SESSION, EPOCH]))) == b""
    assert line.ask(frame(Op.LEARN, 0, bytes(room + 1))) == b""
    # A reply too long to keep spoils no other, and nor does too long a stamp.
    hello = replies(line, frame(LinkOp.SYNC))[0][2]
    first = replies(line, frame(Op.LEARN, 0, learning(line.spec, 2)))[0][2]
    for sequence in 1, 2, 3:
        assert len(replies(line, frame(Op.COUNT, sequence, bytes(room)))[0][2]) > KEPT_BYTES
    assert replies(line, frame(Op.LEARN, 0))[0][2].startswith(first)
    line.ask(frame(LinkOp.STAMP, 4, bytes(range(room))))
    stamped = replies(line, frame(LinkOp.SYNC))[0][2]
    assert stamped[1:] == bytes(range(STAMP_BYTES)) + hello[1 + STAMP_BYTES :]


@pytest.mark.parametrize("design", ["tags", "stacks"])
def test_a_record_cut_short_changes_nothing(line_to, design):
    line = line_to(design)
    spec, link = line.spec, SerialLink(line)
    write = messages.write(spec, Stimulus(spec).weights(1), 0, 0)
    record = pack_records(spec, Op.WRITE, write).tobytes()
    for length in range(1, len(record)):
        (answer,) = link.exchange([Request(Op.WRITE, record[:length])])
        assert answer == (bytes([Status.BAD_RANGE]) if spec.transfers > 1 else b"")
    assert not link.run(messages.count(spec)).node.any()
    assert link.run(write).status == Status.OK


@pytest.mark.parametrize("op", [Op.SET_VIGILANCE, Op.SET_LEVEL, Op.SET_RADIUS])
def test_a_threshold_with_any_high_bit_is_refused(line, op):
    link, values = SerialLink(line), [10 + (1 << bit) for bit in range(line.spec.overlap_bits, 40)]
    data = np.array([10, *values], "<u8").view(np.uint8).reshape(-1, 8)
    status = link.run(messages.Commands.of(op, data=data)).status
    assert status.tolist() == [Status.OK] + [Status.BAD_RANGE] * len(values)


def test_the_logic_does_not_grow_with_the_features():
    def flip_flops(features):
        spec = replace(WIDE, format=Format(features, 4, 0, 0.001, 1.0), fold=features // 2)
        netlist = rtlil.convert(Link(Identity(spec, 12_000_000), 1_000_000))
        return sum(map(int, re.findall(r"cell \$dff .*\n +parameter .WIDTH (\d+)", netlist)))

    # Only counters and overlaps widen, with the logarithm.
    assert 300 < flip_flops(784) < flip_flops(48) + 20


def test_a_host_that_ignores_the_window_loses_whole_frames(line):
    burst = pack_records(line.spec, LinkOp.BURST, messages.classify(line.spec, np.ones((30, 3))))
    sent = [frame(LinkOp.BURST, n, burst.tobytes()) for n in range(3 * WINDOW)]
    statuses = [status for status, _, _ in replies(line, b"".join(sent))]
    done = statuses.count(LinkStatus.DONE)
    assert WINDOW <= done < len(sent) and set(statuses[done:]) <= {LinkStatus.OUT_OF_TURN}


@pytest.mark.parametrize("seed", range(3))
def test_fuzzed_frames_never_jam_the_chip(line, seed):
    rng, expected = np.random.default_rng(seed), 0
    for _ in range(100):
        junk = bytes(rng.choice([FLAG, FLAG - 1, 0, rng.integers(256)], rng.integers(6)).tolist())
        op = int(rng.choice([*Op, 19, 31, LinkOp.TIME, LinkOp.STAMP, 255]))
        sequence = (expected + int(rng.choice([0, 0, 0, 1, -1, -5]))) % 256
        sent = frame(op, sequence, rng.bytes(rng.choice([0, 1, 5, 30, 120])))
        ((status, stated, _),) = replies(line, junk + sent)
        assert stated == expected
        expected += status == LinkStatus.DONE and sequence == expected
    link = SerialLink(line)
    image, stimulus = Stimulus(line.spec, seed).image(), Stimulus(line.spec, seed)
    parts = [messages.load(image), messages.Commands.of(Op.SEAL), stimulus.commands(50)]
    commands = messages.Commands.join(parts)
    assert not len(differing(commands, Reference(line.spec).run(commands), link.run(commands)))


def test_a_glitch_is_not_a_byte(line):
    sent = frame(Op.SEAL)
    line.ask(sent[:4])
    line.pins.simulator.play("rx", np.array([1, 0] + [1] * 60), "tx")
    assert replies(line, sent[4:])[0][0] == LinkStatus.DONE


@pytest.mark.parametrize(("clock_hz", "baud"), [(3e6, 1_000_000), (12e6, 2_200_000), (12e6, 0)])
def test_a_rate_that_the_clock_cannot_make(clock_hz, baud):
    with pytest.raises(InputError, match="cannot make"):
        bit_cycles(clock_hz, baud)
