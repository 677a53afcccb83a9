"""A contact sheet of training samples, each seen from behind its sensor."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from cloudattention_core.spec.card import LabelClass
from cloudattention_core.visualization.scene import BACKGROUND, FOREGROUND, project_perspective

_ROWS, _COLUMNS = 2, 4
_MIN_POINTS = 30


def draw_samples(
    samples: Iterable[tuple[np.ndarray, np.ndarray]],
    entry: LabelClass,
    object_size: float,
    path: Path,
) -> None:
    """Each sample is its upright points, and the mask of the class. Draws the clearest."""
    figure = Figure(figsize=(15, 6.4), facecolor=BACKGROUND)
    title = f"Training samples of {entry.name}"
    figure.text(0.01, 0.96, title, color=FOREGROUND, size=13, parse_math=False)
    panels = figure.subplots(_ROWS, _COLUMNS, subplot_kw={"xlim": (-0.4, 0.4), "ylim": (-0.3, 0.3)})
    figure.subplots_adjust(0, 0, 1, 0.94, 0.02, 0.02)
    for axes in panels.flat:
        axes.set_axis_off()
    shown = [(xyz, mask) for xyz, mask in samples if mask.sum() > _MIN_POINTS]
    shown.sort(key=lambda sample: -np.count_nonzero(sample[1]))
    radius = max(1.5, 1.3 * object_size)
    for axes, (xyz, mask) in zip(panels.flat, shown, strict=False):
        members = xyz[mask]
        center = members[np.linalg.norm(members - np.median(members, axis=0), axis=1).argmin()]
        local = Rotation.from_euler("z", -np.arctan2(center[1], center[0])).apply(xyz - center)
        is_near = (np.hypot(local[:, 0], local[:, 1]) < 1.6 * radius) & (local[:, 2] < 0.5 * radius)
        local, mask = local[is_near], mask[is_near]
        colors = colormaps["gray"](0.4 + 0.4 * local[:, 2] / radius)[:, :3]
        brightness = 0.85 + 0.3 * np.tanh(4 * local[mask, 2:] / radius)
        colors[mask] = (brightness * entry.color / 255).clip(0, 1)
        u, v, depth = project_perspective(local, radius).T
        order = np.argsort(-depth)
        size = float(np.clip(3e4 / len(local), 1.5, 14))
        axes.scatter(u[order], v[order], size, colors[order], linewidths=0)
    figure.savefig(path, dpi=100)
