"""The thesis' claims, each with the test that our measurements must pass for it to hold."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from bench.thesis_trials import DRAWS, SETTINGS, Results

# Whether the claim held, and our figure.
Finding = tuple[bool, str]

ALIKE = 0.5  # points of accuracy
FASTER = 1.1  # a ratio of times that noise does not explain
LEVELS = [vigilance for vigilance, _ in SETTINGS]
TRIO = ["flying", "floating", "fixed"]


class Claim(NamedTuple):
    text: str
    theirs: str
    judge: Callable[[Results], Finding]


def identical(frame: pd.DataFrame) -> Finding:
    same = int((frame.groupby("draw").weights.nunique() == 1).sum())
    return same == DRAWS, f"identical weights in {same} of {DRAWS} draws"


def floating_is_free_at_zero(results: Results) -> Finding:
    return identical(results.dynamics.query("vigilance == 0 and dynamics in ['floating', 'free']"))


def three_meet(results: Results) -> Finding:
    accuracy, nodes = results.mean("accuracy")[TRIO], results.mean("nodes")[TRIO].loc[1.0]
    gaps = (accuracy.max(axis=1) - accuracy.min(axis=1))[[0.9, 0.98, 1.0]]
    held = gaps.is_monotonic_decreasing and gaps[1.0] <= ALIKE and nodes.max() <= 1.01 * nodes.min()
    return held, "{:.1f}, {:.1f} and {:.1f} points apart at ρ = 0.9, 0.98 and 1".format(*gaps)


def leads(results: Results, rule: str, levels: list[float]) -> Finding:
    accuracy = results.mean("accuracy").loc[levels]
    lead = accuracy[rule] - accuracy.drop(columns=rule).max(axis=1)
    figures = ", ".join(f"{points:+.1f} at {level:g}" for level, points in lead.items())
    return bool((lead >= 0).all()), f"points over the best other: {figures}"


def flying_makes_most(results: Results) -> Finding:
    nodes = results.mean("nodes").loc[LEVELS]
    count = int((nodes.flying >= nodes.max(axis=1)).sum())
    return count == len(LEVELS), f"at {count} of {len(LEVELS)} settings"


def fixed_and_free_make_fewest(results: Results) -> Finding:
    nodes = results.mean("nodes").loc[LEVELS]
    count = int((nodes[["fixed", "free"]].max(axis=1) <= nodes[TRIO[:2]].min(axis=1)).sum())
    return count == len(LEVELS), f"at {count} of {len(LEVELS)} settings"


def floating_saves_nodes(results: Results) -> Finding:
    nodes = results.mean("nodes").loc[0.0]
    return nodes.floating < nodes.flying / 4, f"{nodes.floating:,.0f} against {nodes.flying:,.0f}"


def art1_is_artmap(results: Results) -> Finding:
    return identical(results.networks.query("network != 'ART-II'"))


def art2_is_as_accurate(results: Results) -> Finding:
    accuracy = results.networks.groupby("network").accuracy.mean()
    first, second = accuracy["ART-I"], accuracy["ART-II"]
    return abs(first - second) <= ALIKE, f"{second:.2f}% against {first:.2f}%"


def art2_is_faster(results: Results, rule: str) -> Finding:
    ratios = results.times.loc[rule].query("nodes >= 1000").ratio
    return ratios.min() >= FASTER, f"{ratios.min():.2f} to {ratios.max():.2f} times as fast"


def searches_agree(results: Results) -> Finding:
    counts, same = results.searches.comparisons, results.searches.categories.nunique() == 1
    figures = "{:,}, {:,} and {:,} comparisons".format(*counts)
    held = same and counts.original > counts.flagged > counts.compact
    return held, f"{'the same' if same else 'different'} categories; {figures}"


CLAIMS = (
    Claim("`floating` equals `free` at ρ = 0", "56 nodes each", floating_is_free_at_zero),
    Claim("`flying`, `floating` and `fixed` meet as ρ nears 1", "1.3 points at 0.98", three_meet),
    Claim(
        "`flying` is the most accurate at ρ ≥ 0.95",
        "+1.0 at 0.98",
        lambda results: leads(results, "flying", LEVELS[:2]),
    ),
    Claim(
        "`floating` is the most accurate below that",
        "figures lost",
        lambda results: leads(results, "floating", LEVELS[2:]),
    ),
    Claim("`flying` makes the most nodes", "1,252 at 0.98; 227 at 0", flying_makes_most),
    Claim(
        "`fixed` and `free` make the fewest",
        "1,214 and 120 at 0.98; 13 and 56 at 0",
        fixed_and_free_make_fewest,
    ),
    Claim(
        "At ρ = 0 `floating` makes under a quarter of `flying`'s nodes",
        "56 against 227",
        floating_saves_nodes,
    ),
    Claim("ART-I classifies as Fuzzy ARTMAP does", "argued", art1_is_artmap),
    Claim("ART-II is as accurate as ART-I", "argued", art2_is_as_accurate),
    Claim(
        "ART-II trains faster than ART-I once nodes are in the thousands: under `flying`",
        "figures lost",
        lambda results: art2_is_faster(results, "flying"),
    ),
    Claim("The same under `fixed`", "not tried", lambda results: art2_is_faster(results, "fixed")),
    Claim(
        "Fuzzy ART's original, Flagged and Compact searches agree, with ever less work",
        "N − 1, C and C − 1 comparisons a winner",
        searches_agree,
    ),
)
