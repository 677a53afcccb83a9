"""What the tracker is given of a scan: its objects, and compact obstacles of no known class."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from cloudattention_core.kernels.jit import kernel
from cloudattention_core.perception.segmenter import Segmentation
from cloudattention_core.spec.card import NO_LABEL

AXIS_COUNT = 8
_ANGLES = np.arange(AXIS_COUNT) * np.pi / AXIS_COUNT
AXES = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])  # horizontal, over half a turn

OBSERVATION = np.dtype(
    [
        ("class_id", "u1"),  # NO_LABEL for an obstacle of no known class
        ("point_count", "i8"),
        ("center", "f8", 3),
        ("size", "f8", 3),
        ("yaw", "f8"),
        ("extents", "f8", (AXIS_COUNT, 2)),  # the least and the greatest position along each axis
    ],
    align=True,
)

_GRID_CELLS = 192
_MIN_CELL_M = 0.15
_CELL_VOXELS = 1.5
_HEIGHT_BAND_M = (-1.0, 2.6)  # over the ground plane
_MAX_TOP_M = 2.4  # a taller obstacle is a wall, a pole or a tree
_MAX_BOTTOM_M = 1.0
_MAX_LENGTH_M = 5.0
_FRAGMENT_MARGIN_M = 0.4  # a cluster this near an object is a mislabeled part of it
_MIN_VOXELS = 3
_MIN_POINTS = 8


class Observations(NamedTuple):
    rows: np.ndarray  # of OBSERVATION, in the tracking frame; known objects come first
    row_of_voxel: np.ndarray  # [V] int32, or -1


def observe_objects(
    segmentation: Segmentation,
    instance_ids: list[int],
    obstacle_indices: np.ndarray | None,
    level_to_world: np.ndarray,
) -> Observations:
    """The objects with these instance ids and, given `obstacle_indices`, the other obstacles."""
    voxels = segmentation.voxels
    voxel = segmentation.spec.voxel
    row_of_instance = np.full(len(segmentation.objects) + 1, -1, np.int32)
    row_of_instance[instance_ids] = np.arange(len(instance_ids))
    row_of_voxel = row_of_instance.take(segmentation.voxel_instance_id)
    known_count = count = len(instance_ids)
    if obstacle_indices is not None:
        is_candidate = _mark_voxels(voxels.voxel_of, obstacle_indices, len(voxels.xyz))
        is_candidate &= (row_of_voxel < 0) & (
            segmentation.voxel_prediction.ground_probability < 0.5
        )
        indices, cluster_of, cluster_count = _cluster_columns(voxels.xyz, is_candidate, voxel)
        row_of_voxel[indices] = known_count + cluster_of
        count += cluster_count

    rows = np.zeros(count, OBSERVATION)
    extents, counts = _measure_rows(voxels.xyz, voxels.sizes, row_of_voxel, count, level_to_world)
    rows["extents"], rows["point_count"] = extents[:, :AXIS_COUNT], counts[:, 1]
    _fit_coarse_boxes(rows[known_count:], extents[known_count:], voxel)
    to_world = level_to_world @ segmentation.ground.pose
    for row, instance_id in zip(rows, instance_ids, strict=False):
        detection = segmentation.objects[instance_id - 1]
        heading = to_world[:2, :3] @ detection.box.rotation[:, 0]
        row["class_id"] = detection.class_id
        row["center"] = to_world[:3, :3] @ detection.box.center + to_world[:3, 3]
        row["size"], row["yaw"] = detection.box.size, np.arctan2(heading[1], heading[0])

    bottom, top = extents[:, -1].T
    is_kept = (counts >= (_MIN_VOXELS, _MIN_POINTS)).all(axis=1) & (
        rows["size"][:, 0] < _MAX_LENGTH_M
    )
    is_kept &= (bottom < _MAX_BOTTOM_M) & (top < _MAX_TOP_M)
    owner = np.arange(count)
    owner[known_count:] = find_enclosing_boxes(
        rows[known_count:], rows[:known_count], _FRAGMENT_MARGIN_M
    )
    is_kept[known_count:] &= owner[known_count:] < 0
    is_kept[:known_count] = True
    new_row = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, owner), -1).astype(np.int32)
    return Observations(rows[is_kept], new_row.take(row_of_voxel))


@kernel
def find_enclosing_boxes(rows: np.ndarray, boxes: np.ndarray, margin: float) -> np.ndarray:
    """For each observation: one of `boxes` that holds it from above within `margin`, or -1."""
    enclosing = np.full(len(rows), -1)
    for j, box in enumerate(boxes):
        cos, sin = np.cos(box.yaw), np.sin(box.yaw)
        half_length, half_width = box.size[0] / 2 + margin, box.size[1] / 2 + margin
        for i, row in enumerate(rows):
            x, y = row.center[0] - box.center[0], row.center[1] - box.center[1]
            is_inside = abs(cos * x + sin * y) < half_length and abs(cos * y - sin * x) < half_width
            if is_inside and row.size[0] < 2 * half_length:
                enclosing[i] = j
    return enclosing


def _cluster_columns(
    xyz: np.ndarray, is_candidate: np.ndarray, voxel: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """Connected cells of a grid from above: the voxels in it, their clusters, and the count."""
    indices, cells = _assign_cells(xyz, is_candidate, max(_MIN_CELL_M, _CELL_VOXELS * voxel))
    is_occupied = np.zeros((_GRID_CELLS, _GRID_CELLS), bool)
    is_occupied.ravel()[cells] = True
    labels, count = ndimage.label(is_occupied, np.ones((3, 3)))
    return indices, labels.ravel()[cells] - 1, count


def _fit_coarse_boxes(rows: np.ndarray, extents: np.ndarray, voxel: float) -> None:
    """The box of least area among those along two of AXES."""
    widths = np.diff(extents, axis=2)[..., 0] + voxel / 2
    middles = extents.mean(axis=2)
    across = np.roll(widths[:, :AXIS_COUNT], AXIS_COUNT // 2, axis=1)
    areas = np.where(widths[:, :AXIS_COUNT] >= across, widths[:, :AXIS_COUNT] * across, np.inf)
    axis = areas.argmin(axis=1)
    index = np.arange(len(rows))
    other = (axis + AXIS_COUNT // 2) % AXIS_COUNT
    center = middles[index, axis, None] * AXES[axis] + middles[index, other, None] * AXES[other]
    rows["class_id"] = NO_LABEL
    rows["center"] = np.column_stack([center, middles[:, AXIS_COUNT]])
    rows["size"] = np.column_stack(
        [widths[index, axis], widths[index, other], widths[:, AXIS_COUNT]]
    )
    rows["yaw"] = _ANGLES[axis]


@kernel
def _mark_voxels(voxel_of: np.ndarray, points: np.ndarray, count: int) -> np.ndarray:
    is_marked = np.zeros(count + 1, np.bool_)
    for point in points:
        is_marked[voxel_of[point]] = True
    return is_marked[:count]


@kernel
def _assign_cells(
    xyz: np.ndarray, is_candidate: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray]:
    indices, cells = np.empty(len(xyz), np.int64), np.empty(len(xyz), np.int64)
    count = 0
    for i in range(len(xyz)):
        row, column = xyz[i, 0] / width + _GRID_CELLS / 2, xyz[i, 1] / width + _GRID_CELLS / 2
        is_inside = (min(row, column) >= 0) & (max(row, column) < _GRID_CELLS)
        is_in_band = (_HEIGHT_BAND_M[0] < xyz[i, 2]) & (xyz[i, 2] < _HEIGHT_BAND_M[1])
        indices[count], cells[count] = i, int(row) * _GRID_CELLS + int(column)
        count += is_candidate[i] & is_inside & is_in_band
    return indices[:count], cells[:count]


@kernel
def _measure_rows(
    xyz: np.ndarray, sizes: np.ndarray, row_of_voxel: np.ndarray, count: int, pose: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Extents along AXES, z and the level frame's z; and the counts of voxels and of points."""
    directions = np.zeros((4, AXIS_COUNT + 2))
    for axis in range(AXIS_COUNT):
        directions[:, axis] = AXES[axis, 0] * pose[0] + AXES[axis, 1] * pose[1]
    directions[:, AXIS_COUNT] = pose[2]
    directions[2, AXIS_COUNT + 1] = 1
    low = np.full((count, AXIS_COUNT + 2), np.inf)
    high = -low
    counts = np.zeros((count, 2), np.int64)
    for i, row in enumerate(row_of_voxel):
        if row >= 0:
            x, y, z = xyz[i, 0], xyz[i, 1], xyz[i, 2]
            for axis in range(AXIS_COUNT + 2):
                position = (
                    x * directions[0, axis] + y * directions[1, axis] + z * directions[2, axis]
                )
                low[row, axis] = min(low[row, axis], position)
                high[row, axis] = max(high[row, axis], position)
            counts[row, 0] += 1
            counts[row, 1] += sizes[i]
    return np.stack((low + directions[3], high + directions[3]), axis=2), counts
