"""The chip's end of the link, spoken to in raw frames."""

from dataclasses import replace

import numpy as np
import pytest

from artchip.errors import InputError
from artchip.host.records import pack_records
from artchip.host.serial_link import SerialLink
from artchip.hw import messages
from artchip.hw.commands import Op
from artchip.hw.link.uart import bit_cycles
from artchip.hw.link_protocol import (
    FLAG,
    HEADER,
    WINDOW,
    LinkOp,
    Verdict,
    frame_records,
    framed,
    reply_bytes,
    slot_bytes,
    unframed,
)
from artchip.model.format import Format
from artchip.sim.reference import Reference, differing
from artchip.sim.stimulus import Stimulus
from tests.host import rig

SESSION, EPOCH = 9, 200


def frame(op, sequence=0, body=b"", session=SESSION, epoch=EPOCH):
    return framed(HEADER.pack(op, session, epoch, sequence) + body)


def replies(line, sent):
    """Each reply's verdict, expected sequence number and body."""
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
    assert replies(line, frame(LinkOp.OPEN))[0][:2] == (Verdict.DONE, 0)
    return line


@pytest.mark.parametrize("design", ["tags", "stacks", "wide"])
def test_any_commands_get_the_models_results(line_to, design):
    if design == "wide":
        wide = {"format": Format(200, 8, 0, 0.001, 1.0), "depths": (6,), "lanes": 1, "fold": 17}
        design = replace(rig.spec_of("tags"), **wide)
    line = line_to(design)
    link, commands = SerialLink(line), Stimulus(line.spec).commands(1500 // line.spec.fold + 30)
    assert link.spec == line.spec
    assert not len(differing(commands, Reference(line.spec).run(commands), link.run(commands)))
    assert link.session.resent == 0


def test_a_repeat_replays_its_reply_and_learns_nothing(line, line_to):
    sent = [frame(Op.LEARN, n, learning(line.spec, 7, n)) for n in range(WINDOW + 1)]
    first = [replies(line, one)[0][2] for one in sent]
    again = [replies(line, one)[0] for one in sent]
    assert again[0][0] == Verdict.OUT_OF_TURN
    assert again[1:] == [(Verdict.DONE, WINDOW + 1, body) for body in first[1:]]
    repeated = contents(line)
    line = line_to("stacks")
    for one in frame(LinkOp.OPEN), *sent:
        line.ask(one)
    assert contents(line) == repeated and any(repeated[0])


@pytest.mark.parametrize(
    ("header", "verdict"),
    [
        ({"sequence": 1}, Verdict.OUT_OF_TURN),
        ({"session": SESSION + 1}, Verdict.STRANGER),
        ({"epoch": EPOCH + 1}, Verdict.STRANGER),
        ({"op": LinkOp.SYNC, "session": SESSION + 1}, Verdict.STRANGER),
        ({"op": max(LinkOp) + 1}, Verdict.UNKNOWN),
        ({"op": 128 + Op.LEARN}, Verdict.UNKNOWN),
        ({"op": 32 + LinkOp.OPEN, "session": SESSION + 1}, Verdict.UNKNOWN),
    ],
)
def test_a_refused_request_changes_nothing(line, header, verdict):
    sent = frame(**{"op": Op.LEARN, "body": learning(line.spec, 3)} | header)
    assert replies(line, sent) == [(verdict, 0, b"")]
    assert replies(line, frame(Op.SEAL))[0][:2] == (Verdict.DONE, 0)
    assert not any(contents(line)[0])


def test_no_damaged_frame_is_run(line):
    sent = frame(Op.LEARN, 0, learning(line.spec, 2))
    for at in range(1, len(sent) - 1):
        flips = [sent[:at] + bytes([sent[at] ^ 1 << bit]) + sent[at + 1 :] for bit in range(8)]
        lost, doubled = sent[:at] + sent[at + 1 :], sent[: at + 1] + sent[at:]
        assert line.ask(b"".join([*flips, lost, doubled])) == b""
    assert not any(contents(line)[0])


def test_frames_of_the_wrong_length(line):
    spec, record = line.spec, learning(line.spec, 1)
    room = slot_bytes(spec) - HEADER.size - 4
    assert line.ask(framed(bytes([Op.CLEAR, SESSION, EPOCH]))) == b""
    assert line.ask(frame(Op.LEARN, 0, bytes(room + 1))) == b""
    # Only whole records run, and an opcode without bytes runs once.
    assert len(replies(line, frame(Op.LEARN, 0, record + record[:-1]))[0][2]) == reply_bytes(
        spec, Op.LEARN
    )
    assert len(replies(line, frame(Op.SEAL, 1, bytes(room)))[0][2]) == 1
    # A reply stops where its slot does.
    assert frame_records(spec, Op.COUNT) < room
    too_many = frame(Op.COUNT, 2, bytes(room))
    ((_, _, body),) = replies(line, too_many)
    assert len(body) == slot_bytes(spec) and replies(line, too_many)[0][2] == body
    assert sum(contents(line)[0]) == 1


def test_a_host_that_ignores_the_window_loses_whole_frames(line):
    burst = pack_records(line.spec, LinkOp.BURST, messages.classify(line.spec, np.ones((9, 3))))
    sent = [frame(LinkOp.BURST, n, burst.tobytes()) for n in range(3 * WINDOW)]
    verdicts = [verdict for verdict, _, _ in replies(line, b"".join(sent))]
    done = verdicts.count(Verdict.DONE)
    assert WINDOW <= done < len(sent) and set(verdicts[done:]) <= {Verdict.OUT_OF_TURN}


@pytest.mark.parametrize("seed", range(3))
def test_fuzzed_frames_never_jam_the_chip(line, seed):
    rng, expected = np.random.default_rng(seed), 0
    for _ in range(150):
        junk = bytes(rng.choice([FLAG, FLAG - 1, 0, rng.integers(256)], rng.integers(6)).tolist())
        op = int(rng.choice([*range(LinkOp.BURST), 19, 255]))
        sequence = (expected + int(rng.choice([0, 0, 0, 1, -1, -5]))) % 256
        sent = frame(op, sequence, rng.bytes(rng.choice([0, 1, 5, 30, 120])))
        ((verdict, stated, _),) = replies(line, junk + sent)
        assert stated == expected
        expected += verdict == Verdict.DONE and sequence == expected
    link = SerialLink(line)
    image, stimulus = Stimulus(line.spec, seed).image(), Stimulus(line.spec, seed)
    parts = [messages.load(image), messages.Commands.of(Op.SEAL), stimulus.commands(50)]
    commands = messages.Commands.join(parts)
    assert not len(differing(commands, Reference(line.spec).run(commands), link.run(commands)))


def test_a_glitch_is_not_a_byte(line):
    sent = frame(Op.SEAL)
    line.ask(sent[:4])
    line.pins.simulator.play("rx", np.array([1, 0] + [1] * 60), "tx")
    assert replies(line, sent[4:])[0][0] == Verdict.DONE


@pytest.mark.parametrize(("clock_hz", "baud"), [(3e6, 1_000_000), (12e6, 2_200_000), (12e6, 0)])
def test_a_rate_that_the_clock_cannot_make(clock_hz, baud):
    with pytest.raises(InputError, match="cannot make"):
        bit_cycles(clock_hz, baud)
