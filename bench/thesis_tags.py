"""Test the thesis' claim that tags can supervise any ART network. Rewrites only that section.

python -m bench.thesis_tags
"""

import re
from typing import Any

import numpy as np
from artlib.optimized.backends.cpp import cppGaussianARTMAP
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import KBinsDiscretizer, normalize

from artchip import ART1, ART2, ART3, FuzzyART, FuzzyARTMAP, GaussianART, TaggedART
from artchip.data import bundled
from artchip.data.bundled import Workload
from artchip.files import write_text
from bench.common import PICTURES, table
from bench.family import TINY

PAGE = PICTURES.parent / "thesis.md"
HEADING = "## Tags on any module"
ORDERS, BINS, ART3_ROWS = 3, 8, 1000
MODULES = (
    GaussianART(),
    FuzzyART(0.95),
    ART1(),
    ART2(),
    ART2(0.9999, theta=0),
    ART3(),
    ART3(theta=0),
)


def tagged(module: Any, data: Workload) -> np.ndarray:
    """Accuracy in percent and nodes, a row an order."""
    train, y, test = data.X_train, data.y_train, data.X_test
    if isinstance(module, ART3):
        rows = np.random.default_rng(0).permutation(len(y))[:ART3_ROWS]
        train, y = train[rows], y[rows]
    if isinstance(module, ART1):
        bins = KBinsDiscretizer(BINS, encode="onehot-dense", strategy="uniform").fit(train)
        train, test = bins.transform(train), bins.transform(test)
    models = (
        TaggedART(clone(module).set_params(random_state=seed)).fit(train, y)
        for seed in range(1 if isinstance(module, ART3) else ORDERS)
    )
    return np.array([(100 * one.score(test, data.y_test), one.n_nodes_) for one in models])


def cell(trials: np.ndarray) -> str:
    accuracy, nodes = trials.mean(axis=0)
    spread = f" ± {trials[:, 0].std(ddof=1):.1f}" if len(trials) > 1 else ""
    return f"{accuracy:.1f}%{spread}, {nodes:,.0f}"


def nearest(data: Workload, view: Any) -> str:
    model = KNeighborsClassifier(1).fit(view(data.X_train), data.y_train)
    return f"{model.score(view(data.X_test), data.y_test):.1%}, {len(data.y_train):,}"


def commonest(data: Workload) -> float:
    return 100 * np.unique(data.y_test, return_counts=True)[1].max() / len(data.y_test)


def fuzzy_pair(data: Workload) -> tuple[TaggedART, int, np.ndarray]:
    """Tags, and the nodes and answers of a map field."""
    # Dividing by 256 keeps floats exact, so that ties break alike.
    params = data.params | {"input_range": (0, 256), "arithmetic": "float"}
    ours = TaggedART(FuzzyART(**params)).fit(data.X_train, data.y_train)
    theirs = FuzzyARTMAP(**params).fit(data.X_train, data.y_train)
    return ours, theirs.n_nodes_, theirs.predict(data.X_test)


def gaussian_pair(data: Workload) -> tuple[TaggedART, int, np.ndarray]:
    X, (classes, y) = data.X_train.astype(float), np.unique(data.y_train, return_inverse=True)
    vigilance, sigma = np.exp(-0.5 * X.shape[1]), 0.5 * X.std(axis=0)
    ours = TaggedART(GaussianART(vigilance, sigma, shuffle=False)).fit(X, data.y_train)
    settings = vigilance, TINY, sigma, "MT+", TINY
    _, weights, links = cppGaussianARTMAP.fit(X, y.astype(np.int32), *settings, None, None)
    _, answers = cppGaussianARTMAP.predict(data.X_test.astype(float), *settings, weights, links)
    return ours, len(weights), classes[answers]


def against_map_fields(workloads: list[Workload]) -> tuple[str, bool]:
    rows, alike = [], True
    for name, pair in ("`FuzzyARTMAP`", fuzzy_pair), ("artlib's Gaussian ARTMAP", gaussian_pair):
        for data in workloads:
            ours, nodes, theirs = pair(data)
            answers, classes = ours.predict(data.X_test), len(ours.classes_)
            alike &= nodes == ours.n_nodes_ and bool((answers == theirs).all())
            rows.append(
                (
                    name,
                    data.name,
                    f"{np.mean(answers == data.y_test):.2%}, {ours.n_nodes_:,}",
                    f"{np.mean(theirs == data.y_test):.2%}, {nodes:,}",
                    f"{(answers == theirs).sum():,} of {len(answers):,}",
                    f"{(classes - 1).bit_length()} against {classes}",
                )
            )
    header = "Map field", "Data", "With tags", "With the map field", "Equal answers", "Bits a node"
    return table(header, rows), alike


def section(workloads: list[Workload]) -> str:
    results = [[tagged(module, data) for data in workloads] for module in MODULES]
    rows = [(f"`{one!r}`", *map(cell, row)) for one, row in zip(MODULES, results, strict=True)]
    for name, view in ("1-NN", np.asarray), ("1-NN on directions alone", normalize):
        rows.append((f"*{name}*", *(f"*{nearest(data, view)}*" for data in workloads)))
    floors = [commonest(data) for data in workloads]
    learns = all(x[:, 0].min() > y for row in results for x, y in zip(row, floors, strict=True))
    pairs, alike = against_map_fields(workloads)
    verdict = "Held" if learns and alike else "Not held"
    shares = " and ".join(f"{floor:.0f}%" for floor in floors)
    return f"""\
{HEADING}

The thesis concludes that its tags can supervise any ART network, and tries only Fuzzy ART.
**{verdict}**, taking that to mean that every tagged module beats always naming the commonest class
({shares}), and that tags give the nodes and answers of both map fields below.
`.venv/bin/python -m bench.thesis_tags` rewrites this section alone.

The table gives the test accuracy and nodes of [`TaggedART(module)`](family.md) after one pass
in floating point, as the mean and standard deviation of {ORDERS} orders. ART 3, which is slow to
simulate, learns only {ART3_ROWS:,} random rows, in one order. ART1 gets each feature as one bit out
of {BINS}. `pines` has all 16 classes and 5,000 training pixels.

{table(("Module", *(data.name for data in workloads)), rows)}

A classifier is no better than its module's view of the data. ART 2 and ART 3 cannot see a pixel's
brightness, and their default θ hides its weaker bands.

Against a map field, in the rows' own order. The last column is what a node's class takes
to store, with a map field's weights at one bit each.

{pairs}"""


def main() -> None:
    text = section([bundled.pines(), bundled.statlog()])
    old = re.compile(rf"^{HEADING}\n.*?(?=\n\n## )", re.M | re.S)
    write_text(PAGE, old.sub(lambda _: text, PAGE.read_text("utf-8")))
    print(text)


if __name__ == "__main__":
    main()
