"""Where a model's nodes lie in a core's memories, against plain integer arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from artchip import SupervisedART
from artchip.hw import layouts
from artchip.hw.image import Image, by_position, pack, unpack, words
from artchip.hw.pruning.grouped_memory import directory
from artchip.hw.pruning.row_filter import row_bounds
from artchip.hw.sizing import size_core
from artchip.sim.stimulus import Stimulus, random_spec
from tests.hw.blocks.drive import split


@given(st.data(), st.integers(1, 31), st.integers(0, 4), st.integers(1, 9))
def test_packing_puts_the_first_value_lowest_and_round_trips(data, width, rows, count):
    values = data.draw(arrays(np.int64, (rows, count), elements=st.integers(0, (1 << width) - 1)))
    assert [split(word, width, count) for word in words(values, width)] == values.tolist()
    assert pack(values, width).shape == (rows, -(-width * count // 8))
    assert unpack(pack(values, width), width, count).tolist() == values.tolist()


@pytest.mark.parametrize("octets", [0, 1])
def test_bytes_that_a_row_lacks_unpack_as_zeros(octets):
    values = unpack(np.full((20, octets), 255, np.uint8), 8, 4)
    assert values.tolist() == [[255 * octets, 0, 0, 0]] * 20


@given(st.integers(0, 999), st.booleans())
def test_every_node_can_be_found_again_in_the_banks(seed, prune):
    spec = random_spec(seed, prune)
    image = Stimulus(spec, seed).image()
    banks, headers, fills = image.banks(), image.headers(spec.lanes), [0] * spec.rows
    assert (
        {len(x) for x in banks} == {len(x) * spec.fold for x in headers} == {spec.rows * spec.fold}
    )
    for weights, label, number in zip(image.weights, image.labels, image.numbers, strict=True):
        row, lane = divmod(int(number), spec.lanes)
        row += spec.first_rows[label * spec.stacked]
        if prune:
            lane, row = divmod(directory(image)[number], 1 << spec.row_bits)
        fills[row] += 1
        width, half = spec.format.weight_bits, spec.part_features
        parts = [split(x, width, 2 * half) for x in banks[lane][row * spec.fold :]]
        stored = np.array(parts[: spec.fold]).reshape(spec.fold, 2, half).transpose(1, 0, 2)
        padding = ((0, 0), (0, spec.fold * half - spec.format.features))
        assert stored.reshape(2, -1).tolist() == np.pad(weights.reshape(2, -1), padding).tolist()
        header = layouts.header(spec).from_bits(headers[lane][row])
        tag = label * (spec.class_memory == "tags")
        assert (header.norm, header.label, header.number) == (weights.sum(), tag, number * prune)
    assert image.fills() == fills


@given(st.integers(0, 999))
def test_a_rows_bound_is_the_least_of_its_weights(seed):
    spec = random_spec(seed, prune=True)
    image = Stimulus(spec, seed).image()
    for row, first in enumerate(range(0, len(image.weights), spec.lanes)):
        bound = split(row_bounds(image)[row], spec.format.weight_bits, 2 * spec.format.features)
        assert bound == image.weights[first : first + spec.lanes].min(axis=0).tolist()


@pytest.mark.parametrize(("clusters", "lanes"), [(0, 4), (1, 1), (5, 3), (8, 4)])
def test_grouping_puts_each_cluster_in_a_row(clusters, lanes):
    cluster = np.random.default_rng(0).permutation(clusters * lanes) // lanes
    points = np.stack([np.full(len(cluster), 9), 30 * cluster + np.arange(len(cluster)) % 3], 1)
    order = by_position(np.hstack([points, 255 - points]).astype(np.uint16), lanes)
    assert sorted(order) == list(range(len(cluster)))
    assert cluster[order].tolist() == sorted(cluster)


@pytest.mark.parametrize("prune", [False, True])
def test_an_image_keeps_each_nodes_number_and_class(prune):
    X = np.random.default_rng(0).integers(256, size=(60, 2))
    model = SupervisedART(vigilance=0.9, input_range=(0, 255)).partial_fit(X, X[:, 0] % 3)
    image = Image.of(model, size_core(model, lanes=4, prune=prune))
    order = np.argsort(image.numbers)
    assert image.weights[order].tolist() == model.weights_.tolist()
    assert image.labels[order].tolist() == model.node_codes_.tolist()
    assert (image.threshold, order.tolist() != sorted(order)) == (459, prune)
