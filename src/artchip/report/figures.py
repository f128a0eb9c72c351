"""Pictures of maps and studies. Each function returns a Matplotlib figure."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from artchip.data.legend import Legend
from artchip.files import replacing
from artchip.workflows.compare import Comparison
from artchip.workflows.evaluate import Score

BLANK = 244, 244, 242
_GREY = "#6b7280"
_MOST_IN_LEGEND = 40
_MEASURES = {
    "accuracy": ("Accuracy, %", "viridis", lambda value: f"{100 * value:.1f}"),
    "nodes": ("Nodes", "magma_r", lambda value: f"{value:,.0f}"),
    "fit_seconds": (
        "Training time, ms",
        "magma_r",
        lambda value: f"{1000 * value:,.{int(value < 0.1)}f}",
    ),
}


def render(figure: Figure, dpi: int = 110) -> bytes:
    """As a PNG file."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="png", dpi=dpi, bbox_inches="tight")
    return buffer.getvalue()


def save(figure: Figure, path: Path, dpi: int = 110) -> None:
    with replacing(path) as draft:
        draft.write_bytes(render(figure, dpi))


def paint(index: np.ndarray, legend: Legend) -> np.ndarray:
    """A picture (row, column, RGB) of class indices, blank where they are -1."""
    return np.vstack([legend.colours, BLANK]).astype(np.uint8)[index]


def maps_figure(
    pictures: Mapping[str, np.ndarray], legend: Legend | None = None, columns: int | None = None
) -> Figure:
    """Titled pictures in a grid, above a legend of the classes that `paint` coloured."""
    columns = columns or len(pictures)
    rows = -(-len(pictures) // columns)
    height, width = next(iter(pictures.values())).shape[:2]
    tall = 3 * min(max(height / width, 0.3), 2) + 0.35
    figure = Figure((3 * columns, rows * tall), layout="constrained")
    for place, (title, picture) in enumerate(pictures.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(picture, interpolation="nearest")
        axes.set_title(title, fontsize=11, parse_math=False)
        axes.set_axis_off()
    if legend and len(legend.names) <= _MOST_IN_LEGEND:
        key = figure.legend(
            [Patch(color=colour / 255) for colour in legend.colours],
            ["class"] * len(legend.names),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=max(1, 3 * columns // 2),
            frameon=False,
            fontsize=9,
            handlelength=1,
        )
        # Set afterwards, as Matplotlib gives meaning to a label's $ and to a leading _.
        for text, name in zip(key.get_texts(), legend.names, strict=True):
            text.set(text=_short(name), parse_math=False)
    return figure


def confusion_figure(score: Score, names: Sequence[str]) -> Figure:
    """Counts, shaded by their share of the true class."""
    side = 2.5 + 0.36 * len(names)
    figure = Figure((side, side), layout="constrained")
    axes = figure.add_subplot()
    shares = score.confusion / np.maximum(score.support, 1)[:, None]
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(score.confusion):
        _write(axes, row, column, str(score.confusion[row, column]), shares[row, column] > 0.55)
    labels = [_short(name) for name in names]
    axes.set_xticks(
        range(len(names)), labels, rotation=45, ha="right", parse_math=False, fontsize=8
    )
    axes.set_yticks(range(len(names)), labels, parse_math=False, fontsize=8)
    axes.set(xlabel="Answer", ylabel="True class")
    return figure


def comparison_figure(comparison: Comparison) -> Figure:
    """Accuracy, nodes and agreement against bits, with a line for each `frac_bits`."""
    figure = Figure((10.5, 3.1), layout="constrained")
    accuracy, nodes, agreement = panels = figure.subplots(1, 3)
    reference = comparison.reference
    middle, spread = 100 * reference.accuracy, 100 * reference.spread
    accuracy.axhspan(middle - spread, middle + spread, color=_GREY, alpha=0.18, linewidth=0)
    accuracy.axhline(
        middle, color=_GREY, linestyle="--", label=f"{reference.name}, with its spread"
    )
    nodes.axhline(reference.nodes, color=_GREY, linestyle="--")
    frame = pd.DataFrame(comparison.formats)
    for extra, rows in frame.groupby("frac_bits"):
        label = f"fixed point, frac_bits {extra}"
        line = {"marker": "o", "markersize": 4}
        accuracy.errorbar(rows.bits, 100 * rows.accuracy, 100 * rows.spread, label=label, **line)
        nodes.plot(rows.bits, rows.nodes, **line)
        agreement.plot(rows.bits, 100 * rows.agreement, **line)
    titles = "Accuracy, %", "Nodes", f"Answers that agree with {reference.name}, %"
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel="Bits a feature", xticks=frame.bits.unique())
        axes.spines[["top", "right"]].set_visible(False)
    nodes.set_ylim(0, 1.1 * max(frame.nodes.max(), reference.nodes))
    accuracy.legend(frameon=False, fontsize=8)
    return figure


def sweep_figure(results: pd.DataFrame) -> Figure:
    """Heat maps over ρ and β: a row for each measure, on one scale, and a column a dynamics."""
    rules = results.dynamics.unique()
    size = 0.9 + 0.55 * len(results.beta.unique()), 0.7 + 0.3 * len(results.vigilance.unique())
    figure = Figure((0.5 + size[0] * len(rules), size[1] * len(_MEASURES)), layout="constrained")
    grid = figure.subplots(len(_MEASURES), len(rules), squeeze=False, sharex="col", sharey="col")
    for panels, (measure, (title, shades, show)) in zip(grid, _MEASURES.items(), strict=True):
        values = results[measure].clip(lower=1e-6)
        norm = (Normalize if measure == "accuracy" else LogNorm)(values.min(), 1.001 * values.max())
        for axes, rule in zip(panels, rules, strict=True):
            own = results.assign(value=values)[results.dynamics == rule]
            cells = own.pivot(index="vigilance", columns="beta", values="value")
            image = axes.imshow(cells, cmap=shades, norm=norm, origin="lower", aspect="auto")
            for (row, column), value in np.ndenumerate(cells):
                dark = np.dot(image.to_rgba(value)[:3], [0.3, 0.6, 0.1]) < 0.5
                _write(axes, row, column, show(value), dark)
            axes.set_xticks(range(cells.shape[1]), _ticks(cells.columns))
            axes.set_yticks(range(cells.shape[0]), _ticks(cells.index))
        panels[0].set_ylabel(f"{title}\nρ")
    for top, bottom, rule in zip(grid[0], grid[-1], rules, strict=True):
        top.set_title(rule)
        bottom.set_xlabel("β")
    return figure


def _ticks(values: pd.Index) -> list[str]:
    return ["any" if pd.isna(value) else f"{value:g}" for value in values]


def _write(axes: Any, row: int, column: int, text: str, on_dark: bool) -> None:
    colour = "white" if on_dark else "black"
    axes.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)


def _short(name: str) -> str:
    return name if len(name) <= 28 else name[:27] + "…"
