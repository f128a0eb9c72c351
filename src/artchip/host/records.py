"""Arrays of commands and results, to and from the link's records."""

import numpy as np

from artchip.errors import InputError
from artchip.hw.commands import command_layout
from artchip.hw.link_protocol import reply_bytes, reply_fields, request_fields
from artchip.hw.messages import Commands, Results
from artchip.hw.spec import CoreSpec


def pack_records(spec: CoreSpec, op: int, commands: Commands) -> np.ndarray:
    """One row of bytes for each command. All are `op`."""
    parts = [np.zeros((len(commands), 0), np.uint8)]
    for name, size in request_fields(spec, op).items():
        column = getattr(commands, name)
        if name != "data":
            bits = command_layout(spec)[name].width
            if (column >> bits).any():
                raise InputError(f"a command's {name} does not fit its {bits} bits")
            column = column.astype("<u4").view(np.uint8).reshape(-1, 4)
        parts.append(_widened(column, size))
    return np.hstack(parts)


def unpack_records(spec: CoreSpec, op: int, body: bytes, results: Results) -> None:
    """Fill `results` from the records that answer `op`."""
    records = np.frombuffer(body, np.uint8).reshape(len(results), reply_bytes(spec, op))
    # Within the limits on a core, every field but `data` lies in the first 64 bits.
    word = _widened(records, 8).view("<i8")[:, 0]
    for name, bits in reply_fields(spec, op).items():
        if name == "data":
            data = np.unpackbits(records, axis=1, bitorder="little")[:, bits.start : bits.stop]
            results.data[:] = np.packbits(data, axis=1, bitorder="little")
        else:
            getattr(results, name)[:] = word >> bits.start & (1 << len(bits)) - 1


def _widened(rows: np.ndarray, size: int) -> np.ndarray:
    """Each row cut or filled with zeros to `size` bytes."""
    fitted = np.zeros((len(rows), size), np.uint8)
    fitted[:, : rows.shape[1]] = rows[:, :size]
    return fitted
