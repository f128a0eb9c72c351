"""Commands and results as both simulators put them on a core's ports, one row a transfer."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from artchip.errors import CheckError, InputError
from artchip.hw.commands import IN_PARTS, Op, command_layout, result_layout
from artchip.hw.messages import Commands, Results
from artchip.hw.opcodes import SETTERS
from artchip.hw.spec import CoreSpec, ceil_div
from artchip.hw.transfers import join_results, result_transfers, split_commands

# By port: `data` as little-endian bytes, and the others as integers.
Transfers = dict[str, np.ndarray]

# In place of the opcode of a command that was sent in the wrong number of transfers.
MISFRAMED = 255

UNKNOWN_OPS = sorted(set(range(1 << max(Op).bit_length())) - set(Op))


@lru_cache
def port_widths(spec: CoreSpec) -> tuple[dict[str, int], ...]:
    """Of the command's fields, and of the result's. One that has no bits has no port."""
    layouts = command_layout(spec), result_layout(spec)
    return tuple({name: field.width for name, field in layout} for layout in layouts)


def framed(spec: CoreSpec, commands: Commands) -> Transfers:
    """A value that its port would cut short is refused."""
    transfers, last = split_commands(spec, commands)
    columns, ports = transfers.columns() | {"last": last}, {}
    for name, width in port_widths(spec)[0].items():
        values = columns[name]
        if name == "data":
            octet, bits = divmod(width, 8)
            excess = (values[:, octet : octet + 1] >> bits).any() or values[:, octet + 1 :].any()
            values = values[:, : ceil_div(width, 8)]
        else:
            excess = name != "last" and (values >> width).any()
        if excess:
            raise InputError(f"a command's {name} does not fit its {width} bits")
        if width:
            ports[name] = values
    return ports


def roughly_framed(
    spec: CoreSpec, commands: Commands, rng: np.random.Generator, misframed: float = 0
) -> tuple[Commands, Transfers]:
    """With noise in every bit of `data` that the core must ignore.

    Each command has the chance `misframed` of too few or too many transfers. Returns the commands
    with those marked MISFRAMED, and the transfers.
    """
    ports, fmt = framed(spec, commands), spec.format
    needed = np.where(np.isin(commands.op, IN_PARTS), spec.transfers, 1)
    starts = np.cumsum(needed) - needed
    op, part = ports["op"], np.arange(needed.sum()) - starts.repeat(needed)

    features = (fmt.features - part * spec.port_features).clip(0, spec.port_features)[:, None]
    bit, half = np.arange(spec.data_bits), spec.port_features * fmt.weight_bits
    used = np.select(
        [np.isin(op, ops)[:, None] for ops in (SETTERS, [Op.WRITE], IN_PARTS)],
        [
            True,
            (bit % half < features * fmt.weight_bits) & (bit < 2 * half),
            bit < features * fmt.bits,
        ],
        False,
    )
    data = np.packbits(~used & (rng.random(used.shape) < 0.5), axis=1, bitorder="little")
    data[:, : ports["data"].shape[1]] |= ports["data"]
    ports["data"] = data
    if spec.transfers == 1:
        return commands, ports

    # A counter of transfers that wraps would pass the longest of these.
    wraps = 1 << (spec.fold - 1).bit_length()
    errors = rng.choice([-spec.fold, -1, 1, spec.fold, wraps, 2 * wraps], len(commands))
    given = np.maximum(1, needed + errors * (rng.random(len(commands)) < misframed))
    owner, ends = np.arange(len(commands)).repeat(given), np.cumsum(given)
    rows = starts[owner] + (np.arange(len(owner)) - (ends - given)[owner]) % needed[owner]
    ports = {name: values[rows] for name, values in ports.items()}
    ports["last"] = np.isin(np.arange(len(owner)), ends - 1)
    return replace(commands, op=np.where(given == needed, commands.op, MISFRAMED)), ports


def room_for_results(spec: CoreSpec, commands: Commands) -> Transfers:
    """Zeros, for as many transfers as can answer `commands`. Only a READ needs `data`."""
    reads = int((commands.op == Op.READ).sum())
    rows = len(commands) + reads * (spec.transfers - 1)
    ports = {name: np.zeros(rows, np.int64) for name, bits in port_widths(spec)[1].items() if bits}
    return ports | {"data": np.zeros((rows, ceil_div(spec.data_bits, 8) * bool(reads)), np.uint8)}


def ends(ports: Transfers) -> np.ndarray:
    """Whether each transfer is the last of its message."""
    return ports["last"] != 0 if "last" in ports else np.ones(len(ports["data"]), bool)


def unframed(spec: CoreSpec, commands: Commands, ports: Transfers) -> Results:
    """The results that these transfers complete. Bad framing is a CheckError."""
    last = ends(ports)
    absent = {"state": np.zeros(len(last), np.int64)}
    transfers = Results(**absent | {name: x for name, x in ports.items() if name != "last"})
    if spec.transfers > 1:
        final = np.flatnonzero(last)
        lengths = np.diff(final, prepend=-1)
        due = result_transfers(spec, commands[: len(final)], transfers[final])
        for at in np.flatnonzero(lengths != due):
            raise CheckError(f"result {at} came in {lengths[at]} transfers, not {due[at]}")
        for name, column in transfers.columns().items():
            if name != "data" and (np.diff(column) != 0)[~last[:-1]].any():
                raise CheckError(f"{name} changed between the transfers of one result")
    return join_results(spec, transfers, last)
