"""The confusion matrix as an image."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def draw_confusion(counts: Sequence[Sequence[int]], names: Sequence[str], path: Path) -> None:
    """Each row shows where a true class's points went, in percent."""
    matrix = np.array(counts)
    percentages = 100 * matrix / matrix.sum(axis=1, keepdims=True).clip(min=1)
    side = 2.5 + 0.32 * len(names)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(percentages, cmap="Blues", vmin=0, vmax=100)
    axes.set_xticks(range(len(names)), names, rotation=90, parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="predicted", ylabel="true", title="Percent of each true class")
    for row, column in np.argwhere(percentages >= 0.5):
        percentage = percentages[row, column]
        axes.text(
            column,
            row,
            f"{percentage:.0f}",
            ha="center",
            va="center",
            size=8,
            color="white" if percentage > 55 else "black",
        )
    figure.savefig(path, dpi=130)
