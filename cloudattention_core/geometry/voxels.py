"""Downsample a cloud to one point for each occupied voxel, with each input point's voxel index."""

from typing import Any, NamedTuple

import numpy as np

from cloudattention_core.geometry.grid_hash import (
    NO_CELL,
    compute_cell_key,
    index_cells,
    sort_cells,
)
from cloudattention_core.kernels.jit import inline, kernel


class Voxels(NamedTuple):
    xyz: np.ndarray  # [V, 3] float32 centroids, in the pose's frame
    spread: np.ndarray  # [V] the standard deviation of z inside each voxel
    sizes: np.ndarray  # [V] int32, the number of points in each
    voxel_of: np.ndarray  # [N] int32; -1 for a point that is in none

    def to_points(self, values: np.ndarray, missing: float) -> np.ndarray:
        """Give each input point its voxel's value."""
        return _take(np.append(values, np.array(missing, values.dtype)), self.voxel_of)


def voxelize(xyz: np.ndarray, pose: np.ndarray, size: float) -> Voxels:
    """Transform [N, 3] points by the 4 x 4 `pose`, in float64, and pool them in cubes of `size`.

    Non-finite points, missing returns at (0, 0, 0) and points out of the grid's range get no voxel.
    Voxels are sorted by position, so nothing after this depends on the order of the points.
    """
    voxel_of, keys, _ = index_cells(_compute_keys(np.ascontiguousarray(xyz), pose / size))
    ranks = np.full(len(keys) + 1, NO_CELL, np.int32)
    ranks[sort_cells(keys)] = np.arange(len(keys), dtype=np.int32)
    centroids, spread, sizes = _compute_centroids(xyz, pose, voxel_of, ranks)
    return Voxels(centroids, spread, sizes, voxel_of)


@kernel
def _take(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`values[indices]`, without NumPy's conversion of the indices to int64."""
    taken = np.empty(len(indices), values.dtype)
    for i, index in enumerate(indices):
        taken[i] = values[index]
    return taken


@inline
def _transform(point: tuple, row: tuple) -> float:
    return row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3]


@inline
def transform_coordinate(xyz: np.ndarray, i: int, pose: np.ndarray, axis: int) -> float:
    """One coordinate of point i in the pose's frame."""
    return _transform((xyz[i, 0], xyz[i, 1], xyz[i, 2]), _to_tuples(pose)[axis])


@inline
def transform_point(pose: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    first, second, third = _to_tuples(pose)
    return _transform((x, y, z), first), _transform((x, y, z), second), _transform((x, y, z), third)


@inline
def _to_tuples(pose: np.ndarray) -> Any:
    """The rows as values, which stay in registers while a loop writes to arrays."""
    return (
        (pose[0, 0], pose[0, 1], pose[0, 2], pose[0, 3]),
        (pose[1, 0], pose[1, 1], pose[1, 2], pose[1, 3]),
        (pose[2, 0], pose[2, 1], pose[2, 2], pose[2, 3]),
    )


@kernel
def _compute_keys(xyz: np.ndarray, pose: np.ndarray) -> np.ndarray:
    keys = np.empty(len(xyz), np.int64)
    flat = xyz.reshape(-1)
    rows = _to_tuples(pose)
    for i in range(len(xyz)):
        point = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]  # a constant stride vectorizes
        x, y, z = _transform(point, rows[0]), _transform(point, rows[1]), _transform(point, rows[2])
        # Half a voxel up, so that the ground at z = 0 fills one layer and not two.
        key = compute_cell_key(x, y, z + 0.5)
        keys[i] = NO_CELL if (point[0] == 0) & (point[1] == 0) & (point[2] == 0) else key
    return keys


@kernel
def _compute_centroids(
    xyz: np.ndarray, pose: np.ndarray, voxel_of: np.ndarray, ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Also renumbers `voxel_of` by `ranks`, in place."""
    count = len(ranks) - 1
    sums = np.zeros((count + 1, 5))  # the first row takes the points that have no voxel
    rows = _to_tuples(pose)
    for i in range(len(xyz)):
        voxel_of[i] = ranks[voxel_of[i]]
        row = np.uint32(voxel_of[i] + 1)
        point = xyz[i, 0], xyz[i, 1], xyz[i, 2]
        sums[row, 0] += point[0]
        sums[row, 1] += point[1]
        sums[row, 2] += point[2]
        sums[row, 3] += _transform(point, rows[2]) ** 2
        sums[row, 4] += 1
    sums = sums[1:]
    centroids, spread = np.empty((count, 3), np.float32), np.empty(count, np.float32)
    for voxel in range(count):
        weight = 1 / sums[voxel, 4]
        mean = sums[voxel, 0] * weight, sums[voxel, 1] * weight, sums[voxel, 2] * weight
        z = _transform(mean, rows[2])
        centroids[voxel, 0] = _transform(mean, rows[0])
        centroids[voxel, 1] = _transform(mean, rows[1])
        centroids[voxel, 2] = z
        spread[voxel] = np.sqrt(max(0.0, sums[voxel, 3] * weight - z * z))
    return centroids, spread, sums[:, 4].astype(np.int32)


@kernel
def compute_voxel_means(values: np.ndarray, voxel_of: np.ndarray, count: int) -> np.ndarray:
    """The means [C, V] of `values` [N, C] in each voxel, over its finite rows; 0 if it has none."""
    channels = values.shape[1]
    sums = np.zeros((count + 1, channels + 1))
    for i in range(len(values)):
        is_finite = True
        for channel in range(channels):
            is_finite &= abs(values[i, channel]) < np.inf
        row = np.uint32((voxel_of[i] + 1) * is_finite)
        for channel in range(channels):
            sums[row, channel] += values[i, channel]
        sums[row, channels] += 1
    means = np.empty((channels, count), np.float32)
    for channel in range(channels):
        for voxel in range(count):
            means[channel, voxel] = sums[voxel + 1, channel] / max(sums[voxel + 1, channels], 1.0)
    return means
