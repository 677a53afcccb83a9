"""A labeled scan as an image: from the side, and from above or as its costmap."""

import itertools
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cloudattention_core.offline.views import View
from cloudattention_core.spec.card import NO_LABEL, build_palette
from cloudattention_core.visualization.costs import COSTLY_RGB, FREE_RGB, LETHAL_RGB, color_cells

BACKGROUND, FOREGROUND = "#14161c", "#e8e8e8"
_ARROW = "#ffe633"
_PANEL_POINTS = 426  # the width of the right panel, in typographic points
_MAX_POINTS = 400_000
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_EDGES = [(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1]

Projection = Callable[[np.ndarray], np.ndarray]  # [N, 3] to right, up and depth


def draw_scene(view: View, path: Path) -> None:
    figure = Figure(figsize=(15, 6.8), facecolor=BACKGROUND)
    # A ceiling would hide the room.
    ceilings = [i for i, entry in enumerate(view.classes) if entry.name == "ceiling"]
    shown = np.flatnonzero(~np.isin(view.class_id, ceilings))
    shown = shown[:: len(shown) // _MAX_POINTS + 1]
    if len(shown):
        center = np.median(view.xyz[shown], axis=0)
        radius = max(
            1e-3, 1.1 * float(np.percentile(np.abs(view.xyz[shown] - center).max(axis=1), 93))
        )
        side = figure.add_axes((0, 0.07, 0.6, 0.87), xlim=(-0.52, 0.52), ylim=(-0.31, 0.37))
        _draw_points(side, view, shown, lambda xyz: project_perspective(xyz - center, radius))
        if view.costmap:
            radius = len(view.costmap.costs) * view.costmap.resolution / 2
            center = view.costmap.origin[:3] @ (radius, radius, 0, 1)
        _draw_from_above(figure, view, shown, center, radius)
    counts = Counter(view.classes[class_id].name for _, class_id, _ in view.objects)
    summary = ", ".join(f"{name} x {count}" for name, count in counts.most_common()) or "no objects"
    figure.text(
        0.01,
        0.96,
        f"{view.title}: {len(view.xyz):,} points; {summary}",
        color=FOREGROUND,
        size=13,
        parse_math=False,
    )
    present = np.unique(view.class_id[shown])
    names = [
        "no label" if i == NO_LABEL else view.classes[i].name.replace("$", r"\$") for i in present
    ]
    patches = [Patch(color=color / 255) for color in build_palette(view.classes)[present]]
    figure.legend(
        patches,
        names,
        loc="lower center",
        ncols=13,
        frameon=False,
        labelcolor=FOREGROUND,
        fontsize=11,
        columnspacing=1.2,
    )
    figure.savefig(path, dpi=100)


def _draw_from_above(
    figure: Figure, view: View, shown: np.ndarray, center: np.ndarray, radius: float
) -> None:
    def project(xyz: np.ndarray) -> np.ndarray:
        return (xyz - center)[:, [1, 0, 2]] * (-1, 1, -1)

    axes = figure.add_axes(
        (0.605, 0.07, 0.395, 0.87), xlim=(-radius, radius), ylim=(-radius, radius)
    )
    if view.costmap:
        centers, colors = color_cells(view.costmap)
        cell_points = _PANEL_POINTS / len(view.costmap.costs)
        x, y, _ = project(centers).T
        axes.scatter(x, y, (1.3 * cell_points) ** 2, colors / 255, marker="s", linewidths=0)
        patches = [
            Patch(color="#" + bytes(rgb).hex()) for rgb in (FREE_RGB, COSTLY_RGB, LETHAL_RGB)
        ]
        style = {"frameon": False, "labelcolor": FOREGROUND, "fontsize": 11, "ncols": 3}
        axes.legend(patches, ["free", "costly", "lethal"], loc=(0.35, 1.005), **style)
        _draw_objects(axes, view, project)
    else:
        _draw_points(axes, view, shown, project)
    bar = 10 ** np.floor(np.log10(radius))
    axes.plot([-0.95 * radius, -0.95 * radius + bar], [-0.96 * radius] * 2, color=FOREGROUND)
    axes.text(
        -0.95 * radius, -0.92 * radius, f"{bar:g} m", color=FOREGROUND, backgroundcolor=BACKGROUND
    )


def project_perspective(xyz: np.ndarray, radius: float) -> np.ndarray:
    """From behind, above and a little to the right."""
    eye = radius * np.array([-1.5, -0.55, 1.05])
    forward = -eye / np.linalg.norm(eye)
    right = np.cross(forward, (0, 0, 1)) / np.hypot(*forward[:2])
    u, v, depth = ((xyz - eye) @ np.stack([right, np.cross(right, forward), forward], axis=1)).T
    depth = np.where(depth > 0.1 * radius, depth, np.nan)
    return np.stack([u / depth, v / depth, depth], axis=1)


def _draw_points(axes: Axes, view: View, shown: np.ndarray, project: Projection) -> None:
    projected = project(view.xyz[shown])
    order = np.argsort(-projected[:, 2])
    colors = build_palette(view.classes) / 255
    size = float(np.clip(1.2e5 / len(shown), 1.2, 25))
    axes.scatter(
        projected[order, 0],
        projected[order, 1],
        s=size,
        c=colors[view.class_id[shown][order]],
        linewidths=0,
    )
    _draw_objects(axes, view, project)


def _draw_objects(axes: Axes, view: View, project: Projection) -> None:
    for arrow in view.arrows:
        start, end = project(arrow)[:, :2]
        axes.quiver(
            *start,
            *(end - start),
            color=_ARROW,
            angles="xy",
            scale_units="xy",
            scale=1,
            width=0.004,
        )
    for _, _, box in view.objects:
        corners = project(_CORNERS * box.size @ box.rotation.T + box.center)[:, :2]
        axes.add_collection(
            LineCollection(list(corners[_EDGES]), colors=FOREGROUND, linewidths=0.7), autolim=False
        )
    axes.set_axis_off()
