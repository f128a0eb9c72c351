"""The host's end of the link: what it makes of any bytes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from artchip.errors import CheckError
from artchip.host.errors import LinkError
from artchip.host.serial_link import SerialLink
from artchip.hw import messages
from artchip.hw.link.identity import Identity
from artchip.hw.link_protocol import HEADER, framed, ram_bits, unframed
from artchip.model.format import Format
from artchip.model.rules import Rules
from artchip.sim.stimulus import Stimulus
from tests.host import reference
from tests.host.rig import spec_of
from tests.host.test_gateware import WIDE

contents = st.lists(st.sampled_from(b"\x7e\x7d\x5e\x5d\0"), min_size=HEADER.size).map(bytes)


def test_the_checksum_is_the_published_crc_32():
    assert framed(b"123456789") == b"~123456789" + bytes.fromhex("2639f4cb") + b"~"


@given(st.lists(contents), st.binary(), st.integers(0, 200))
def test_frames_survive_junk_and_any_split(sent, junk, split):
    line = junk + b"".join(map(framed, sent))
    first, rest = unframed(line[:split])
    assert first + unframed(rest + line[split:])[0] == sent


def test_the_identity_gives_back_the_spec():
    rules = Rules("floating", "stacks", "slow", "difference")
    largest = {"classes": 256, "lanes": 64, "depths": (1 << 16,), "learning": False}
    for spec in (
        replace(spec_of("stacks"), rules=rules, queue=3, fold=2, ram_registers=False),
        replace(WIDE, lanes=256, chains=2),
        spec_of("lifelong"),
        replace(spec_of("tags"), format=Format(1024, 9, 3, 1e-7, 0.15), **largest),
        replace(spec_of("tags"), prune=True, crossed_boxes=False),
    ):
        assert Identity.from_bytes(Identity(spec, 110_000_000).to_bytes()).spec == spec


def test_a_fuzzed_identity_is_a_core_or_a_clear_error():
    rng, good = np.random.default_rng(0), Identity(spec_of("stacks"), 1000).to_bytes()
    refused = 0
    for _ in range(1000):
        content = np.frombuffer(good[: rng.choice([len(good), rng.integers(60)])], np.uint8).copy()
        spoiled = rng.random(len(content)) < 0.01
        content[spoiled] = rng.choice([*b'0.-e,[]"9', rng.integers(256)], spoiled.sum())
        try:
            assert Identity.from_bytes(content.tobytes()).spec.rows > 0
        except CheckError:
            refused += 1
    assert 0 < refused < 1000


def test_another_version_is_refused():
    with pytest.raises(CheckError, match="version 2 of the link"):
        Identity.from_bytes(b"\3" + Identity(WIDE, 1000).to_bytes()[1:])


def test_the_requests_take_a_kilobyte_or_one_node():
    sizes = [replace(spec_of("tags"), format=Format(m, 8, 0, 0.001, 1.0)) for m in (6, 58, 200)]
    assert [ram_bits(spec) // 8 - 512 for spec in (*sizes, WIDE)] == [512, 512, 1024, 1024]


@pytest.mark.parametrize("seed", range(3))
def test_well_formed_replies_to_other_requests_are_ignored(line_to, seed):
    line, rng = line_to("tags"), np.random.default_rng(seed)
    link, stimulus = SerialLink(line), Stimulus(line.spec, seed)
    link.run(messages.learn(line.spec, stimulus.samples(30), np.arange(30) % 3))
    commands = messages.classify(line.spec, stimulus.samples(400))
    expected, partial = link.run(commands), b""

    def forge(received):
        """Before each reply, copies with wrong results and a wrong header or length."""
        nonlocal partial
        replies, partial = unframed(partial + received)
        forged = []
        for reply in replies:
            wrong = bytearray(reply[:6] + rng.bytes(len(reply) - 6))
            forged.append(bytes(wrong[: rng.integers(HEADER.size, len(wrong))]))
            wrong[rng.integers(HEADER.size)] ^= int(rng.integers(8, 32)) << 3
            forged += [bytes(wrong), reply]
        return b"".join(map(framed, forged))

    line.up = forge
    assert np.array_equal(link.run(commands).overlap, expected.overlap)


@pytest.mark.parametrize("port", ["silent", "babbling", "looped back"])
def test_a_port_with_no_chip_times_out(line_to, monkeypatch, port):
    line, rng, echo = line_to("tags"), np.random.default_rng(0), []
    monkeypatch.setattr(line, "write", echo.append)

    def read(size):
        line.cycles += 10_000
        if port == "babbling":
            return rng.bytes(50)
        return echo.pop() if echo and port == "looped back" else b""

    monkeypatch.setattr(line, "read", read)
    with pytest.raises(LinkError, match=r"no answer.*baud rate"):
        SerialLink(line, timeout=1)
    assert 1 < line.now() < 1.1


def test_the_protocol_page_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page()
