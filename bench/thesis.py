"""Repeat the thesis' experiments on the bundled data, and rewrite docs/thesis.md.

python -m bench.thesis
"""

import numpy as np

from artchip.data import bundled
from artchip.data.bundled import PINES_CLASSES
from artchip.data.schema import Schema
from artchip.files import write_text
from artchip.report import figures
from artchip.workflows.evaluate import Score
from artchip.workflows.parallel import Workers
from artchip.workflows.sweep import sweep
from bench import thesis_trials as trials
from bench.common import PICTURES, table
from bench.map_field import MUCH, bits_at_thesis_size
from bench.thesis_claims import ALIKE, CLAIMS, FASTER
from bench.thesis_tags import PAGE, section
from bench.thesis_trials import DRAWS, DYNAMICS, SETTINGS, TRAINING_PIXELS, Data, Results
from examples import circle_in_square

# Table 7-1, as far as our copy preserves it.
THEIRS = {
    0.98: ("87.05%, 1,252", "86.04%, 1,241", "85.73%, 1,214", "66.71%, 120"),
    0.0: ("76.84%, 227", "lost, 56", "lost, 13", "lost, 56"),
}


def introduction(pines: Data) -> str:
    return f"""\
# The thesis, repeated

`.venv/bin/python -m bench.thesis` writes this page, verdicts included.

The thesis is K. R. Al-Rawi, *Design new supervised ART-type artificial neural networks, and their
performances for classification Landsat TM images*, UPM, 2001. Our copy lacks chapter 5 and most of
chapter 6, so Supervised ART-II is reconstructed from the abstract, the list of figures and the
conclusions, and some of the thesis' figures are marked as lost.

Its scene, with 13 classes and 9,000 training pixels, is not available. Compare trends, not levels.

| Data | Each of the {DRAWS} draws |
|---|---|
| Indian Pines, six bands, without its three rarest classes, which leaves 13 | \
{TRAINING_PIXELS:,} random pixels train, and the other {len(pines.draws[0].y_test):,} test |
| Statlog Landsat, 36 features, 6 classes | The original split, in a new training order |

Unless a section says otherwise, a figure is the mean of the draws for ART-II under `flying`, after
one pass in 8-bit fixed point. [Benchmarks](benchmarks/fixed_point.md) measures how
that differs from float."""


def claims(results: list[Results]) -> str:
    rows = []
    tags, both = bits_at_thesis_size()
    saved = 1 - tags / both
    for claim in CLAIMS:
        findings = map(claim.judge, results)
        cells = (f"**{'Held' if held else 'Not held'}**: {ours}" for held, ours in findings)
        rows.append((claim.text, claim.theirs, *cells))
    return f"""\
## The claims

{table(("Claim", "The thesis' figure", *(one.name for one in results)), rows)}

Accuracies count as equal within {ALIKE} points, and faster means {FASTER} times or more. The
networks are compared at ρ, β = {SETTINGS[0]}. The searches cluster 2,000 rows at ρ = 0.9, with
room for 1,024 nodes.

Another claim is that one module makes a much cheaper chip than a map field. The thesis gives no
figure. **{"Held" if saved >= MUCH else "Not held"}** at the thesis' own size: tags save {saved:.0%}
of the memory bits, where "much" is taken as {MUCH:.0%}.
[Benchmarks](benchmarks/map_field.md) has the routed cores, and the larger
savings with many classes."""


def maps(pines: Data) -> str:
    levels, betas = (0, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99), (0.1, 0.15, 0.2, 0.5, 0.75, 1)
    grid = sweep(trials.network(SETTINGS[0]), pines.draws[0], levels, betas, DYNAMICS, Workers(1))
    figures.save(figures.sweep_figure(grid), PICTURES / "thesis_maps.png", dpi=75)
    best = grid.loc[grid.query("dynamics == 'flying'").accuracy.idxmax()]
    return f"""\
## Vigilance against learning rate

The thesis' figures 6-1, 6-3 and 6-6, on the first draw of Indian Pines. Its best figure under
`flying` is 87.05%, at ρ = 0.98, β = 0.5. Ours is at ρ = {best.vigilance:g}, β = {best.beta:g},
with {best.accuracy:.2%}.

![Accuracy, nodes and training time over ρ and β](img/thesis_maps.png)"""


def sizes(pines: Data) -> str:
    rows = [
        (
            f"{n:,}",
            f"{of.accuracy.mean():.2f}% ± {of.accuracy.std():.2f}",
            f"{of.nodes.mean():,.0f}",
        )
        for n, of in trials.by_size(pines).groupby("rows")
    ]
    return f"""\
## Accuracy by training size

The thesis' table 6-2, whose figures are lost, on Indian Pines at ρ, β = {SETTINGS[0]}. The
spread is the standard deviation of the draws.

{table(("Training pixels", "Accuracy", "Nodes"), rows)}"""


def confusion(pines: Data) -> str:
    model = trials.network(SETTINGS[0])
    answers = [model.fit(one.X_train, one.y_train).predict(one.X_test) for one in pines.draws]
    score = Score.of(np.concatenate([one.y_test for one in pines.draws]), np.concatenate(answers))
    names = [PINES_CLASSES[label] for label in score.classes]
    figures.save(figures.confusion_figure(score, names), PICTURES / "thesis_confusion.png", dpi=85)
    return f"""\
## The confusion matrix

The thesis' table 6-4, at ρ, β = {SETTINGS[0]}, summed over the test pixels of all the draws.
Accuracy is {score.accuracy:.2%}, where the thesis' map at this setting has 85.82%. The classes'
mean is {score.mean_recall:.2%}.

![Confusion matrix on Indian Pines](img/thesis_confusion.png)"""


def class_maps(pines: Data) -> None:
    (pixels, labels), split = trials.scene(), pines.draws[0]
    classes, labelled = np.unique(split.y_train), labels > 0
    names = {str(label): PINES_CLASSES[label] for label in classes}
    pictures, legend = {}, Schema([], [], False, class_names=names).legend(classes)
    for setting in SETTINGS:
        for rule in DYNAMICS:
            model = trials.network(setting, dynamics=rule).fit(split.X_train, split.y_train)
            index = np.full(labels.shape, -1)
            index[labelled] = np.searchsorted(classes, model.predict(pixels[labelled]))
            pictures[f"{rule} {setting}"] = figures.paint(index, legend)
    figure = figures.maps_figure(pictures, legend, len(DYNAMICS))
    figures.save(figure, PICTURES / "thesis_dynamics.png", dpi=70)


def dynamics(results: list[Results]) -> str:
    means = [(one.name, one.mean("accuracy"), one.mean("nodes")) for one in results]
    rows = []
    for level, beta in SETTINGS:
        setting = f"{level:.2f}, {beta:.2f}"
        if level in THEIRS:
            rows.append((setting, "*the thesis*", *(f"*{cell}*" for cell in THEIRS[level])))
        for name, accuracy, nodes in means:
            cells = (f"{accuracy[r][level]:.2f}%, {nodes[r][level]:,.0f}" for r in DYNAMICS)
            rows.append((setting, name, *cells))
    return f"""\
## The vigilance dynamics

The thesis' table 7-1, as accuracy and nodes. Its text gives the 1,252; its table may read 1,241.

{table(("ρ, β", "Data", *(f"`{rule}`" for rule in DYNAMICS)), rows)}

Its figure 7-2, from the first draw. The maps show every labelled pixel, most of which were learned.

![Class maps for each setting and dynamics](img/thesis_dynamics.png)"""


def times(results: list[Results]) -> str:
    rows = []
    for one in results:
        for setting, flying in one.times.loc["flying"].iterrows():
            cells = [
                f"{1e3 * of.tags:.1f} / {1e3 * of.stacks:.1f} = {of.ratio:.2f}"
                for of in (flying, one.times.loc["fixed"].loc[setting])
            ]
            rows.append(
                (one.name, "{:.2f}, {:.2f}".format(*setting), f"{flying.nodes:,.0f}", *cells)
            )
    return f"""\
## ART-I's time against ART-II's

The thesis' figure 6-4: ART-I's training time over ART-II's, in milliseconds of CPU time, as the
best of five fits of the first draw.

{table(("Data", "ρ, β", "Nodes under `flying`", "`flying`", "`fixed`"), rows)}

These are times of this library's search, not of the thesis' program. Under `flying` both memories
must measure every node. Stacks shorten only the search for the next winner after a reset, which
here is a small part of the work. Under `fixed`, ART-II measures one stack."""


def circle() -> str:
    accuracy, nodes = circle_in_square.trials(100)
    ours = (
        f"Ours, {len(nodes)} seeds",
        f"{accuracy.mean():.1%} ± {100 * accuracy.std(ddof=1):.1f}, "
        f"from {accuracy.min():.1%} to {accuracy.max():.1%}",
        f"{nodes.mean():.1f}, from {nodes.min()} to {nodes.max()}",
    )
    return f"""\
## Circle-in-the-square

[circle_in_square.py](../examples/circle_in_square.py) learns 100 random points with ART-I at
ρ = 0 in ten passes, and tests on 1,000 others. [two_spirals.py](../examples/two_spirals.py) is
the other classic problem.

{table(("", "Accuracy", "Nodes"), [("Carpenter et al. (1992)", "88.6%", 12), ours])}"""


def main() -> None:
    pines = trials.pines_draws()
    results = [Results.of(data) for data in (pines, trials.statlog_draws())]
    class_maps(pines)
    sections = (
        introduction(pines),
        claims(results),
        section([bundled.pines(), bundled.statlog()]),
        maps(pines),
        sizes(pines),
        confusion(pines),
        dynamics(results),
        times(results),
        circle(),
    )
    write_text(PAGE, "\n\n".join(sections) + "\n")
    print(f"Wrote {PAGE}")


if __name__ == "__main__":
    main()
