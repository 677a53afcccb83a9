"""Upright boxes around an object's voxels, and around the side of it that the sensor cannot see."""

import math
from dataclasses import dataclass

import numpy as np

from cloudattention_core.kernels.jit import kernel

_YAW_STEPS = 45  # over a quarter turn
_MAX_YAW_VOXELS = 96  # a larger object's yaw is searched on a sample
_MIN_END_FRACTION = 0.55  # of the typical width; a narrower object, such as a bicycle, is not grown
_MAX_END_FRACTION = 1.35  # a wider face is a side, and not an end


@dataclass(frozen=True)
class Box:
    center: np.ndarray  # [3]
    size: np.ndarray  # [3] length >= width, and height
    rotation: np.ndarray  # [3, 3]; its columns are those three directions

    def covers(self, xyz: np.ndarray, margin: float) -> bool:
        """Whether a level box holds all of these points from above, within `margin`."""
        local = (xyz - self.center) @ self.rotation[:, :2]
        return bool((np.abs(local) < self.size[:2] / 2 + margin).all())


def fit_object_box(
    xyz: np.ndarray, voxel: float, footprint: tuple[float, float] | None, sensor: np.ndarray
) -> Box:
    """Around level voxels and, given a typical `footprint`, the side hidden from `sensor`."""
    box = fit_box(xyz, voxel)
    return _complete_box(box, footprint, sensor) if footprint else box


def fit_box(xyz: np.ndarray, voxel: float) -> Box:
    """Around level voxel centroids."""
    yaw = _search_yaw(np.ascontiguousarray(xyz[:: len(xyz) // _MAX_YAW_VOXELS + 1]), voxel)
    cos, sin = math.cos(yaw), math.sin(yaw)
    rotation = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    local = rotation.T @ xyz.T
    low, high = local.min(axis=1), local.max(axis=1)
    return _put_length_first(Box(rotation @ (low + high) / 2, high - low + voxel / 2, rotation))


def _complete_box(box: Box, footprint: tuple[float, float], sensor: np.ndarray) -> Box:
    """Grow a level box to the typical `footprint` of its class, away from the `sensor`."""
    length, width = footprint
    if box.size[0] < _MIN_END_FRACTION * width:
        return box
    bearing = (box.center - sensor) @ box.rotation
    is_end_on = box.size[0] < _MAX_END_FRACTION * width and abs(bearing[1]) > abs(bearing[0])
    size = np.maximum(box.size, (width, length, 0) if is_end_on else (length, width, 0))
    # A sensor that is abreast of a face sees both of its ends, so that dimension grows evenly.
    direction = np.clip(2 * bearing / box.size, -1, 1)
    center = box.center + box.rotation @ (direction * (size - box.size) / 2)
    return _put_length_first(Box(center, size, box.rotation))


def _put_length_first(box: Box) -> Box:
    if box.size[0] >= box.size[1]:
        return box
    return Box(box.center, box.size[[1, 0, 2]], box.rotation[:, [1, 0, 2]] * [1, -1, 1])


@kernel
def _search_yaw(xyz: np.ndarray, voxel: float) -> float:
    """The yaw at which points lie closest to the box's sides.

    A LiDAR sees two sides of a car, and the box of least area around that L can be its diagonal.
    """
    best = -1.0
    best_yaw = 0.0
    along, across = np.empty(len(xyz)), np.empty(len(xyz))
    for step in range(_YAW_STEPS):
        yaw = step * math.pi / (2 * _YAW_STEPS)
        cos, sin = math.cos(yaw), math.sin(yaw)
        a0 = b0 = np.inf
        a1 = b1 = -np.inf
        for i in range(len(xyz)):
            a, b = cos * xyz[i, 0] + sin * xyz[i, 1], cos * xyz[i, 1] - sin * xyz[i, 0]
            along[i], across[i] = a, b
            a0, a1, b0, b1 = min(a0, a), max(a1, a), min(b0, b), max(b1, b)
        closeness = 0.0
        for i in range(len(xyz)):
            closeness += 1 / (
                voxel + min(along[i] - a0, a1 - along[i], across[i] - b0, b1 - across[i])
            )
        if closeness > best:
            best = closeness
            best_yaw = yaw
    return best_yaw
