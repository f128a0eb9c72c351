"""Where a budgeted model's boxes start. Samples and weights are floats in [0, 1]."""

import heapq
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

# A class's share of the nodes grows as this power of its rows, so that rare ones are not starved.
_SHARE = 0.7
_ROWS_A_NODE, _FEWEST_NODES = 3, 4
_MOST_LEAVES, _FOREST_ROWS = 256, 5000


class Boxes(NamedTuple):
    weights: np.ndarray
    tags: np.ndarray


def complement(samples: np.ndarray) -> np.ndarray:
    return np.hstack([samples, 1 - samples])


def groups(keys: np.ndarray) -> list[np.ndarray]:
    """The indices that hold each distinct key, in the keys' rising order."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def allot(rows: list[int], most: list[int], nodes: int) -> list[int]:
    """Share nodes among classes by highest averages: at least one each, and at most `most`."""
    shares = [1] * len(rows)
    claims = (
        (-(count**_SHARE) / (held + 0.5), i)
        for i, count in enumerate(rows)
        for held in range(1, min(most[i], nodes))
    )
    for _, i in heapq.nsmallest(nodes - len(rows), claims):
        shares[i] += 1
    return shares


def cluster(
    samples: np.ndarray, tags: np.ndarray, nodes: int, depths: np.ndarray, seed: int
) -> tuple[Boxes, np.ndarray]:
    """Points at each class's k-means centres, and each feature's spread around them."""
    members = groups(tags)
    classes = [tags[rows[0]] for rows in members]
    most = [
        min(depths[tag], _most_nodes(samples[rows]))
        for tag, rows in zip(classes, members, strict=True)
    ]
    shares = allot([len(rows) for rows in members], most, nodes)
    centres, squares = [], np.zeros(samples.shape[1])
    for rows, share in zip(members, shares, strict=True):
        points = samples[rows]
        means = KMeans(share, n_init=1, max_iter=10, random_state=seed).fit(points)
        centres.append(means.cluster_centers_)
        squares += np.square(points - centres[-1][means.labels_]).sum(axis=0)
    spread = np.sqrt(squares / max(1, len(samples) - sum(shares)))
    return Boxes(complement(np.vstack(centres).clip(0, 1)), np.repeat(classes, shares)), spread


def _most_nodes(samples: np.ndarray) -> int:
    # k-means cannot part rows that differ by less than its own rounding.
    distinct = len(set(map(bytes, np.rint(samples * (1 << 16)).astype(np.int32))))
    return min(distinct, max(_FEWEST_NODES, len(samples) // _ROWS_A_NODE))


def telling_features(samples: np.ndarray, tags: np.ndarray, seed: int) -> np.ndarray:
    """A mask of the features that a small forest gives half an even share of its credit."""
    leaves = min(4 * (tags.max() + 1) + 16, _MOST_LEAVES)
    forest = RandomForestClassifier(10, max_leaf_nodes=leaves, max_features=0.5, random_state=seed)
    rows = np.random.default_rng(seed).permutation(len(tags))[:_FOREST_ROWS]
    credit = forest.fit(samples[rows], tags[rows]).feature_importances_
    return credit >= credit.mean() / 2


def tree_leaves(
    samples: np.ndarray, tags: np.ndarray, nodes: int, depths: np.ndarray, seed: int
) -> Boxes | None:
    """A box around each leaf of a decision tree, or None if they cannot keep to the limits.

    A class that wins no leaf gets a point at its median.
    """
    inputs, leaves = complement(samples), nodes
    while leaves >= 2:
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=seed).fit(samples, tags)
        members = groups(tree.apply(samples))
        winners = [np.bincount(tags[rows]).argmax() for rows in members]
        absent = np.setdiff1d(tags, winners)
        if len(members) + len(absent) <= nodes:
            weights = [inputs[rows].min(axis=0) for rows in members]
            weights += [np.median(inputs[tags == tag], axis=0) for tag in absent]
            boxes = Boxes(np.array(weights), np.concatenate([winners, absent]))
            fits = (np.bincount(boxes.tags, minlength=len(depths)) <= depths).all()
            return boxes if fits else None
        leaves = nodes - len(absent)
    return None
