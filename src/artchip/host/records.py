"""Arrays of commands and results, to and from the link's records."""

from dataclasses import replace

import numpy as np

from artchip.errors import InputError
from artchip.hw.commands import IN_PARTS
from artchip.hw.link.bits import bits_of
from artchip.hw.link_protocol import TIMED, Record, reply_record, request_record
from artchip.hw.messages import Commands, Results
from artchip.hw.spec import CoreSpec
from artchip.hw.transfers import join_results, split_commands


def pack_records(spec: CoreSpec, op: int, commands: Commands) -> np.ndarray:
    """One row of bytes for each command. All are `op`, or CLASSIFY if that times them."""
    record, rows = request_record(spec, op), len(commands)
    columns = []
    for name, width in record.fields.items():
        column = getattr(commands, name)
        if (column >> width).any():
            raise InputError(f"a command's {name} does not fit its {width} bits")
        columns.append(bits_of(column, width))
    if op in IN_PARTS or op in TIMED:
        data = bits_of(split_commands(spec, commands)[0].data, record.data_bits)
        data = data.reshape(rows, spec.transfers * record.data_bits)
    else:
        # A threshold too wide for the record must stay out of range, not lose its top.
        data = bits_of(commands.data, record.data_bits)
        data[:, -1:] |= commands.data[:, record.data_bits // 8 :].any(axis=1, keepdims=True)
    columns.append(data[:, : record.transfers * record.data_bits])
    return np.packbits(np.hstack(columns), axis=1, bitorder="little")


def unpack_fields(record: Record, body: bytes) -> dict[str, np.ndarray]:
    """Each field of a run of records, and the `data` of each of their transfers."""
    bits = bits_of(np.frombuffer(body, np.uint8).reshape(-1, record.size), 8 * record.size)
    *columns, rest = np.hsplit(bits, np.cumsum([*record.fields.values()]))
    fields = {
        name: column @ (1 << np.arange(width, dtype=np.int64))
        for (name, width), column in zip(record.fields.items(), columns, strict=True)
    }
    data = rest[:, : record.transfers * record.data_bits]
    data = data.reshape(len(bits) * record.transfers, record.data_bits)
    return fields | {"data": np.packbits(data, axis=1, bitorder="little")}


def unpack_records(spec: CoreSpec, op: int, body: bytes, results: Results) -> None:
    """Fill `results` from the records that answer `op`."""
    record = reply_record(spec, op)
    fields = unpack_fields(record, body)
    for name in record.fields:
        getattr(results, name)[:] = fields[name]
    if record.data_bits:
        owners, places = np.divmod(np.arange(len(fields["data"])), record.transfers)
        transfers = replace(replace(results, data=results.data[:, :0])[owners], data=fields["data"])
        results.data[:] = join_results(spec, transfers, places == record.transfers - 1).data
