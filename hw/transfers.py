"""Whole commands and results, to and from the transfers that cross a core's ports."""

from dataclasses import replace

import numpy as np

from artchip.hw.commands import IN_PARTS, Op, Status
from artchip.hw.image import pack, unpack
from artchip.hw.messages import Commands, Results
from artchip.hw.parts import padded_parts
from artchip.hw.spec import CoreSpec, ceil_div


def split_commands(spec: CoreSpec, commands: Commands) -> tuple[Commands, np.ndarray]:
    """One entry a transfer, and `last` for each."""
    if spec.transfers == 1:
        return commands, np.ones(len(commands), bool)
    fmt, in_parts = spec.format, np.isin(commands.op, IN_PARTS)
    owners, last = _owners(np.where(in_parts, spec.fold, 1))
    data = np.zeros((len(owners), ceil_div(spec.data_bits, 8)), np.uint8)

    def fill(chosen: np.ndarray, octets: np.ndarray) -> None:
        data[chosen[owners], : octets.shape[1]] = octets

    writes = commands.op == Op.WRITE
    if (samples := in_parts & ~writes).any():
        codes = unpack(commands.data[samples], fmt.bits, fmt.features)
        codes = np.pad(codes, ((0, 0), (0, spec.fold * spec.part_features - fmt.features)))
        fill(samples, pack(codes.reshape(-1, spec.part_features), fmt.bits))
    if writes.any():
        fill(writes, _node_parts(spec, commands.data[writes]))
    # A threshold too wide for `data` must stay out of range, not lose its top.
    bits = np.unpackbits(commands.data[~in_parts], axis=1, bitorder="little")
    if bits.shape[1] > spec.data_bits:
        bits[:, spec.data_bits - 1] = bits[:, spec.data_bits - 1 :].any(axis=1)
    fill(~in_parts, np.packbits(bits[:, : spec.data_bits], axis=1, bitorder="little"))
    return replace(replace(commands, data=commands.data[:, :0])[owners], data=data), last


def result_transfers(spec: CoreSpec, commands: Commands, results: Results) -> np.ndarray:
    """How many transfers each result takes."""
    return np.where((commands.op == Op.READ) & (results.status == Status.OK), spec.transfers, 1)


def join_results(spec: CoreSpec, transfers: Results, last: np.ndarray) -> Results:
    """The results that these transfers complete."""
    if spec.transfers == 1:
        return transfers
    ends = np.flatnonzero(last)
    results, fmt = transfers[ends], spec.format
    if not transfers.data.shape[1]:
        return results
    data = np.zeros((len(ends), ceil_div(spec.node_bits, 8)), np.uint8)
    nodes = np.diff(ends, prepend=-1) == spec.fold
    octets = transfers.data[(ends[nodes, None] + np.arange(1 - spec.fold, 1)).ravel()]
    parts = unpack(octets, fmt.weight_bits, 2 * spec.part_features)
    halves = parts.reshape(-1, spec.fold, 2, spec.part_features).swapaxes(1, 2)
    weights = halves.reshape(-1, 2, spec.fold * spec.part_features)[..., : fmt.features]
    data[nodes] = pack(weights.reshape(-1, 2 * fmt.features), fmt.weight_bits)
    return replace(results, data=data)


def _owners(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.diff(owners, append=len(counts)) > 0


def _node_parts(spec: CoreSpec, octets: np.ndarray) -> np.ndarray:
    fmt = spec.format
    parts = padded_parts(spec, unpack(octets, fmt.weight_bits, 2 * fmt.features))
    return pack(parts.reshape(-1, 2 * spec.part_features), fmt.weight_bits)
