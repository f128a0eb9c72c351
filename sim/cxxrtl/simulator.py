"""A compiled design with the ports `clk` and `rst`, driven a batch at a time."""

import ctypes
import os
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import POINTER, c_bool, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from artchip.errors import CheckError, InputError
from artchip.files import replacing
from artchip.progress import Progress, silent
from artchip.sim.cxxrtl.compiler import compile_design

_SLICE = 1 << 14  # cycles between returns to Python, for progress and Ctrl-C


class _Column(ctypes.Structure):
    _fields_ = (("port", c_void_p), ("values", c_void_p), ("words", c_size_t))


class _Stream(ctypes.Structure):
    _fields_ = (
        ("valid", c_void_p),
        ("ready", c_void_p),
        ("columns", POINTER(_Column)),
        ("width", c_size_t),
        ("length", c_size_t),
        ("done", c_size_t),
        ("cycles", c_void_p),
        ("pauses", POINTER(c_bool)),
        ("period", c_size_t),
        ("offered", c_bool),
    )


_FUNCTIONS = {
    "create": (c_void_p,),
    "destroy": (None, c_void_p),
    "cycle": (c_uint64, c_void_p),
    "port": (POINTER(c_uint32), c_void_p, c_char_p, POINTER(c_size_t)),
    "start_waveform": (None, c_void_p, c_char_p, c_uint64, c_uint64),
    "end_waveform": (c_bool, c_void_p),
    "play": (None, *[c_void_p] * 5, c_size_t),
    "pump": (None, c_void_p, POINTER(_Stream), POINTER(_Stream), c_size_t, c_size_t),
}

# A stream's prefix, and for each field a uint32 array of one row an entry, low word first.
Traffic = tuple[str, Mapping[str, np.ndarray]]


@dataclass(frozen=True)
class Upsets:
    """What a batch has to put up with.

    `gaps` and `stalls` are repeating patterns of the cycles in which the source and the sink hold
    back. With `reset_at`, that cycle of the batch is a reset and the last.
    """

    gaps: Sequence[bool] = ()
    stalls: Sequence[bool] = ()
    reset_at: int | None = None


CALM = Upsets()


class Simulator:
    def __init__(self, verilog: str, *, traced: bool = False, progress: Progress = silent) -> None:
        self._library = ctypes.CDLL(str(compile_design(verilog, traced=traced, progress=progress)))
        for name, (result, *arguments) in _FUNCTIONS.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        self._pointer = self._library.create()
        self._destroy = weakref.finalize(self, self._library.destroy, self._pointer)

    def close(self) -> None:
        self._destroy()

    @property
    def _handle(self) -> Any:
        if not self._destroy.alive:
            raise InputError("this simulation is closed; connect again")
        return self._pointer

    @property
    def cycle(self) -> int:
        return int(self._library.cycle(self._handle))

    def port(self, name: str) -> np.ndarray:
        """A port's 32-bit words, in place. They are gone once the simulator is closed."""
        bits = c_size_t()
        words = self._library.port(self._handle, name.encode(), bits)
        if not words:
            raise KeyError(f"the design has no port {name!r}")
        return np.ctypeslib.as_array(words, (-(-bits.value // 32),))

    def play(self, pin: str, levels: np.ndarray, watched: str) -> np.ndarray:
        """Drive `pin` with one level a cycle. Returns the levels of `watched`."""
        levels = np.ascontiguousarray(levels, np.uint8)
        seen = np.empty_like(levels)
        arrays = (self.port(pin), levels, self.port(watched), seen)
        self._library.play(self._handle, *(array.ctypes.data for array in arrays), len(levels))
        return seen

    def reset(self) -> None:
        self.play("rst", np.array([1, 0]), "rst")

    def pump(
        self,
        into: Traffic,
        out: Traffic,
        *,
        patience: int,
        window: int = 1 << 62,
        report: Callable[[int], None] = lambda done: None,
        upsets: Upsets = CALM,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Send all of `into` and fill all of `out`. Returns the cycle at which each entry crossed.

        Sending waits while it is `window` entries ahead, and `patience` idle cycles are an error.
        """
        source, sent = self._stream(*into, upsets.gaps)
        sink, received = self._stream(*out, upsets.stalls)
        for name in into[1]:
            self.port(f"{into[0]}_{name}")[:] = 0
        idle, end = 0, self.cycle + (1 << 62 if upsets.reset_at is None else upsets.reset_at)
        while source.done < source.length or sink.done < sink.length:
            if self.cycle == end:
                self.port("rst")[0] = 1
                self._library.pump(self._handle, source, sink, window, 1)
                self.port("rst")[0] = 0
                break
            before, cycles = source.done + sink.done, min(_SLICE, end - self.cycle)
            self._library.pump(self._handle, source, sink, window, cycles)
            idle = idle + cycles if source.done + sink.done == before else 0
            if idle > patience + len(upsets.gaps) + len(upsets.stalls):
                raise CheckError(
                    f"the design stopped after {sink.done:,} of {sink.length:,} results: "
                    f"nothing moved for {idle:,} cycles"
                )
            report(sink.done)
        return sent[: source.done], received[: sink.done]

    @contextmanager
    def waveform(self, path: str | os.PathLike[str], cycles: range) -> Iterator[None]:
        """Write those of `cycles` that the block simulates to a VCD file, once a simulator."""
        with replacing(path) as draft:
            self._library.start_waveform(
                self._handle, os.fsencode(draft), cycles.start, cycles.stop
            )
            try:
                yield
            finally:
                written = self._library.end_waveform(self._handle)
            if not written:
                raise OSError(f"could not write the whole waveform to {path}; is the disk full?")

    def _stream(
        self, prefix: str, fields: Mapping[str, np.ndarray], pauses: Sequence[bool]
    ) -> tuple[_Stream, np.ndarray]:
        columns = []
        for name, values in fields.items():
            port = self.port(f"{prefix}_{name}")
            if values.dtype != np.uint32 or not values.flags.c_contiguous:
                raise TypeError(f"{name} must be a contiguous uint32 array")
            if values.shape[1] > len(port):
                raise ValueError(f"{name} is wider than its port")
            columns.append(_Column(port.ctypes.data, values.ctypes.data, values.shape[1]))
        (length,) = {len(values) for values in fields.values()}
        cycles = np.zeros(length, np.int64)
        valid, ready = (self.port(f"{prefix}_{name}").ctypes.data for name in ("valid", "ready"))
        array = (_Column * len(columns))(*columns)
        pattern = (c_bool * len(pauses))(*pauses), len(pauses)
        stream = _Stream(valid, ready, array, len(columns), length, 0, cycles.ctypes.data, *pattern)
        return stream, cycles
