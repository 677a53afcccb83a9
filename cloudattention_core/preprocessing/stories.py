"""Lay a building's stories side by side, so that each has its floor at z = 0."""

from itertools import pairwise

import numpy as np

_MAX_INDOOR_VOXEL_M = 0.1  # coarser models are for outdoor scenes
_MIN_STORY_HEIGHT_M = 2.0
_MAX_SLAB_M = 0.6  # from a ceiling to the floor above it
_WALL_BAND_M = (0.3, 1.8)  # above a floor
_MIN_AREA_FRACTION = 0.25  # of the lowest floor, for a further floor and for its walls
_MIN_PEAK_RATIO = 3.0  # of a slab's voxel count to that of a typical layer


def separate_stories(xyz: np.ndarray, voxel: float) -> np.ndarray:
    """Level voxel centroids, with each upper story moved down and aside. One room is unchanged."""
    z = xyz[:, 2]
    if voxel > _MAX_INDOOR_VOXEL_M or z.max() < _MIN_STORY_HEIGHT_M + _WALL_BAND_M[1]:
        return xyz
    separated = xyz.copy()
    spacing = 2 * float(np.ptp(xyz[:, :2], axis=0).max())
    for index, floor in enumerate(_find_upper_floors(z, voxel), start=1):
        is_above = z > floor - 1.5 * voxel
        separated[is_above] = xyz[is_above] + (index * spacing, 0, -floor)
    return separated


def _find_upper_floors(z: np.ndarray, voxel: float) -> list[float]:
    """A floor is the top of a slab, and has walls standing on it."""
    counts = np.bincount(np.round(z[z > -voxel / 2] / voxel).astype(np.intp))
    wall_start, wall_stop = (round(height / voxel) for height in _WALL_BAND_M)
    walls = counts[wall_start:wall_stop]
    threshold = max(_MIN_AREA_FRACTION * counts[0], _MIN_PEAK_RATIO * np.median(walls), 1)
    peaks = np.flatnonzero(counts >= threshold)
    floors = [0.0]
    for layer, next_layer in pairwise([*peaks, np.inf]):
        is_slab_top = (next_layer - layer) * voxel > _MAX_SLAB_M
        wall_count = counts[layer + wall_start : layer + wall_stop].sum()
        has_walls = wall_count > _MIN_AREA_FRACTION * walls.sum()
        if is_slab_top and has_walls and layer * voxel > floors[-1] + _MIN_STORY_HEIGHT_M:
            floors.append(float(np.median(z[np.abs(z - layer * voxel) < voxel])))
    return floors[1:]
