"""The few designs that these tests share, and a serial line in simulated time that can fail."""

import numpy as np

from artchip import SupervisedART
from artchip.hw.link_protocol import DEFAULT_BAUD
from artchip.hw.sizing import size_core
from artchip.sim.virtual_board import CLOCK_HZ, Pins, Storage

NAMES = np.array(["oak", "elm", "ash", "yew", "fir", "box", "bay", "fig"])
SETTINGS = {
    "tags": {"capacity": 60},
    # Slow learning shows a sample learned twice. Nothing here is a whole number of bytes.
    "stacks": {"memory": "stacks", "stack_depth": 9, "bits": 5, "beta": 0.5},
    "lifelong": {"dynamics": "lifelong", "capacity": 12, "vigilance": "auto"},
}
_OF_A_MODEL = "weights_", "node_labels_", "code_labels_", "node_states_", "state_"


def rows(count, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.arange(count) % classes
    centres = np.random.default_rng(0).uniform(50, 200, (len(NAMES), 3))
    return np.clip(centres[codes] + rng.normal(0, 18, (count, 3)), 0, 255), NAMES[codes]


def trained(memory="tags", **settings):
    settings = {"vigilance": 0.85, "input_range": (0, 255)} | SETTINGS[memory] | settings
    return SupervisedART(**settings).fit(*rows(30))


def spec_of(memory):
    """The stacked core takes each sample and node in three transfers."""
    parts = {"fold": 3, "ports": "parts"} if memory == "stacks" else {}
    return size_core(trained(memory), lanes=2, **parts)


def assert_same(one, other):
    """Two results field by field, or two models node by node."""
    names = _OF_A_MODEL if hasattr(one, "fit") else vars(one)
    for name in names:
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), err_msg=name)


class Line:
    """Stands in for pyserial, with the simulated Verilog at the far end.

    `down` and `up` may alter the bytes to and from the chip. `at` schedules an event by cycle.
    """

    name, baudrate = "the line", DEFAULT_BAUD

    def __init__(self, spec, built_in=None):
        """With the model `built_in` it has a flash, and its core powers up empty."""
        self.spec, self.storage = spec, built_in and Storage.programmed(built_in, spec)
        self.pins = Pins(spec, storage=self.storage)

    def renewed(self):
        self.pins.power_cycle()
        self.mend()
        self.cycles = self._waited = 0
        self._sending, self._received, self._events = bytearray(), bytearray(), []
        return self.reopened()

    def now(self):
        return self.cycles / CLOCK_HZ + self._waited

    def at(self, cycles, event):
        self._events.append((self.cycles + cycles, event))

    def cut(self):
        self.down = self.up = lambda line: b""

    def mend(self):
        self.down = self.up = lambda line: line

    @property
    def in_waiting(self):
        return len(self._received)

    def write(self, line):
        self._sending += self.down(line)

    def read(self, size):
        while not self._received and self._step():
            pass
        self._waited += 0 if self._received else 0.02
        line, self._received = bytes(self._received), bytearray()
        return line

    def ask(self, line):
        """Everything that the chip says to these bytes."""
        self.write(line)
        return b"".join(iter(lambda: self.read(1), b""))

    def settle(self):
        """Run until the design has nothing to do."""
        while self._step():
            pass

    def close(self):
        self.is_open = False

    def reopened(self):
        self.is_open = True
        return self

    def _step(self):
        before, line = self.pins.simulator.cycle, bytes(self._sending[:16])
        del self._sending[:16]
        self._received += self.up(self.pins.step(line))
        self.cycles += self.pins.simulator.cycle - before
        for entry in [entry for entry in self._events if entry[0] <= self.cycles]:
            self._events.remove(entry)
            entry[1]()
        return not self.pins.idle


def noise(seed, rate):
    """Damages, drops, invents and repeats bytes, about `rate` times a byte."""
    rng, past = np.random.default_rng(seed), bytearray()

    def spoil(line):
        past.extend(line)
        line = bytearray(line)
        for _ in range(rng.poisson(rate * len(line))):
            at, length = rng.integers(len(line) + 1), rng.choice([1, 1, 3, 200])
            kind = rng.integers(5)
            if kind == 0:
                line[at : at + 1] = bytes(x ^ 1 << rng.integers(8) for x in line[at : at + 1])
            elif kind == 1:
                del line[at : at + length]
            elif kind == 2:
                line[at:at] = rng.bytes(length)
            elif kind == 3:
                line[at:at] = line[at : at + length]
            else:  # whole frames from the recent past
                line += past[-rng.integers(1, 700) :]
        return bytes(line)

    return spoil
