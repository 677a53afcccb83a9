"""Remove the terrain from a map. One plane is the ground of a scan, but not of a whole district."""

import numpy as np
from scipy import ndimage

from cloudattention_core.kernels.jit import kernel

_MIN_MAP_RADIUS_VOXELS = 300  # half of a map's points lie further than this from its center
_CELL_VOXELS = 50
_MAX_CELLS_PER_SIDE = 2000


def flatten_terrain(xyz: np.ndarray, voxel: float) -> np.ndarray:
    """A level map with z measured from a smooth surface under it. A single scan is unchanged."""
    sample = xyz[:: len(xyz) // 256 + 1]
    if np.median(np.hypot(sample[:, 0], sample[:, 1])) < _MIN_MAP_RADIUS_VOXELS * voxel:
        return xyz
    grid = xyz.T[:2].copy()
    grid -= grid.min(axis=1, keepdims=True)
    grid /= max(_CELL_VOXELS * voxel, grid.max() / _MAX_CELLS_PER_SIDE)
    row, column = grid.astype(np.int32)
    lowest = np.full((row.max() + 1, column.max() + 1), np.inf, np.float32)
    np.minimum.at(lowest.ravel(), row * lowest.shape[1] + column, xyz[:, 2].copy())
    nearest = ndimage.distance_transform_edt(
        np.isinf(lowest), return_distances=False, return_indices=True
    )
    # The median removes stray echoes under the ground, and the opening removes roofs.
    bare = ndimage.grey_opening(ndimage.median_filter(lowest[tuple(nearest)], 3), 5)
    surface = ndimage.gaussian_filter(bare, 0.7)
    return _subtract_surface(xyz, grid, np.pad(surface, 1, "edge"))


@kernel
def _subtract_surface(xyz: np.ndarray, grid: np.ndarray, padded: np.ndarray) -> np.ndarray:
    """Bilinear between cell centers. SciPy's `map_coordinates` slows a large map down."""
    flattened = xyz.copy()
    for i in range(len(xyz)):
        row, column = int(grid[0, i] + 0.5), int(grid[1, i] + 0.5)
        u, v = grid[0, i] + 0.5 - row, grid[1, i] + 0.5 - column
        near = (1 - v) * padded[row, column] + v * padded[row, column + 1]
        far = (1 - v) * padded[row + 1, column] + v * padded[row + 1, column + 1]
        flattened[i, 2] -= (1 - u) * near + u * far
    return flattened
