"""Separate objects that touch, such as people side by side, by their peaks as seen from above."""

import numpy as np

from cloudattention_core.kernels.jit import kernel

_CELLS_PER_SPACING = 6
_BLUR_CELLS = 1.5
_BLUR_RADIUS = 4
_MIN_PEAK_RATIO = 0.4  # of the cluster's highest density
_MIN_TOP_RATIO = 0.62  # of the cluster's height; a bag or a bicycle's wheel is lower
_MIN_HEIGHT_M = 0.7  # a lower cluster is lying down, or is a pair of legs
_MIN_VOXELS = 4
_MAX_CELLS = 400


@kernel
def split_cluster(xyz: np.ndarray, spacing: float) -> np.ndarray:
    """A part's index for each of these level voxels. Parts' centers are `spacing` apart or more."""
    cell_width = spacing / _CELLS_PER_SPACING
    xs = (xyz[:, 0] - xyz[:, 0].min()) / cell_width
    ys = (xyz[:, 1] - xyz[:, 1].min()) / cell_width
    heights = xyz[:, 2] - xyz[:, 2].min()
    is_wide = 1.3 * _CELLS_PER_SPACING < np.hypot(xs.max(), ys.max()) < _MAX_CELLS
    if not is_wide or heights.max() < _MIN_HEIGHT_M:
        return np.zeros(len(xyz), np.int64)
    peaks = _find_peaks(_compute_density(xs, ys))
    part_of = _assign_to_peaks(xs, ys, peaks)
    is_object = np.zeros(len(peaks), np.bool_)
    for part in range(len(peaks)):
        members = heights[part_of == part]
        is_object[part] = (
            len(members) >= _MIN_VOXELS and members.max() > _MIN_TOP_RATIO * heights.max()
        )
    return _assign_to_peaks(xs, ys, peaks[is_object])


@kernel
def _compute_density(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """A Gaussian around each position, on a grid that is padded by _BLUR_RADIUS."""
    width = 2 * _BLUR_RADIUS + 1
    density = np.zeros((int(xs.max() + 0.5) + width, int(ys.max() + 0.5) + width))
    weights = np.exp(-0.5 * ((np.arange(width) - _BLUR_RADIUS) / _BLUR_CELLS) ** 2)
    for i in range(len(xs)):
        row, column = int(xs[i] + 0.5), int(ys[i] + 0.5)
        for a in range(width):
            for b in range(width):
                density[row + a, column + b] += weights[a] * weights[b]
    return density


@kernel
def _find_peaks(density: np.ndarray) -> np.ndarray:
    """Local maxima [P, 2], each a spacing away from every higher one, without the padding."""
    min_density = _MIN_PEAK_RATIO * density.max()
    candidates = []
    for row in range(1, density.shape[0] - 1):
        for column in range(1, density.shape[1] - 1):
            value = density[row, column]
            if (
                value > min_density
                and value == density[row - 1 : row + 2, column - 1 : column + 2].max()
            ):
                candidates.append((-value, row - _BLUR_RADIUS, column - _BLUR_RADIUS))
    peaks = np.empty((len(candidates), 2))
    count = 0
    while candidates:
        _, row, column = min(candidates)
        peaks[count, 0], peaks[count, 1] = row, column
        count += 1
        candidates = [
            c for c in candidates if np.hypot(c[1] - row, c[2] - column) >= _CELLS_PER_SPACING
        ]
    return peaks[:count]


@kernel
def _assign_to_peaks(xs: np.ndarray, ys: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    part_of = np.zeros(len(xs), np.int64)
    for i in range(len(xs)):
        nearest = np.inf
        for part in range(len(peaks)):
            squared = (xs[i] - peaks[part, 0]) ** 2 + (ys[i] - peaks[part, 1]) ** 2
            if squared < nearest:
                nearest, part_of[i] = squared, part
    return part_of
