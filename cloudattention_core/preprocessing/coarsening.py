"""Merge voxels 2 x 2 x 2 where detail does not change the label, to give the network fewer points.

Curbs, vehicles and people keep the model's voxel size. Lengths are in voxel widths.
"""

import numpy as np

from cloudattention_core.geometry.grid_hash import NO_CELL, compute_cell_key, index_cells
from cloudattention_core.kernels.jit import kernel

_MAX_FLAT_RELIEF = 0.25  # z range within a merged cell of flat ground
_MAX_GROUND_HEIGHT = 1.5  # above the local minimum
_MIN_OVERHEAD_HEIGHT = 12.0  # above the local minimum; taller than a person
_MIN_FAR_RANGE = 125.0  # from the scan's center; from here on, tall columns merge at any height


@kernel
def group_voxels(
    xyz: np.ndarray, floor: np.ndarray, top: np.ndarray, voxel: float
) -> tuple[np.ndarray, int]:
    """Each voxel's group index, and the group count. `floor` and `top` are its column's z range."""
    keys = np.empty(len(xyz), np.int64)
    scale = 1 / (2 * voxel)
    for i in range(len(xyz)):
        keys[i] = compute_cell_key(xyz[i, 0] * scale, xyz[i, 1] * scale, xyz[i, 2] * scale + 0.5)
    cell_of, cell_keys, _ = index_cells(keys)
    low = np.full(len(cell_keys) + 1, np.inf, np.float32)
    high = np.full(len(cell_keys) + 1, -np.inf, np.float32)
    for i, cell in enumerate(cell_of):
        low[cell] = min(low[cell], xyz[i, 2])
        high[cell] = max(high[cell], xyz[i, 2])

    cell_group = np.full(len(cell_keys) + 1, -1, np.int32)
    group_of = np.empty(len(xyz), np.int32)
    count = 0
    for i, cell in enumerate(cell_of):
        height = (xyz[i, 2] - floor[i]) / voxel
        is_flat = high[cell] - low[cell] < _MAX_FLAT_RELIEF * voxel and height < _MAX_GROUND_HEIGHT
        is_far = xyz[i, 0] ** 2 + xyz[i, 1] ** 2 > (_MIN_FAR_RANGE * voxel) ** 2
        is_tall = top[i] - floor[i] > _MIN_OVERHEAD_HEIGHT * voxel
        merges = is_flat or height > _MIN_OVERHEAD_HEIGHT or (is_far and is_tall)
        if merges and cell != NO_CELL:
            if cell_group[cell] < 0:
                cell_group[cell] = count
                count += 1
            group_of[i] = cell_group[cell]
        else:
            group_of[i] = count
            count += 1
    return group_of, count


@kernel
def average_groups(values: np.ndarray, group_of: np.ndarray, count: int) -> np.ndarray:
    """The means [C, count] of `values` [C, V] within each group."""
    sizes = np.zeros(count, np.float32)
    for group in group_of:
        sizes[np.uint64(group)] += 1
    weights = np.float32(1) / sizes
    means = np.zeros((len(values), count), np.float32)
    for i, group in enumerate(group_of):
        for channel in range(len(values)):
            means[channel, np.uint64(group)] += values[channel, i] * weights[np.uint64(group)]
    return means
