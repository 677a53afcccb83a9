"""The geometric half of ground removal: which voxels lie on ground that the robot can reach.

Voxels are joined into smooth surfaces. From the robot's own ground, each azimuth sector is then
followed outwards across the large surfaces, as far as steps and slopes allow. A small surface may
be the top of an object that one beam alone has hit, so it never defines the ground's height.
"""

import math
from typing import NamedTuple

import numpy as np

from cloudattention_core.geometry.clustering import find_root, link_cell_points, merge_sets
from cloudattention_core.geometry.grid_hash import STEP_X, STEP_Y, build_column_table, find_slot
from cloudattention_core.kernels.jit import kernel
from cloudattention_core.preprocessing.ground_plane import MAX_STEP_M

_LINK_HEIGHT_M = 0.03  # between adjacent voxels of one surface, at zero distance
_LINK_SLOPE = 0.13
_MIN_SURFACE_M = 2.6  # the diagonal of a large surface; longer than a lying person or a bed
_SEEN_SLOPE = 0.25  # rise over run, between returns whose gap is within either of these:
_SEEN_GAP_M = 1.0
_SEEN_GAP_FRACTION = 0.15  # of the range; a drop-off casts a longer shadow
_UNSEEN_SLOPE = 0.04  # across a wider gap, which may hide a drop-off
_MAX_BASE_HEIGHT_M = 0.6  # of a base frame above the ground, as on a legged robot
_MAX_BUMP_M = 0.105  # over the ground on both sides, for a bump narrower than _MAX_BUMP_WIDTH_M
_MAX_BUMP_WIDTH_M = 2.0
_SECTOR_COUNT = 120
_RING_COUNT = 160
_RING_SCALE_M = 4.0  # rings are 0.1 m wide at the robot, and twice that at this range
_RINGS_PER_LOG_UNIT = 40.0
_RING_RANGES_M = _RING_SCALE_M * np.expm1((np.arange(_RING_COUNT) + 0.5) / _RINGS_PER_LOG_UNIT)


class GroundEstimate(NamedTuple):
    height: np.ndarray  # [V] of the reachable ground at each voxel
    ceiling: np.ndarray  # [V] nothing higher is ground, since the sectors on both sides are lower
    is_continuous: np.ndarray  # [V] whether the voxel is part of a large surface at that height


def estimate_ground(
    xyz: np.ndarray, voxel: float, robot: np.ndarray, base_height: float | None
) -> GroundEstimate:
    """For level voxels [V, 3] that the network calls ground, around the position `robot` [2]."""
    is_large = _find_large_surfaces(xyz, 2 * voxel)
    x, y = xyz[:, 0] - np.float32(robot[0]), xyz[:, 1] - np.float32(robot[1])
    sector = ((np.arctan2(y, x) / (2 * math.pi) + 0.5) * _SECTOR_COUNT).astype(np.intp)
    ring = (np.log1p(np.hypot(x, y) / _RING_SCALE_M) * _RINGS_PER_LOG_UNIT).astype(np.intp)
    cell = sector % _SECTOR_COUNT * _RING_COUNT + np.minimum(ring, _RING_COUNT - 1)
    low, high = _compute_cell_extremes(cell[is_large], xyz[is_large, 2])
    heights, is_followed = _follow_sectors(low, high, _find_own_height(low, base_height))
    height = heights.ravel()[cell]
    is_near = np.abs(xyz[:, 2] - height) < MAX_STEP_M
    ceiling = _open_across_sectors(heights).ravel()[cell] + _MAX_BUMP_M
    return GroundEstimate(height, ceiling, is_large & is_near & is_followed.ravel()[cell])


def _find_own_height(low: np.ndarray, base_height: float | None) -> float:
    """The height of the nearest large surfaces, unless TF says that the robot is not on them."""
    is_occupied = np.isfinite(low)
    nearest = low[np.arange(len(low)), is_occupied.argmax(axis=1)][is_occupied.any(axis=1)]
    height = float(np.median(nearest)) if len(nearest) else 0.0
    if base_height is None:
        return height
    surrounds_robot = np.sum(np.abs(nearest - height) < MAX_STEP_M) > 0.6 * _SECTOR_COUNT
    max_clearance = _MAX_BASE_HEIGHT_M if surrounds_robot else MAX_STEP_M
    return height if -MAX_STEP_M < base_height - height < max_clearance else base_height


@kernel
def _find_large_surfaces(xyz: np.ndarray, width: float) -> np.ndarray:
    """Link voxels of similar height in adjacent columns, and measure each connected set."""
    column_of, keys, table = build_column_table(xyz, width)
    head, link = link_cell_points(column_of, len(keys))
    parent = np.arange(len(xyz))
    for column, key in enumerate(keys):
        for step in (0, STEP_Y, STEP_X - STEP_Y, STEP_X, STEP_X + STEP_Y):
            first = head[table[find_slot(table, keys, key + step)]]
            i = head[column]
            while i >= 0:
                j = first if step else link[i]
                while j >= 0:
                    rise = abs(xyz[i, 2] - xyz[j, 2]) - _LINK_HEIGHT_M
                    squared_run = (xyz[i, 0] - xyz[j, 0]) ** 2 + (xyz[i, 1] - xyz[j, 1]) ** 2
                    if rise < 0 or rise * rise < _LINK_SLOPE**2 * squared_run:
                        merge_sets(parent, i, j)
                    j = link[j]
                i = link[i]
    low, high = xyz[:, :2].copy(), xyz[:, :2].copy()
    for i in range(len(xyz)):
        parent[i] = root = find_root(parent, i)
        for axis in range(2):
            low[root, axis] = min(low[root, axis], xyz[i, axis])
            high[root, axis] = max(high[root, axis], xyz[i, axis])
    extent = high - low
    return (extent[:, 0] ** 2 + extent[:, 1] ** 2 > _MIN_SURFACE_M**2)[parent]


@kernel
def _compute_cell_extremes(cell: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The least and the greatest z in each cell, [2, sectors, rings]."""
    extremes = np.full((2, _SECTOR_COUNT * _RING_COUNT), np.inf, np.float32)
    extremes[1] = -np.inf
    for i in range(len(cell)):
        extremes[0, cell[i]] = min(extremes[0, cell[i]], z[i])
        extremes[1, cell[i]] = max(extremes[1, cell[i]], z[i])
    return extremes.reshape(2, _SECTOR_COUNT, _RING_COUNT)


@kernel
def _follow_sectors(
    low: np.ndarray, high: np.ndarray, own_height: float
) -> tuple[np.ndarray, np.ndarray]:
    """The ground's height in each cell, and whether a large surface in that cell gave it.

    Each change of height is paid from an allowance of one step, which distance refills. A curb
    passes, and a second stair or a steep bank does not.
    """
    heights = np.empty_like(low)
    is_followed = np.zeros(low.shape, np.bool_)
    for sector in range(_SECTOR_COUNT):
        height = own_height
        allowance = MAX_STEP_M
        last_range = 0.0
        is_connected = False  # whether the previous surface was followed
        for ring in range(_RING_COUNT):
            if low[sector, ring] <= high[sector, ring]:
                gap = _RING_RANGES_M[ring] - last_range
                max_seen_gap = max(_SEEN_GAP_M, _SEEN_GAP_FRACTION * _RING_RANGES_M[ring])
                is_seen = is_connected and gap < max_seen_gap
                refill = gap * (_SEEN_SLOPE if is_seen else _UNSEEN_SLOPE)
                is_high_nearer = abs(high[sector, ring] - height) < abs(low[sector, ring] - height)
                candidate = high[sector, ring] if is_high_nearer else low[sector, ring]
                remaining = allowance + refill - abs(candidate - height)
                is_connected = remaining >= 0
                if is_connected:
                    height = candidate
                    allowance = min(remaining, MAX_STEP_M)
                    is_followed[sector, ring] = True
                last_range = _RING_RANGES_M[ring]
            heights[sector, ring] = height
        # Between two surfaces, the lower one decides, so that less is taken for ground.
        next_height = np.inf
        for ring in range(_RING_COUNT - 1, -1, -1):
            if is_followed[sector, ring]:
                next_height = heights[sector, ring]
            if heights[sector, ring] - next_height < 2 * MAX_STEP_M:
                heights[sector, ring] = min(heights[sector, ring], next_height)
    return heights, is_followed


@kernel
def _open_across_sectors(heights: np.ndarray) -> np.ndarray:
    """A morphological opening along each ring. It removes an object that a beam climbs smoothly."""
    opened = np.empty_like(heights)
    eroded = np.empty(_SECTOR_COUNT, np.float32)
    for ring in range(_RING_COUNT):
        sector_width = _RING_RANGES_M[ring] * 2 * math.pi / _SECTOR_COUNT
        radius = min(math.ceil(_MAX_BUMP_WIDTH_M / 2 / sector_width), _SECTOR_COUNT // 16)
        for sector in range(_SECTOR_COUNT):
            lowest = heights[sector, ring]
            for other in range(sector - radius, sector + radius + 1):
                lowest = min(lowest, heights[other % _SECTOR_COUNT, ring])
            eroded[sector] = lowest
        for sector in range(_SECTOR_COUNT):
            highest = eroded[sector]
            for other in range(sector - radius, sector + radius + 1):
                highest = max(highest, eroded[other % _SECTOR_COUNT])
            opened[sector, ring] = highest
    return opened
